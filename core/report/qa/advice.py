"""A run's advice in words: how to serve each language, what to do, and what that rests on."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from langgap.core.qa.drift import describe_drops
from langgap.core.report.blocks import Block, Bullets, Finding, Note
from langgap.core.report.cells import tokenizer_flags
from langgap.core.report.figures import DASH, counted, first_few, in_points, interval, out_of
from langgap.core.report.history import read_runs, spending
from langgap.core.report.qa.checks import INVENTED, NOT_CHECKED, check_doubts, check_tables
from langgap.core.report.qa.conditions import TRANSLATED, UNTRUSTED, Condition, languages_of
from langgap.core.report.qa.decision import HEADER, Decision, line_cells
from langgap.core.report.qa.failures import FailureLinks, cause_of
from langgap.core.report.qa.health import model_written
from langgap.core.report.qa.results import STOPPED, Results, Score, read_results, read_run
from langgap.core.report.qa.rivals import MORE, Option, passed_over, read_options, rival_table
from langgap.core.report.qa.verdicts import remedy, too_poor
from langgap.core.report.styled import either
from langgap.core.report.terminal import has_many_languages, terminal_tables
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.core.settings import CONFIG_NAME
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Flag, Medium, Table, Truncation, percent
from langgap.core.warehouse.database import fetch, snapshot

_WRITERS = """
    select count(*) filter (rejection is null) as n_kept, count(*) as n_written
    from generated_questions where run_id = ? group by model
"""
_ANY_TRANSLATOR = "They may be easier than your users' own."
_POOR_TRANSLATOR = "It translates poorly, so part of each gap is the fault of the test."


def advice_tables(store: Store, run_id: str) -> list[Table]:
    """Return what a run of advice prints."""
    with snapshot(store) as db:
        spent = f"This run cost {spending([read_runs(db)[run_id]])}."
        drops = describe_drops(db, run_id).values()
        results = read_run(db, run_id)
        advice = _Advice(results)
        table, rivals, *rest = advice.decision([*drops, spent]).blocks
        chosen = [each.condition for each in advice.chosen]
        shown = [advice.reference, *chosen, *(e.condition for e in passed_over(advice.options))]
        notes = map(Note, check_doubts([*chosen, advice.reference]))
        return terminal_tables([table, *notes, rivals, *check_tables(results, shown), *rest])


def advised(
    setup: Results, links: FailureLinks | None, warnings: list[Finding]
) -> tuple[Decision, list[Finding]] | None:
    """Return the advice of a setup's latest run, if it gave any, and the warnings that it omits."""
    db, run_id = setup.db, setup.latest.run_id
    if run_id not in db.runs_with("serving_options"):
        return None
    with db.rows_of([run_id]):
        advice = _Advice(read_results(db, [run_id])[setup.latest.setup_id])
        decision = advice.decision([], links)
    # "What this rests on" has these already.
    said = {TRANSLATED, *[UNTRUSTED] * bool(advice.untrusted)}
    told = {STOPPED, *(each.headline for each in model_written(setup.latest))}
    return decision, [w for w in warnings if w.sign not in said and w.headline not in told]


class _Advice:
    def __init__(self, results: Results) -> None:
        self.db = results.db
        self.options = read_options(results)
        self.scores: dict[Condition, Score] = {each.condition: each for each in results.scores}
        chosen = (each for each in self.options if each.is_chosen)
        self.chosen = sorted(chosen, key=lambda each: each.line.order)
        self.reference = next(each for each in results.asked if not each.baseline_condition_id)
        sides = [*(each.condition for each in self.chosen), self.reference]
        self.untrusted = [each for each in sides if each.is_judge_trusted is False]

    def decision(self, last: list[str], links: FailureLinks | None = None) -> Decision:
        first, reference = self.chosen[0], self.reference
        whom = f"{reference.model} in {reference.language_name}"
        bar = f"at most {in_points(reference.margin)} behind {whom}"
        only: dict[str, Medium] = {HEADER[-1]: "page"}  # The terminal has the gap under the score.
        table = Table(
            either(terminal=f"How to serve each language {bar}"),
            [*HEADER, "Invented", "Cost a month"],
            [self._cells(each, links) for each in self.chosen],
            columns_only=only,
            n_unfolded=12,
            style="lines",
        )
        rivals = passed_over(self.options)
        cut = Truncation("serving_advice", "languages that fall short", 5)
        is_long = has_many_languages(each.condition.language for each in self.chosen)
        to_do = [text for each in self.chosen if (text := self._next_step(each))]
        caveats = [*self._on_sample(), *self._on_figures(), *self._on_questions()]
        blocks: list[Block] = [
            table,
            rival_table(rivals, links),
            Bullets(to_do, "What to do", n_unfolded=10, truncation=cut if is_long else None),
            Bullets([*caveats, *self._on_costs(), *last], "What this rests on", n_unfolded=10),
        ]
        floor = reference.min_accuracy
        above = "" if floor is None else f", and more than {floor * 100:g}% served"
        meaning = (
            f"Fit means {bar}{above}, with 95% confidence. Each language has "
            f"{'the cheapest' if first.is_by_cost else 'an'} option that was shown to be fit, or "
            "else the best one tried."
        )
        subject = PurePath(first.documents).name if first.documents else ""
        lines, today = [each.line for each in self.chosen], [e.line for e in rivals if e.is_today]
        return Decision(lines, meaning, blocks, "Advice", subject, today, "what you run today")

    def _score(self, option: Option) -> Score:
        return self.scores[option.condition]

    def _cells(self, option: Option, links: FailureLinks | None) -> list[Cell]:
        line = option.line
        language, verdict, _, score, gap = line_cells(line, links)
        is_short = option.accuracy_verdict not in (None, "above")
        short = [Flag("accuracy not shown to be enough", only="terminal")] if is_short else []
        beside = "the reference" if option.is_reference else ""
        if (compared := line.against_baseline) and compared.gap:
            beside = f"of {compared.gap.n:,}\ngap {gap.text} {compared.written[1]}"
        invented = Cell(DASH if option.condition.scoring else NOT_CHECKED)
        if rate := self._score(option).invented:
            ends = either(page=interval(rate.low, rate.high))
            invented = Cell(percent(rate.value), f"of {rate.n:,}", detail=ends)
        verdict, way = replace(verdict, flags=short), option.way_cell(links)
        score = replace(score, remark=either(terminal=beside), detail=either(page=score.detail))
        return [language, verdict, way, score, gap, invented, option.cost_cell()]

    def _next_step(self, chosen: Option) -> str:
        said = " ".join(filter(None, self._shortfalls(chosen)))
        return said and f"{chosen.condition.language_name}: {said}"

    def _shortfalls(self, chosen: Option) -> Iterator[str]:
        language, verdicts = chosen.condition.language, chosen.verdicts
        n_tried = sum(each.condition.language == language for each in self.options)
        best = f"The best of the {n_tried} options tried" if n_tried > 1 else "The one option tried"
        if chosen.verdict == "behind":
            faults = (each.fault for each in verdicts if each.reason == "check_behind")
            fault = next(faults, f"is about {chosen.points_behind} points behind")
            yield f"Do not ship it yet. {best} {fault}."
            if chosen.fault:
                cause, share = cause_of(chosen.fault), percent(chosen.main_cause_share)
                yield f"Its main fault is “{cause.title.lower()}” ({share} of failures)."
                yield cause.remedy
            yield "A stronger model or translator may help: add it to --models or --translator."
        elif chosen.is_reference and chosen.reason == "weak_baseline":
            yield too_poor(chosen.condition, chosen.accuracy or 0, self._score(chosen).chance)
        elif chosen.is_reference:
            yield chosen.condition.words.obstacles.get(chosen.reason, "")
        elif chosen.verdict == "undecided":
            yield f"{best} may or may not be fit."
        if any(each.is_corrected for each in verdicts):
            yield "These figures are corrected by your labels. --all-options tries any others."
        yield from filter(None, (each.blame for each in verdicts))
        for each in sorted(verdicts, key=lambda each: each.is_of_floor):
            if each.verdict == "below":
                yield f"Its accuracy is below --min-accuracy {each.bar:g}."
            elif each.verdict == "undecided":
                if each.is_of_floor:
                    yield "It is not shown to meet --min-accuracy."
                yield remedy(each, more=MORE)
                break
        if chosen.verdict != "within" and tokenizer_flags(chosen.condition.unreadable_share):
            yield "A model in this run cannot read some of its letters, so try another."

    def _on_sample(self) -> Iterator[str]:
        if self.chosen[0].is_on_sample:
            yield (
                "The documents are a sample: the model-written help centre of an invented shop. "
                "For your own, run: langgap advise FOLDER --languages de,th"
            )
        if self.reference.model == EMBEDDED_MODEL:
            yield "The embedded model is tiny: its scores say nothing about larger ones (--models)."

    def _on_figures(self) -> Iterator[str]:
        reference = self.scores[self.reference]
        if served := reference.served:
            yield (
                f"The reference served {percent(served.value)} of {counted(served.n, 'question')}. "
                "“Fit” means about as good as that; --min-accuracy sets a floor."
            )
        counts = [(s, s.served.n if s.served else 0) for s in map(self._score, self.chosen)]
        if unscored := [
            f"{score.condition.language_name}: {out_of(score.n_items - n_known, score.n_items)}"
            for score, n_known in counts
            if n_known < score.n_items
        ]:
            yield (
                f"{'; '.join(unscored)} questions could not be scored. The verdicts hold "
                "whichever way those went. The view qa_unscored says why."
            )
        n_tried, options = len(self.options), counted(self.chosen[0].n_options, "option")
        yield (
            f"{n_tried} of {options} {'was' if n_tried == 1 else 'were'} tried. A gap is in points "
            "from the reference. Its interval allows for choosing among the options and for "
            "stopping early: at most 5 runs in 100 hold a wrong verdict. The score of a chosen "
            "option tends to be a little high."
        )
        chosen = [each.condition for each in self.chosen]
        judges = " and ".join(sorted({each.judge for each in chosen if each.judge}))
        audit = "passed its audit on answers known to be right or wrong"
        if self.untrusted:
            audit = f"failed its audit in {languages_of(self.untrusted)}"
        elif not all(each.is_judge_trusted for each in chosen):
            audit = "was not audited in every language"
        if judges:
            yield f"The grader, {judges.replace('+exact', '')}, {audit}."
        elif chance := reference.chance:
            yield f"The questions have choices, and random picks would get {percent(chance)} right."
        else:
            yield "Only an exact match counted as right."

    def _on_questions(self) -> Iterator[str]:
        reference = self.reference
        writers = fetch(self.db, _WRITERS, reference.run_id)
        for n_kept, n_written in (writer.values() for writer in writers):
            if n_kept < n_written / 2:
                yield (
                    f"Only {n_kept:,} of {n_written:,} written questions passed their checks. Try "
                    "a stronger --question-model."
                )
        rerun = f" Then rerun with --questions {shlex.quote(reference.dataset)}" * bool(writers)
        if not writers:
            dataset = reference.dataset
            yield f"The questions are those of {dataset}. The advice holds for ones like them."
        yield from (each.headline + f" {each.detail}{rerun}" for each in model_written(reference))
        scores = list(map(self._score, self.chosen))
        if any(each.invented for each in scores):
            yield INVENTED
        if rates := [(s.condition, r) for s in scores if (r := s.answered_unanswerable)]:
            said = [f"{own.language_name} {percent(r.value)} of {r.n:,}" for own, r in rates]
            yield f"Questions that have no answer, and got one: {first_few(said, 12)}."
        elif not reference.scoring:
            yield "No unanswerable question was scored."
        sides = [*(each.condition for each in self.chosen), reference]
        if translated := [each for each in sides if each.is_test_translated]:
            translator = translated[0].test_translator
            names = ", ".join(dict.fromkeys(each.language_name for each in translated))
            effect = _POOR_TRANSLATOR if translator == EMBEDDED_MODEL else _ANY_TRANSLATOR
            yield f"The questions in {names} were translated by machine ({translator}). {effect}"

    def _on_costs(self) -> Iterator[str]:
        first = self.chosen[0]
        if first.unpriced:
            yield (
                f"{CONFIG_NAME} has no price for {', '.join(first.unpriced)}, so options without "
                "one were tried in the order given, and the one named may not be the cheapest."
            )
        elif not first.is_by_cost:
            yield "Local models count as free, so the options were tried in the order given."
        if any(each.monthly_cost for each in self.chosen):
            unit = f' Name their currency in {CONFIG_NAME}: currency = "EUR".'
            yield (
                f"Costs are at list prices, for {first.volume:,} questions a month in each "
                f"language (--volume).{'' if self.reference.currency else unit}"
            )
