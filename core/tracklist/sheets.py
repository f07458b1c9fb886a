"""The answers about head and tail terms for a user to label, and their way back."""

from pathlib import Path

from langgap.core.audit.labelled import read_label
from langgap.core.datasets.items import SourceFile
from langgap.core.datasets.records import Repeats
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256
from langgap.core.files.tables import read_table
from langgap.core.options import RunOptions
from langgap.core.run import open_run
from langgap.core.settings import Settings
from langgap.core.store.export import check_export_path, export
from langgap.core.store.layout import Store
from langgap.core.store.warehouse import connect, fetch
from langgap.core.summary import Summary
from langgap.core.tracklist.summary import hallucination_table

# The model, the score and the frequency would sway the labeller, so the sheet has none of them.
_COLUMNS = ("answer_id", "question", "reference", "answer", "hallucinated")
_LABELLABLE = "from tracklist_results where band is not null and answer_id is not null"


def export_sheet(store: Store, path: Path, run_id: str | None) -> int:
    """Write a run's distinct answers in random order, and return how many there are."""
    check_export_path(path)
    if path.exists():
        raise InputError(f"{path} exists, and may hold labels. Choose another --out.")
    with connect(store) as db:
        latest = "select arg_max(run_id, started_at) as id from tracklist_conditions"
        query = f"""
            select distinct answer_id, question, reference, answer, null
            {_LABELLABLE} and run_id = ? order by answer_id
        """
        rows = db.execute(query, [run_id or fetch(db, latest)[0]["id"]]).fetchall()
    if not rows:
        raise InputError(
            f"{f'Run {run_id}' if run_id else 'The latest run'} has no answers about head or tail "
            "terms. Run `langgap tracklist`, or choose another --run."
        )
    export(path, _COLUMNS, rows)
    return len(rows)


def import_sheet(settings: Settings, path: Path) -> Summary:
    """Store a sheet's labels as a run of their own, and return the hallucination rates."""
    rows = read_table(path, required=["answer_id", "hallucinated"])
    filled = [row for row in rows if row.text("hallucinated")]
    if not filled:
        raise InputError(f"{path}, column 'hallucinated': no cell is filled in. Write yes or no.")
    with connect(Store(settings.processed_dir)) as db:
        query = f"select answer_id, list(condition_id) {_LABELLABLE} group by answer_id"
        known = dict(db.execute(query).fetchall())
    labels, repeats = {}, Repeats("Delete one of the two.")
    for row in filled:
        answer_id = row.filled("answer_id")
        repeats.check(row, "answer_id", answer_id)
        if answer_id not in known:
            raise row.error("answer_id", "no stored answer has this id. Use the sheet as exported.")
        labels[answer_id] = read_label(row, "hallucinated")
    with open_run("import-labels", RunOptions(), settings) as run:
        run.inputs.append(SourceFile(path.resolve(), file_sha256(path)))
        records = ({"answer_id": key, "is_hallucination": label} for key, label in labels.items())
        run.writer.add("tracklist_labels", records)
        run.publish()
    with connect(run.store) as db:
        condition_ids = sorted({each for answer_id in labels for each in known[answer_id]})
        return Summary(run.id, [hallucination_table(db, condition_ids)])
