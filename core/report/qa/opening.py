"""What the page says first of a QA run: its own result, and other runs' dated and apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from more_itertools import flatten, map_reduce

from langgap.core.report.blocks import Block, Note, Section
from langgap.core.report.figures import counted, moment, some_languages
from langgap.core.report.history import PastRun, spending
from langgap.core.report.qa.checks import check_doubts
from langgap.core.report.qa.comparisons import read_drift
from langgap.core.report.qa.conditions import languages_of
from langgap.core.report.qa.decision import (
    SOME_WAYS,
    Decision,
    Line,
    decide,
    line_cells,
    lines_table,
    read_lines,
)
from langgap.core.report.qa.failures import FailureLinks
from langgap.core.report.qa.results import Results
from langgap.core.report.qa.scores import signs_note
from langgap.core.report.qa.traffic import unjudged
from langgap.core.report.qa.verdicts import read_verdicts
from langgap.core.report.styled import joined, name, say
from langgap.core.warehouse.database import fetch

# Of a run of advice, only the choices and what the team runs today matter afterwards.
_LOST = """
    select run_id, condition_id from serving_options
    where not (is_chosen or is_today)
"""


class Openings:
    """The results of one setup, run by run."""

    def __init__(self, results: Results, runs: Mapping[str, PastRun]) -> None:
        self.results, self._runs, self.verdicts = results, runs, read_verdicts(results)
        self.drops = [each.condition for each in read_drift(results) if each.is_drop]
        advised = set(results.db.runs_with("serving_options"))
        has_advice = any(each.run_id in advised for each in results.conditions)
        lost = {tuple(row.values()) for row in fetch(results.db, _LOST)} if has_advice else set()
        lines = sorted(read_lines(results, self.verdicts), key=lambda line: line.order)
        self.lines = [line for line in lines if line.condition.key not in lost]

    def lines_of(self, run_id: str) -> list[Line]:
        return [line for line in self.lines if line.is_of(run_id)]

    def section(self, run: PastRun, decision: Decision, rest: Sequence[Block]) -> Section:
        own = [score for score in self.results.scores if score.condition.run_id == run.run_id]
        first = own[0].condition
        sizes = {s.n_items for s in own if not s.condition.has_only_twins} or {own[0].n_items}
        subject = name(decision.subject or first.dataset) + f" ({first.split})" * bool(first.split)
        size = "up to " * (len(sizes) > 1) + counted(max(sizes), "question")
        size += f" × {first.repeats} repeats" * ((first.repeats or 1) > 1)
        cost = say("This run cost **{}**.", spending([run]))
        shown = dict.fromkeys(each.run_id for each in self.results.conditions)
        if len(shown) > 1:
            spent = spending([self._runs[each] for each in shown])
            cost += f" The {len(shown)} runs behind these figures cost {spent}."
        table = decision.blocks[:1]
        sides = [(line.condition, *(v.baseline for v in line.verdicts)) for line in decision.lines]
        judged = [*flatten(sides)] or [score.condition for score in own]
        blocks = [
            Note(joined([subject, size, moment(run.started_at)], " · "), "facts"),
            Note(self._headline(run, decision), "headline"),
            *([Note(name(run.detail), "notice")] if run.detail else []),
            *(Note(text, "notice") for text in check_doubts(judged)),
            *(Note(text, "notice") for text in unjudged(self.results, run.run_id)),
            Note(decision.meaning),
            Note(cost, "lead cost"),
            *decision.overview,
            *table,
            *(signs_note(self.results) if table else []),
            *decision.blocks[1:],
            *rest,
        ]
        return Section("", blocks, nav=decision.title, style="decision")

    def brief(self, run_id: str) -> list[Block]:
        """Return a run's verdicts and scores, and what they rest on."""
        lines = self.lines_of(run_id)
        decision = decide(lines)
        blocks: list[Block] = [
            Note(self._headline(self._runs[run_id], decision), "headline"),
            *(Note(text, "facts") for text in check_doubts(line.condition for line in lines)),
            *(Note(text, "facts") for text in unjudged(self.results, run_id)),
            Note(decision.meaning),
            lines_table(line_cells(line.explained(is_whole=True)) for line in lines),
        ]
        own = [line.condition for line in lines]
        caveats = {
            "a judge that failed its audit": any(each.is_judge_trusted is False for each in own),
            "a machine-translated test": any(each.is_test_translated for each in own),
            "a sample that stopped early": any(each.is_stopped_early for each in own),
            "exact match, with no judge": any(each.metric == "exact_match" for each in own),
        }
        if said := "; ".join(text for text, is_so in caveats.items() if is_so):
            blocks.append(Note(f"Some or all of these scores rest on: {said}.", "facts"))
        return blocks

    def earlier(self, run: PastRun, links: FailureLinks | None = None) -> Section:
        """Return the verdicts of other runs that still stand, each with its date."""
        rows = []
        for line in self.lines:
            if line.fitness and not line.is_of(run.run_id):
                language, *rest = line_cells(line.explained(), links)
                rows.append([replace(language, detail=moment(line.condition.started_at)), *rest])
        return Section("", [lines_table(rows, "From earlier runs")], style="older")

    def alert(self, run: PastRun, own: "Openings") -> str:
        """Say in a few words what is wrong, if anything. `own` has the results of the last run."""
        names = map_reduce(
            (*own.lines, *self.lines), lambda e: e.fitness, lambda e: e.condition.language_name
        )
        unfit = some_languages(names.get("Not fit", []))
        unfit += f" ({SOME_WAYS})" * bool({*names.get("Not fit", [])} & {*names.get("Fit", [])})
        unfit += ", on different questions" * bool(unfit and not self.results.latest.is_paired)
        fallen = languages_of([*own.drops, *self.drops])
        failed = f"its last run {run.status}" if run.ending else ""
        faults = joined(
            [failed, unfit and f"not fit for {unfit}", fallen and f"a drop in {fallen}"], ", and "
        )
        when = moment(run.started_at)
        return faults and say("{} ({}): {}", name(self.results.latest.dataset), when, faults)

    def _headline(self, run: PastRun, decision: Decision) -> str:
        fallen = [each.language_name for each in self.drops if each.run_id == run.run_id]
        where = some_languages(fallen) if len({*fallen}) <= 3 else f"{len({*fallen})} languages"
        said = [f"{run.ending}."] * bool(run.ending) + [f"A drop in {where}."] * bool(fallen)
        return joined([*said, decision.headline], " ")
