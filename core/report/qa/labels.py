"""What reviewers' labels have done to the rates, the verdicts and the advice."""

from collections.abc import Sequence
from dataclasses import replace

from more_itertools import map_reduce

from langgap.core.qa.sheets import Imported
from langgap.core.report.blocks import Finding, Note
from langgap.core.report.cells import rate_cell
from langgap.core.report.figures import number
from langgap.core.report.qa.conditions import languages_of
from langgap.core.report.qa.results import Correction, Results, read_results
from langgap.core.report.qa.verdicts import FITNESS, Verdict
from langgap.core.report.styled import say
from langgap.core.report.terminal import terminal_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Table, percent
from langgap.core.warehouse.database import fetch, snapshot

_VERDICTS = """
    select kind, run_id, condition_id, language_name, model, translation, verdict, score, is_paired
    from (
        select 'Verdict' as kind, run_id, condition_id, verdict, score from qa_verdicts
        anti join serving_advice using (run_id, condition_id)
        union all
        select '--min-accuracy', run_id, condition_id, verdict, score from qa_accuracy_checks
        union all
        select 'Advice', run_id, condition_id, verdict, accuracy from serving_advice
    )
    join qa_conditions using (run_id, condition_id)
    where is_latest or kind = 'Advice'
    order by kind desc, language_name, started_at, condition_id
"""

Standings = dict[tuple[str, ...], tuple[str, float | None]]


def corrected_table(results: Results) -> Table:
    """Return the rates that labels correct. Measures with the same figures share a line."""
    found = results.read(Correction, "qa_corrected_rates")
    found.sort(key=lambda each: (each.condition.order, each.measure != "served", each.measure))
    alike = map_reduce(found, lambda e: (e.condition.key, e.judged_rate, e.corrected.value))
    rows = []
    for each, *others in alike.values():
        own, names = each.condition, (e.measure.removeprefix("check:") for e in (each, *others))
        earlier = "" if own.is_latest else say("in the earlier run `{}`", own.run_id)
        judged = Cell(percent(each.judged_rate), detail=earlier)
        labels = Cell(number(each.n_labels), f"({each.n_disagreements:,} disagree)")
        rows.append((own, (", ".join(names), judged, rate_cell(each.corrected), labels)))
    title = "Rates corrected by your labels, with 95% intervals"
    table = results.table(title, ["Rate", "Judged", "Corrected", "Labels"], rows)
    return replace(table, truncation=None)


def contradictions(verdicts: Sequence[Verdict]) -> list[Finding]:
    """Say where labels have corrected the figures, and which are still the judge's."""
    names = languages_of(each.condition for each in verdicts if each.is_corrected)
    headline = say("**Your labels overrule the judge** for {}.", names)
    detail = "Marked figures are corrected. Causes, drift and other gaps are still the judge's."
    return [Finding(headline, detail, kind="Warning")] if names else []


def read_standings(store: Store) -> Standings:
    """Return each verdict and piece of advice that stands, in words, with its share served."""
    found: Standings = {}
    with snapshot(store) as db:
        for row in fetch(db, _VERDICTS):
            route = "directly" if row["translation"] == "none" else row["translation"]
            if row["kind"] == "Verdict" and not row["is_paired"]:
                route += ", on different questions"
            said = f"{FITNESS[row['verdict']]} ({row['model']}, {route})"
            own = "" if row["kind"] == "Advice" else row["condition_id"]
            found[row["kind"], row["language_name"], row["run_id"], own] = said, row["score"]
    return found


def import_tables(store: Store, imported: Imported, before: Standings) -> list[Table]:
    """Return what an import of labels prints."""
    changes = dict.fromkeys(
        f"{key[0]} for {key[1]}: was {before[key][0]}, is now {said}"
        + ("." if served is None else f", with {percent(served)} served.")
        + f" That is in run {key[2]}." * (key[2] not in imported.labelled_run_ids)
        for key, (said, served) in read_standings(store).items()
        if key in before and before[key][0] != said
    )
    blank = (
        f"{imported.n_blank:,} rows had no label. The intervals hold if you stopped partway, "
        "but not if you skipped the hard ones, or marked only the faults."
    )
    notes = [*(changes or ["No verdict changed."]), *[blank] * bool(imported.n_blank)]
    with snapshot(store) as db:
        tables = list(map(corrected_table, read_results(db, imported.labelled_run_ids).values()))
    return terminal_tables([*tables, *map(Note, notes + imported.notes)])
