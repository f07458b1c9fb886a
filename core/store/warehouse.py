"""The DuckDB file of views over the Parquet store."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock

from langgap.core.errors import InputError, RunStopped
from langgap.core.store import catalogue
from langgap.core.store.catalogue import Stamp
from langgap.core.store.faults import reading_runs, writing_to
from langgap.core.store.layout import Store


def rebuild(store: Store, *, force: bool = False) -> None:
    """Bring the warehouse up to date. Its views see a new run as they are, so it seldom changes.

    It is built aside and swapped in, so that no reader is ever locked out.
    """
    store.create()
    with writing_to(store.root), FileLock(store.lock_path), reading_runs():
        stamp = catalogue.make_stamp(store)
        if stamp == _stamp(store) and not force:
            return
        folder = store.staging_dir / "warehouse"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            catalogue.write_catalogue(folder / "draft.duckdb", store, stamp)
            # The log of a client that wrote to the old file would be replayed onto the new one.
            Path(f"{store.warehouse_path}.wal").unlink(missing_ok=True)
            (folder / "draft.duckdb").replace(store.warehouse_path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def connect(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open the warehouse for reading, rebuilt first if it is missing, damaged, old or moved."""
    store.require()
    stamp = _stamp(store)
    is_here = stamp is not None and stamp.location == str(store.root)
    if not (stamp and is_here and stamp.definitions == catalogue.definitions()):
        try:
            rebuild(store)
        except RunStopped:
            # Another release's views still show this folder's rows.
            if not is_here:
                fault = f"shows the runs in {stamp.location}" if stamp else "cannot be read"
                raise InputError(
                    f"{store.warehouse_path} {fault}, and its folder cannot be written to. "
                    "Make it writable, or copy it to a place that is, and run `langgap rebuild`."
                ) from None
    with _attached(store) as db:
        yield db


def fetch(db: duckdb.DuckDBPyConnection, query: str, *values: object) -> list[dict[str, Any]]:
    """Return a query's rows by column name."""
    rows: Sequence[tuple[Any, ...]] = db.execute(query, values).fetchall()
    names = [column[0] for column in db.description]
    return [dict(zip(names, row, strict=True)) for row in rows]


@contextmanager
def _attached(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    # Attaching gets today's file even if this process has the one before it open.
    with catalogue.new_database() as db:
        db.execute(f"attach {catalogue.quoted(str(store.warehouse_path))} as warehouse (read_only)")
        db.execute("use warehouse")
        yield db


def _stamp(store: Store) -> Stamp | None:
    """Return None for a warehouse that is missing, damaged, or locked by a client that writes."""
    try:
        with _attached(store) as db:
            return catalogue.read_stamp(db)
    except (duckdb.Error, TypeError):
        return None
