"""Keep the rows of `sql/summaries/`, so that a summary view need not open any run.

Each summary is one file for all runs. It is JSON Lines because DuckDB opens such a file once, so a
swap cannot break a query, as it would with Parquet. A run's rows are added before the run is
published, and the views show them only while its folder is in the store.

To add one, put a query in a `summaries` folder of `sql/`. Its rows must depend only on the run in
their `run_id`. A view reads it as `summary('name')`, and must join `runs`, or a view that does, as
`costs.sql` shows. A summary that spans runs, such as `qa_gap_tests.sql`, opens with a query for the
wanted keys, ended by `;` and a blank line. Its second query reads those that have no row yet as
`missing`, and sees only the runs named in their columns that end in `run_id` or `run_ids`.
"""

import json
import shutil
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import duckdb

from langgap.core.errors import InputError
from langgap.core.store.health import Health, reading_runs, survey
from langgap.core.store.layout import Store, sync
from langgap.core.warehouse import views
from langgap.core.warehouse.engine import (
    Columns,
    Snapshot,
    open_snapshot,
    read_json_lines,
    write_empty_tables,
)
from langgap.core.warehouse.views import KeptSummary, read_summaries, tables_behind

_INDEX = "index.json"
_PAPER_MODELS = """
    select paper_table(dataset, translation, retrieval) as number, list(distinct model)
    from qa_conditions
    where judge is not null and context_language is null and number is not null
    group by number
"""

Models = dict[str, list[str]]  # By the number of the paper's table.


@dataclass
class Index:
    """What the files hold. It is written last, so the checksums reveal an update that broke off."""

    run_ids: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    columns: dict[str, Columns] = field(default_factory=dict)
    checksums: dict[str, int] = field(default_factory=dict)
    paper_models: Models = field(default_factory=dict)

    def covers(self, health: Health) -> bool:
        return (self.run_ids, self.left_out) == (sorted(health.folders), health.left_out)


def folder_of(store: Store) -> Path:
    """Return where the summaries lie. Other definitions get another folder, and start afresh."""
    return store.summaries_dir / views.definitions()[:12]


def reading(store: Store, index: Index, name: str) -> str:
    """Return the SQL that reads a summary."""
    return read_json_lines(folder_of(store) / f"{name}.jsonl", index.columns[name])


def read_index(store: Store) -> Index | None:
    """Return what the summaries hold, or None if a file is missing or damaged."""
    folder = folder_of(store)
    paths = [folder / f"{name}.jsonl" for name in read_summaries()]
    try:
        index = Index(**json.loads((folder / _INDEX).read_bytes()))
        return index if index.checksums == _checksums(store, paths) else None
    except (OSError, ValueError, TypeError):
        return None


def current_index(store: Store, health: Health) -> Index | None:
    """Return the index if the summaries are whole, and of just the runs that can be trusted."""
    index = read_index(store)
    return index if index and index.covers(health) else None


def update(store: Store, arriving: Path | None = None, *, afresh: bool = False) -> Index:
    """Summarise what is new, with the run in `arriving`. The caller holds the store's lock."""
    health = survey(store, arriving, afresh=afresh)
    try:
        return _update(store, health, None if afresh else read_index(store))
    except InputError:
        # Damage that left no trace in a file's times has come to light, and is now left out.
        return _update(store, survey(store, arriving), None)


def _update(store: Store, health: Health, index: Index | None) -> Index:
    if index and index.covers(health):
        return index
    if not index or index.left_out != health.left_out:
        write_empty_tables(store)
        index = Index()
    with store.drafts("summaries") as drafts, reading_runs(store):
        return _Update(store, index, drafts).apply(health)


def announce(store: Store, arriving: Path) -> None:
    """Summarise a run that is about to be published."""
    # No fault in reading may keep the run out of the record. The next update reports it.
    with suppress(InputError, duckdb.Error):
        update(store, arriving)


def remove_outdated(store: Store) -> None:
    """Remove what other definitions left."""
    for folder in set(store.summaries_dir.iterdir()) - {folder_of(store)}:
        shutil.rmtree(folder, ignore_errors=True)


class _Update:
    """Changes copies of the files, and then swaps them in."""

    def __init__(self, store: Store, index: Index, drafts: Path) -> None:
        self._store = store
        self._index = index
        self._drafts = drafts
        self._kept = folder_of(store)

    def apply(self, health: Health) -> Index:
        index, folders = self._index, health.folders
        new, gone = folders.keys() - index.run_ids, set(index.run_ids) - folders.keys()
        with open_snapshot(self._store, health, self._reading) as db:
            # The joins are written in a good order. Another might pair all rows of one question.
            db.execute("set disabled_optimizers = 'join_order'")
            for summary in read_summaries().values():
                if gone:
                    self._forget(summary.name, gone)
                if summary.keys:
                    self._add_missing(db, summary)
                else:
                    with db.rows_of(new):
                        is_needed = db.has(*tables_behind(summary.query))
                        self._add(db, summary.name, summary.query, is_needed)
            found = db.execute(_PAPER_MODELS).fetchall()
        index.paper_models = {str(table): sorted(models) for table, models in found}
        index.run_ids, index.left_out = sorted(folders), health.left_out
        self._kept.mkdir(parents=True, exist_ok=True)
        changed = list(self._drafts.iterdir())
        index.checksums = _checksums(self._store, [*map(self._path, read_summaries())])
        (self._drafts / _INDEX).write_text(json.dumps(asdict(index)), encoding="utf-8")
        for path in changed:
            sync(path)
        for path in [*changed, self._drafts / _INDEX]:
            path.replace(self._kept / path.name)
        return index

    def _add_missing(self, db: Snapshot, summary: KeptSummary) -> None:
        keys = f"from ({summary.keys})"
        if summary.name in self._index.columns:
            if not all(map(db.has, tables_behind(summary.query))):
                return
            keys += f" natural anti join summary('{summary.name}')"
        db.execute(f"create or replace table missing as {keys}")
        missing = db.execute("select to_json(missing) from missing").fetchall()
        with db.rows_of({run_id for (key,) in missing for run_id in _runs_in(key)}):
            # A key without a result gets a row too, or it would be missing every time.
            query = f"from missing natural left join ({summary.query})"
            self._add(db, summary.name, query, bool(missing))

    def _add(self, db: Snapshot, name: str, query: str, is_needed: bool) -> None:
        draft = self._drafts / f"{name}.jsonl"
        if name not in self._index.columns:
            described = db.execute(f"describe {query}").fetchall()
            self._index.columns[name] = {column: kind for column, kind, *_ in described}
            draft.touch()
        if not is_needed:
            return
        if not draft.exists():
            shutil.copyfile(self._path(name), draft)
        rows = db.execute(f"select to_json(found) from ({query}) as found")
        with draft.open("ab") as file:
            file.writelines(f"{row}\n".encode() for (row,) in iter(rows.fetchone, None))

    def _forget(self, name: str, run_ids: set[str]) -> None:
        with self._path(name).open("rb") as file:
            lines = [line for line in file if run_ids.isdisjoint(_runs_in(line))]
        (self._drafts / f"{name}.jsonl").write_bytes(b"".join(lines))

    def _reading(self, name: str) -> str:
        return read_json_lines(self._path(name), self._index.columns[name])

    def _path(self, name: str) -> Path:
        draft = self._drafts / f"{name}.jsonl"
        return draft if draft.exists() else self._kept / draft.name


def _runs_in(row: str | bytes) -> list[str]:
    """Return the runs that a row comes from."""
    found = []
    for column, value in json.loads(row).items():
        if column.endswith("run_id"):
            found.append(value)
        elif column.endswith("run_ids"):
            found += value
    return found


def _checksums(store: Store, summaries: list[Path]) -> dict[str, int]:
    """Return checksums of the summaries, and of the files without rows, which are derived too."""
    paths = [*summaries, *store.schemas_dir.glob("*.parquet")]
    return {path.name: zlib.crc32(path.read_bytes()) for path in paths}
