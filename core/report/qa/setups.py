"""QA's report: the blocks of one setup, for a run's terminal output and for the page."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat
from operator import itemgetter
from typing import NamedTuple

from more_itertools import map_reduce

from langgap.core.report.blocks import Article, Block, Findings, Note, Section
from langgap.core.report.history import PastRun
from langgap.core.report.qa import checks, comparisons, health, scores
from langgap.core.report.qa.advice import advised
from langgap.core.report.qa.costs import Serving, cost_section, speed_section
from langgap.core.report.qa.decision import decide
from langgap.core.report.qa.failure_list import failure_section
from langgap.core.report.qa.failures import FailureLinks
from langgap.core.report.qa.labels import contradictions, corrected_table
from langgap.core.report.qa.opening import Openings
from langgap.core.report.qa.results import Results, narrow_to_setups, read_results, read_run
from langgap.core.report.qa.traffic import one_language, share_table, unjudged
from langgap.core.report.qa.verdicts import read_verdicts, verdict_blocks
from langgap.core.report.styled import joined, name, say
from langgap.core.report.terminal import terminal_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Table
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

_MOST_SETUPS, _MOST_OLDER_SETUPS = 6, 94  # In full, and in brief.
_MOST_FAILURES, _MOST_OLDER_FAILURES = 100_000, 25_000
_MOST_RUNS, _MOST_SCORES = 20, 1_000  # In brief. `langgap report --run` has any run in full.
# A --baseline may name a run of another setup.
_SETUPS = """
    select setup_id, list_distinct(flatten(list([run_id, named.named_id]))) as run_ids
    from qa_conditions
    semi join summary('qa_totals') using (run_id, condition_id)
    left join (
        select run_id, parameters ->> 'baseline' as named_id
        from runs
        where named_id in (select run_id from runs)
    ) as named using (run_id)
    group by setup_id
    having bool_or(is_latest)
    order by max((started_at, run_id)) desc, setup_id
    limit ?
"""
# The latest runs first. A run stands unless it failed where an earlier one did not.
_RECENT_RUNS = f"""
    select setup_id, run_id, bool_and(is_latest) as is_standing
    from qa_conditions
    semi join summary('qa_totals') using (run_id, condition_id)
    group by setup_id, run_id, started_at
    window later as (partition by setup_id order by started_at desc, run_id desc)
    qualify row_number() over later = 1
        or (row_number() over later <= {_MOST_RUNS} and sum(count(*)) over later <= {_MOST_SCORES})
    order by started_at desc, run_id desc
"""


def qa_tables(store: Store, run_id: str) -> list[Table]:
    """Return what a run prints."""
    with snapshot(store) as db:
        results = read_run(db, run_id)
        report = _Report(results, FailureLinks(results))
        blocks = report.blocks(checks.check_tables(results, results.conditions))
        verdicts = verdict_blocks(results, report.verdicts)
        said = [one_language(results.conditions)] * (results.is_of_logs and not report.verdicts)
        notes = map(Note, [*unjudged(results, run_id), *said])
        return terminal_tables([share_table(results, run_id), *notes, *verdicts, *blocks])


class _Report:
    """The blocks that both media have, and the rows that several of them rest on."""

    def __init__(self, results: Results, links: FailureLinks) -> None:
        self.results, self.links = results, links
        self.verdicts = read_verdicts(results)
        self.gaps = comparisons.read_gaps(results, self.verdicts)
        self.drift = comparisons.read_drift(results)
        self.serving = results.read(Serving, "qa_serving_costs")
        self.warnings = health.warnings(results, self.gaps, self.drift)
        self.warnings[:0] = contradictions(self.verdicts)
        self.routes = comparisons.recommendations(results)

    def blocks(
        self, rates: Sequence[Block], costs: Sequence[Block] = (), corrected: Sequence[Table] = ()
    ) -> list[Block]:
        results, unscored = self.results, health.read_unscored(self.results)
        # A sign that no score carries needs no explaining.
        unsigned = results.latest.common_signs
        signed = [
            replace(each, sign="") if each.sign in unsigned else each for each in self.warnings
        ]
        warnings = Findings(signed, n_unfolded=8, only="page")
        unscored_section = health.unscored_section(results, unscored)
        return [
            Section("Before you rely on this", [warnings], nav="Warnings", style="findings"),
            Section("Which route", [self.routes], nav="Routes", style="findings", only="page"),
            *scores.score_sections(results, self.verdicts, unscored, self.links),
            # The terminal has these under the scores that they qualify.
            replace(warnings, only="terminal"),
            replace(unscored_section, only="terminal"),
            *rates,
            comparisons.gap_section(results, self.gaps, self.routes),
            scores.cause_section(results, self.links),
            scores.decline_section(results),
            speed_section(results, self.serving),
            *costs,
            replace(unscored_section, only="page"),
            health.judge_section(results, list(corrected)),
            health.translation_section(results),
            comparisons.drift_section(results, self.drift),
        ]


class Setup(NamedTuple):
    run_ids: list[str]  # Those that its article rests on.
    most_failures: int  # None are listed for a setup that is only in brief.


def read_setups(db: Snapshot) -> dict[str, Setup]:
    """Return the page's setups, the latest first."""
    rows = fetch(db, _SETUPS, _MOST_SETUPS + _MOST_OLDER_SETUPS) if db.has("qa_conditions") else []
    sizes = chain([_MOST_FAILURES], [_MOST_OLDER_FAILURES] * (_MOST_SETUPS - 1), repeat(0))
    labels = db.runs_with("labels")
    return {row["setup_id"]: Setup(row["run_ids"] + labels, next(sizes)) for row in rows}


def qa_articles(db: Snapshot, runs: dict[str, PastRun], setups: dict[str, Setup]) -> list[Article]:
    """Return an article for each setup: its last run's result, then each condition's latest."""
    narrow_to_setups(db, list(setups))
    latest, recent = read_results(db), map_reduce(fetch(db, _RECENT_RUNS), itemgetter("setup_id"))
    full = (key for key, setup in setups.items() if setup.most_failures)
    past_ids = [row["run_id"] for key in full for row in recent[key][1:]]
    past = read_results(db, past_ids) if past_ids else {}
    reached = "select distinct run_id from qa_corrected_rates where is_labelled or is_latest"
    labelled = fetch(db, reached) if db.has("labels") else []
    corrected = read_results(db, [row["run_id"] for row in labelled]) if labelled else {}
    articles = []
    for key, setup in setups.items():
        (last, *others), briefs = recent[key], {}
        run, standing = runs[last["run_id"]], Openings(latest[key], runs)
        own = (
            standing if last["is_standing"] else Openings(read_results(db, [run.run_id])[key], runs)
        )
        if setup.most_failures:
            labels = [corrected_table(corrected[key])] if key in corrected else []
            blocks = _in_full(run, own, standing, labels, setup.most_failures)
            earlier = Openings(past[key], runs) if others else standing
            briefs = {row["run_id"]: earlier.brief(row["run_id"]) for row in others}
        else:
            decision = decide(own.lines_of(run.run_id))
            rest = say("For its whole report, run `langgap report --run {}`", run.run_id)
            blocks = [own.section(run, decision, [standing.earlier(run)]), Note(rest, "facts end")]
        alert = standing.alert(run, own)
        articles.append(Article("", blocks, run_id=run.run_id, briefs=briefs, alert=alert))
    return articles


def _in_full(
    run: PastRun, own: Openings, standing: Openings, labels: list[Table], most_failures: int
) -> list[Block]:
    """Return a setup's blocks. `own` differs from `standing` only if its last run failed."""
    results = standing.results
    links = FailureLinks(results)
    report = _Report(results, links)
    own_links = links if own is standing else None
    if advice := advised(own.results, own_links, report.warnings):
        decision, report.warnings = advice
        # Recommendations know nothing of prices or the reference, and so could disagree.
        report.routes = Findings([])
    else:
        decision = decide(own.lines_of(run.run_id), own_links)
    verdicts = [
        each for each in own.verdicts if run.run_id in (each.condition.run_id, each.baseline.run_id)
    ]
    n_said = sum(bool(line.against_baseline) for line in decision.lines)
    folds = verdict_blocks(own.results, verdicts, own_links.to if own_links else None, n_said)
    rates = checks.check_section(results, links)
    return [
        own.section(run, decision, [*folds, standing.earlier(run, links)]),
        Section("", [share_table(results, run.run_id)], nav="Traffic"),
        *report.blocks([rates], [cost_section(results, report.serving)], labels),
        failure_section(results, report.verdicts, links, most_failures),
        Note(_closing(results), "facts end"),
    ]


def _closing(results: Results) -> str:
    own = results.latest
    shown = results.conditions if "wording" in own.varied else [own]
    prompts = joined(map(name, dict.fromkeys(each.prompts for each in shown)), ", ") + " prompts"
    facts = [
        say("Run `{}` · setup `{}`", own.run_id, own.setup_id),
        prompts if own.is_paired else "",  # Logged replies were asked with none of ours.
        f"passages in {language_name(own.context_language)}" if own.context_language else "",
        f"seed {own.seed}" if own.sample else "",
        f"{own.retrieval} retrieval" if own.retrieval else "",
    ]
    return joined(facts, " · ")
