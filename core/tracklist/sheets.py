"""The answers about head and tail terms for a user to label, and their way back."""

from pathlib import Path

from langgap.core.errors import InputError
from langgap.core.runs.label_sheet import YES_OR_NO, LabelSheet, check_new_sheet, replaced_note
from langgap.core.runs.run import store_import
from langgap.core.settings import Settings
from langgap.core.store.layout import Store
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import connect, fetch
from langgap.core.warehouse.export import export

# The model, the score and the frequency would sway the labeller, so the sheet has none of them.
_COLUMNS = ("answer_id", "question", "reference", "answer", "hallucinated")
_ANSWERS = """
    with answers as (
        select answer_id || '/' || setup_id || 'x' as sheet_id, *
        from tracklist_results
        join (select run_id, condition_id, setup_id from tracklist_conditions)
            using (run_id, condition_id)
        where band is not null and answer_id is not null
    )
"""
_TO_LABEL = f"""{_ANSWERS}
    select distinct sheet_id, question, reference, answer, null
    from answers
    where run_id = coalesce(?, (select arg_max(run_id, started_at) from tracklist_conditions))
    order by sheet_id
"""
_IN_SHEET = f"""{_ANSWERS}
    select
        sheet_id, answer_id, setup_id, question, reference, answer,
        list(condition_id) as condition_ids,
        bool_or(is_latest) as is_current,
        any_value(is_hallucination) as earlier
    from answers
    left join tracklist_labels using (answer_id, setup_id)
    where sheet_id in (select unnest(?))
    group by all
"""


def export_sheet(store: Store, path: Path, run_id: str | None) -> int:
    """Write a run's distinct answers in random order, and return how many there are."""
    check_new_sheet(path)
    with connect(store) as db:
        rows = db.execute(_TO_LABEL, [run_id or None]).fetchall()
    if not rows:
        raise InputError(
            f"{f'Run {run_id}' if run_id else 'The latest run'} has no answers about head or tail "
            "terms. Run `langgap tracklist`, or choose another --run."
        )
    export(path, _COLUMNS, rows)
    return len(rows)


def import_sheet(settings: Settings, path: Path) -> tuple[str, list[str], list[str]]:
    """Store a sheet's labels as a run. Return its id, the conditions' ids and any notes."""
    sheet, store = LabelSheet(path, _COLUMNS), Store(settings.processed_dir)
    with connect(store) as db:
        known = {row["sheet_id"]: row for row in fetch(db, _IN_SHEET, sheet.ids)}
    labels = sheet.labels(known, YES_OR_NO)  # Here "correct" would mean no.
    labelled: list[ViewRow] = [
        known[key] | {"is_hallucination": label} for key, label in labels.items()
    ]
    stored = ("answer_id", "setup_id", "is_hallucination")
    records = [{name: row[name] for name in stored} for row in labelled]
    run_id = store_import("import-labels", settings, [path], {"tracklist_labels": records})

    n_changed = sum(row["earlier"] not in (None, row["is_hallucination"]) for row in labelled)
    notes = replaced_note(run_id, n_changed)
    if n_gone := sum(not row["is_current"] for row in labelled):
        notes.append(
            f"{n_gone:,} of the labelled answers are not in their setup's latest run, "
            "so no rate counts them. Export that run to label its answers."
        )
    return run_id, sorted({each for row in labelled for each in row["condition_ids"]}), notes
