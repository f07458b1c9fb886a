"""The DuckDB file of views over the Parquet store: keep it in step with the runs, and query it."""

import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Any

import duckdb
from filelock import FileLock

from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import to_json
from langgap.core.store.health import Health, reading_runs, survey
from langgap.core.store.layout import FORMAT_VERSION, Store, sync, writing_to
from langgap.core.warehouse import summaries, views
from langgap.core.warehouse.engine import (
    Snapshot,
    identifier,
    new_database,
    open_snapshot,
    pattern,
    quoted,
    read_parquet,
)
from langgap.core.warehouse.summaries import Index, Models
from langgap.core.warehouse.views import View, read_summaries, read_views, resolved, views_in

if TYPE_CHECKING:
    import pyarrow as pa


Database = duckdb.DuckDBPyConnection | Snapshot

# A client that has just followed the link needs the old file until it has opened it.
GRACE_SECONDS = 600
# DuckDB binds a view when it is created, which opens every file that the view reads. In a
# database of this name the views read only the files without rows.
_DRAFT = "langgap_draft"
_FOLDER = "parse_path(filename)[-2]"
_MODEL_COLUMNS = re.compile(r",\s*one_column_per_model\((\d)\)")


@dataclass(frozen=True)
class Stamp:
    """What a warehouse was built from."""

    location: str
    definitions: str
    models: Models
    left_out: list[str]


class Scratch:
    """Runs the definitions in `sql/` on rows that are not in the store yet."""

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db
        self._defined: set[str] = set()

    def fetch(self, query: str, **tables: "pa.Table") -> list[dict[str, Any]]:
        """Return a query's rows. Each table stands in for the stored one and view of its name."""
        for name, table in tables.items():
            self._db.register(name, table)
        self._defined |= tables.keys()
        return fetch(self._db, self._prepared(query))

    def _prepared(self, query: str) -> str:
        def summary(name: str) -> str:
            return f"({self._prepared(read_summaries()[name].query)})"

        query = resolved(query, str, summary, "")
        for view in views_in(query):
            if view.name not in self._defined:
                self._db.execute(f"create view {view.name} as {self._prepared(view.query)}")
                self._defined.add(view.name)
        return query


@contextmanager
def connect(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open the warehouse for reading, rebuilt first if it is missing, damaged, old or moved."""
    store.require()
    index, stamp = summaries.current_index(store, upgrade(store)), _stamp(store)
    if not (index and stamp == make_stamp(store, index)):
        try:
            rebuild(store)
        except RunStopped:
            # On a full or read-only disk, it can still show the runs that it showed.
            is_moved = stamp and stamp.location != str(store.root)
            if not stamp or is_moved or stamp.definitions != views.definitions():
                fault = f"shows the runs in {stamp.location}" if stamp and is_moved else "is stale"
                raise InputError(
                    f"{store.warehouse_path} {fault}, and its folder cannot be written to. "
                    "Make it writable, or copy it to a place that is, and run `langgap rebuild`."
                ) from None
    with _attached(store) as db, reading_runs(store):
        yield db


@contextmanager
def snapshot(store: Store) -> Iterator[Snapshot]:
    """Open the views over the runs that are in the store at this moment."""
    store.require()
    index = summaries.current_index(store, health := upgrade(store))
    if not index:
        store.create()
        with writing_to(store.root), FileLock(store.lock_path):
            index, health = summaries.update(store), survey(store)
    summary = partial(summaries.reading, store, index)
    with open_snapshot(store, health, summary) as db, reading_runs(store):
        yield db


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    """Open a `Scratch`. Any thread may close it, as the collector does after a stopped run."""
    with new_database(has_long_queries=False) as db:
        db.execute(views.read_macros())
        yield Scratch(db)


def fetch(db: Database, query: str, *values: object) -> list[dict[str, Any]]:
    """Return a query's rows by column name."""
    result = db.execute(query, values)
    rows: Sequence[tuple[Any, ...]] = result.fetchall()
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in rows]


def upgrade(store: Store) -> Health:
    """Convert what an earlier release wrote, if there is any, and return the state of the runs."""
    health = survey(store)
    if not _is_outdated(store, health):
        return health
    rebuild(store)
    return survey(store)


def rebuild(store: Store, *, force: bool = False) -> None:
    """Bring the warehouse up to date. Its views see a new run as they are, so it seldom changes.

    It is built aside and swapped in, so that no reader is ever locked out.
    """
    if _is_outdated(store, survey(store)):
        from langgap.core.warehouse.migration import migrate

        migrate(store)
    store.create()
    with writing_to(store.root), FileLock(store.lock_path):
        stamp = make_stamp(store, summaries.update(store, afresh=force))
        before = None if force else _stamp(store)
        if stamp == before:
            return
        with store.drafts("warehouse") as folder:
            draft = folder / "draft.duckdb"
            if before and replace(before, models=stamp.models) == stamp:
                shutil.copyfile(store.warehouse_path, draft)
            _write_draft(draft, store, stamp)
            swap_in(store, draft)
        summaries.remove_outdated(store)


def remove_runs(store: Store, run_ids: Sequence[str]) -> None:
    """Remove each run whole, or none if any id is unknown."""
    store.require()
    removed = store.staging_dir / "removed"
    with writing_to(store.root), FileLock(store.lock_path):
        known = {path.name for path in store.runs_dir.glob("*") if path != store.schemas_dir}
        if unknown := [run_id for run_id in run_ids if run_id not in known]:
            raise InputError(
                f"There is no run {', '.join(map(repr, unknown))} in {store.root}, so nothing was "
                "removed. `langgap runs list` shows the ids."
            )
        store.staging_dir.mkdir(exist_ok=True)
        for run_id in dict.fromkeys(run_ids):
            # One rename hides all of a run's files, and needs no room on a full disk.
            shutil.rmtree(removed, ignore_errors=True)
            (store.runs_dir / run_id).rename(removed)
        shutil.rmtree(removed)
    rebuild(store)


def make_stamp(store: Store, index: Index) -> Stamp:
    """Return what a warehouse would be built from now."""
    return Stamp(str(store.root), views.definitions(), index.paper_models, index.left_out)


def write_catalogue(path: Path, store: Store, stamp: Stamp) -> None:
    """Write a warehouse, without opening any run.

    If `path` holds one whose stamp differs only in its models, just their views are replaced.
    """
    index, is_new = summaries.read_index(store), not path.exists()
    assert index, "The summaries come first"
    chosen = [v for v in read_views().values() if is_new or _MODEL_COLUMNS.search(v.query)]
    read = {each.name for view in chosen for each in views_in(view.query)}
    with new_database() as db:
        # DuckDB 1.x cannot open a file in the default format of 2.x.
        db.execute(f"attach {quoted(str(path))} as {_DRAFT} (storage_version 'v1.0.0')")
        db.execute(f"use {_DRAFT}")
        db.execute("begin")
        if is_new:
            db.execute(views.read_macros())
        for view in chosen:
            query = _MODEL_COLUMNS.sub(partial(_model_columns, stamp.models), view.query)
            db.execute(f"create or replace view {view.name} as {_resolved(query, store, index)}")
            if view.name in read:
                # Those that read it then bind this table, and not its whole query once more.
                db.execute(f"create temp table {view.name} as from {view.name} with no data")
        _describe(db, chosen)
        db.execute(f"create or replace macro built_from() as {quoted(to_json(asdict(stamp)))}")
        db.execute("commit")
        db.execute(f"checkpoint {_DRAFT}")


def swap_in(store: Store, draft: Path) -> None:
    """Make `draft` the warehouse, while clients are opening the old one. Hold the store's lock.

    DuckDB 2 opens a file once for its header and again for its blocks, so a rename between the two
    would mix two files. It follows a link only once, before both. So each warehouse keeps a place
    of its own, and what is swapped is a link.
    """
    path, link = store.warehouse_path, draft.with_suffix(".link")
    # DuckDB names a database after its file.
    kept = store.warehouses_dir / uuid.uuid4().hex[:12] / path.name
    kept.parent.mkdir(parents=True)
    sync(draft)
    draft.replace(kept)
    try:
        link.symlink_to(kept.relative_to(store.root))
    except OSError:  # This disk has no links.
        kept.replace(link)
    with suppress(OSError):
        if path.is_symlink():
            os.utime(path.resolve().parent)
    link.replace(path)
    for folder in store.warehouses_dir.iterdir():
        if folder != kept.parent and folder.stat().st_mtime < time.time() - GRACE_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _is_outdated(store: Store, health: Health) -> bool:
    return bool(health.outdated) or store.version() not in (None, FORMAT_VERSION)


@contextmanager
def _attached(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    # Attaching gets today's file even if this process has the one before it open.
    with new_database() as db:
        db.execute(f"attach {quoted(str(store.warehouse_path))} as warehouse (read_only)")
        db.execute("use warehouse")
        yield db


def _stamp(store: Store) -> Stamp | None:
    """Return the warehouse's stamp, unless it is missing, damaged, or locked by a writer."""
    if not store.warehouse_path.exists():
        return None
    try:
        with _attached(store) as db:
            [(text,)] = db.execute("select built_from()").fetchall()
            return Stamp(**json.loads(text))
    except (duckdb.Error, TypeError):  # Other definitions may have another stamp.
        return None


def _write_draft(draft: Path, store: Store, stamp: Stamp) -> None:
    """Write a warehouse, by way of a temporary folder if DuckDB cannot write to its path."""
    if "?" not in str(draft):
        write_catalogue(draft, store, stamp)
        return
    # DuckDB reads such a file, but names its log as if the path were a URL with a query.
    place = "/tmp" if "?" in gettempdir() else None
    with TemporaryDirectory(prefix="langgap-", dir=place) as folder:
        write_catalogue(Path(folder, draft.name), store, stamp)
        shutil.copyfile(Path(folder, draft.name), draft)


def _model_columns(models: Models, table: re.Match[str]) -> str:
    """Return a column for each model in one of the paper's tables. A view's columns are fixed."""
    names = models.get(table[1], [])
    return "".join(f", max(cell) filter (model = {quoted(m)}) as {identifier(m)}" for m in names)


def _resolved(query: str, store: Store, index: Index) -> str:
    """Point a view's query at the store's files."""
    from langgap.core.store.schemas import SCHEMAS

    def files(name: str) -> str:
        empty, every = pattern(store.schemas_dir, name), pattern(store.runs_dir, "*", name)
        return f"case current_database() when '{_DRAFT}' then {empty} else {every} end"

    def stored(table: str) -> str:
        # A copied or renamed folder or file is no run.
        rows = read_parquet(files(f"{table}.*parquet"), filename=True)
        wanted = [f"{_FOLDER} = run_id", f"parse_filename(filename) = '{table}.parquet'"]
        for name in index.left_out:
            if Path(name).stem == table:
                wanted.append(f"{_FOLDER} <> {quoted(Path(name).parent.name)}")
        columns = ", ".join(map(identifier, SCHEMAS[table].names))  # A file left out may have more.
        return f"(select {columns} from {rows} where {' and '.join(wanted)})"

    described = f"glob({files('runs.parquet')})"
    return resolved(
        query,
        stored=stored,
        summary=partial(summaries.reading, store, index),
        published_runs=f"(select parse_path(file)[-2] as run_id from {described})",
    )


def _describe(db: duckdb.DuckDBPyConnection, chosen: list[View]) -> None:
    meanings = {view.name: view.columns for view in chosen}
    comments = [f"comment on view {_DRAFT}.{v.name} is {quoted(v.description)}" for v in chosen]
    listing = (
        f"select table_name, column_name from duckdb_columns() where database_name = '{_DRAFT}'"
    )
    for view, column in db.execute(listing).fetchall():
        if view in meanings:
            meaning = quoted(meanings[view].get(column) or meanings[view]["each_model"])
            comments.append(f"comment on column {_DRAFT}.{view}.{identifier(column)} is {meaning}")
    db.execute(";".join(comments))
