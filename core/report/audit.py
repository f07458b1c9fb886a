"""How judges agree with labelled answers, and a panel's members with each other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Annotated

from more_itertools import map_reduce

from langgap.core.grading.grader import CORRECT
from langgap.core.report.blocks import Article, Block, Finding, Note
from langgap.core.report.cells import count_flags, counted_rate, row_of
from langgap.core.report.figures import DASH, counted, decimal, interval, number
from langgap.core.report.findings import headlines, rate_range, share
from langgap.core.report.rows import Estimate, estimate, fetch_as
from langgap.core.report.styled import either, joined, name, say, strong
from langgap.core.report.terminal import aside, has_many_languages, terminal_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Flag, Medium, Table, Truncation
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import Database, connect, fetch

_RULES = ("exact_match", "containment")
_COUNTS = ("Right, passed", "Right, failed", "Wrong, passed", "Wrong, failed", "Not graded")
# The terminal is too narrow for a column for each count.
_COLUMNS: dict[str, Medium] = {"Counts": "terminal", "Calls": "terminal"}
_COLUMNS |= dict.fromkeys([*_COUNTS, "Judge calls", "Calls saved"], "page")
_NOTES = (
    either(terminal="Counts: rightly passed / wrongly passed / wrongly failed / rightly failed."),
    either(terminal="Calls: made or cached / saved."),
    "Calls saved are against asking each of a judge's models about every answer. One call serves "
    "all of an answer's checks, and is counted under the first.",
    say(
        "Kappa is agreement beyond chance: 0 is none, and 1 is perfect. Balanced is the mean of "
        "the agreement on passes and on failures. `exact_match` and `containment` need no model."
    ),
)


@dataclass(frozen=True)
class Agreement:
    """A row of judge_agreement or judge_run_agreement."""

    labels: str
    judge: str
    prompts: str | None
    language: str
    check_name: str
    agreement: Annotated[Estimate | None, "agreement ci_low ci_high n_judged"]
    kappa: float | None
    balanced_accuracy: float | None
    n_no_verdict: int
    n_true_accepts: int
    n_false_accepts: int
    n_false_rejects: int
    n_true_rejects: int
    n_judge_calls: int | None
    n_calls_saved: int | None


def audit_tables(store: Store, run_id: str, judges: list[str]) -> list[Table]:
    """Return what a run prints. `judges` gives the order of a language's rows."""
    with connect(store) as db:
        rows = fetch_as(db, Agreement, "from judge_run_agreement where run_id = ?", run_id)
        panels = panel_table(db, run_id)
    rows.sort(key=lambda row: (row.language, [*judges, *_RULES].index(row.judge)))
    return terminal_tables([*_blocks(rows), panels])


def audit_brief(db: Database, run_id: str) -> list[Block]:
    query = "from judge_run_agreement where run_id = ? order by language, agreement desc, judge"
    return _blocks(fetch_as(db, Agreement, query, run_id))


def audit_articles(db: Database) -> list[Article]:
    query = "from judge_agreement order by labels, language, agreement desc, judge, prompts"
    files = map_reduce(fetch_as(db, Agreement, query), attrgetter("labels"))
    about = (
        "A judge marks answers right or wrong. This is how often each agrees with answers that "
        "were labelled beforehand, with 95% intervals."
    )
    blocks: list[Block] = [Note(about, "facts")]
    for labels, rows in files.items():
        blocks += _blocks(rows, say("Findings on {}", name(labels)) if len(files) > 1 else "")
    return [Article("Judges against labels", blocks, style="agreement")]


def _blocks(rows: list[Agreement], title: str = "") -> list[Block]:
    """Take the rows of one file of labels."""
    if not rows:
        return []
    rows = sorted(rows, key=lambda row: (row.check_name != CORRECT, row.check_name))
    header = ["Language", "Judge", "Agreement", "Balanced", "Kappa", *_COLUMNS]
    blocks: list[Block] = [headlines(audit_findings(rows), title or "Findings")]
    for check, own in map_reduce(rows, attrgetter("check_name")).items():
        text = "Agreement with the labels{} in {}, with 95% intervals"
        heading = say(text, _for_check(check, rows), name(rows[0].labels))
        notes = [*_NOTES] if check == rows[-1].check_name else []
        blocks.append(Table(heading, header, [*map(_cells, own)], notes, columns_only=_COLUMNS))
    return blocks


def _for_check(check: str, rows: list[Agreement]) -> str:
    """Name a check, unless the labels are all for `correct`."""
    return say(" for {}", name(check)) if any(row.check_name != CORRECT for row in rows) else ""


def _cells(row: Agreement) -> list[Cell]:
    passed = row.n_true_accepts, row.n_false_accepts
    failed = row.n_false_rejects, row.n_true_rejects
    calls = row.n_judge_calls, row.n_calls_saved
    flags = [Flag(f"{row.n_no_verdict:,} not graded", only="terminal")] if row.n_no_verdict else []
    rate = Cell("no score", flags=flags)
    if own := row.agreement:
        rate = Cell(strong(f"{own.value:.1%}"), interval(own.low, own.high), flags=flags)
    prompts = say("{} prompts", name(row.prompts)) if row.prompts else ""
    judge = Cell(name(row.judge), detail=either(page=prompts))
    balanced = DASH if row.balanced_accuracy is None else f"{row.balanced_accuracy:.1%}"
    brief = (" / ".join(map(number, each)) for each in (passed + failed, calls))
    counts = passed[0], failed[0], passed[1], failed[1], row.n_no_verdict, *calls
    kappa = decimal(row.kappa)
    return row_of(language_name(row.language), judge, rate, balanced, kappa, *brief, *counts)


def audit_findings(rows: list[Agreement]) -> list[Finding]:
    """Say of each judge how it did, from the rows of one file of labels."""
    rules = [row for row in rows if row.judge in _RULES]
    models = [row for row in rows if row.judge not in _RULES]
    judges = map_reduce(models, lambda row: (row.judge, row.prompts or ""))
    has_wordings = len({prompts for _, prompts in judges}) > 1
    found: list[Finding] = []
    for (judge, prompts), own in judges.items():
        who = say("{} ({} prompts)", name(judge), name(prompts)) if has_wordings else name(judge)
        for check, some in map_reduce(own, attrgetter("check_name")).items():
            found.append(_agreement(who, _for_check(check, rows), some, rules))
        found += _savings(who, own)
    return found


def _agreement(who: str, check: str, own: list[Agreement], rules: list[Agreement]) -> Finding:
    if not (rates := [row.agreement.value for row in own if row.agreement]):
        detail = "The view judge_verdicts says what went wrong."
        return Finding(say("{} gave **no verdict**{} at all.", who, check), detail, kind="No score")
    text = "{} agrees with the labels{} on **{}** of the answers it judged."
    against = [_against(own, rules)] if own[0].check_name == CORRECT else []
    detail = " ".join([*map(_figures, own), *against])
    return Finding(say(text, who, check, rate_range(rates)), detail, kind="Judge")


def _figures(row: Agreement) -> str:
    language = language_name(row.language)
    if row.agreement is None:
        return f"{language}: no verdict."
    rate = share(row.agreement)
    unjudged = aside(count_flags(row.n_no_verdict, "more got no verdict"))
    return f"{language}: {rate} of {counted(row.agreement.n, 'answer')}{unjudged}."


def _against(own: list[Agreement], rules: list[Agreement]) -> str:
    better, worse = [], []
    for row in own:
        rivals = [r.agreement for r in rules if r.language == row.language and r.agreement]
        if not (row.agreement and rivals):
            continue
        # A judge that passes over the hard answers is not scored on the same ones as a rule.
        if not row.n_no_verdict and all(map(row.agreement.is_above, rivals)):
            better.append(language_name(row.language))
        if any(rule.is_above(row.agreement) for rule in rivals):
            worse.append(language_name(row.language))
    said = [f"It beats both rules that need no model in {', '.join(better)}."] * bool(better)
    said += [f"A rule that needs no model beats it in {', '.join(worse)}."] * bool(worse)
    return " ".join(said) or "It is not shown to beat the better of two rules that need no model."


def _savings(who: str, own: list[Agreement]) -> Iterator[Finding]:
    made = sum(row.n_judge_calls or 0 for row in own)
    if (saved := sum(row.n_calls_saved or 0 for row in own)) > 0:
        headline = say("{} **saved {:,} of {}**.", who, saved, counted(made + saved, "call"))
        detail = "That is against asking each of its models about every answer."
        yield Finding(headline, detail, kind="Calls")


def panel_table(db: Database, run_id: str) -> Table:
    """Return how often the members of a run's panels disagree. Without a panel it has no rows."""
    query = "from judge_check_disagreement where run_id = ? order by judge, language, check_name"
    found, rows = fetch(db, query, run_id), []
    if is_long := has_many_languages(row["language"] for row in found):
        found.sort(key=lambda row: -(row["disagreement_rate"] or 0))
    has_panels = len({row["judge"] for row in found}) > 1
    has_checks = any(row["check_name"] != CORRECT for row in found)
    for row in found:
        panel = name(row["judge"]) if has_panels else ""
        label = Cell(language_name(row["language"]), detail=panel)
        check, first = name(row["check_name"]), joined(map(name, row["first_members"]), ", ")
        silent = f"votes not given by {', '.join(row['silent_members'])}"
        flags = count_flags(row["n_missing_votes"], silent, is_doubt=True)
        rate = estimate(row, "disagreement_rate ci_low ci_high n_compared")
        cell = replace(counted_rate(rate) if rate else Cell("unknown"), flags=flags)
        rows.append(row_of(label, *[check] * has_checks, first, cell, row["n_no_verdict"]))
    note = (
        "Those asked first are compared. A later member is asked only where they leave the "
        "majority open, so it may disagree unseen."
    )
    return Table(
        "How often the panel's members disagree, with 95% intervals",
        ["Language", *["Check"] * has_checks, "Asked first", "Disagree", "No majority"],
        rows,
        [note],
        truncation=Truncation("judge_check_disagreement") if is_long else None,
        n_unfolded=12,
    )
