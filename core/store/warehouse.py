"""The DuckDB file of views over the Parquet store."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock

from langgap.core.errors import InputError
from langgap.core.store.cache import fingerprint
from langgap.core.store.faults import writing_to
from langgap.core.store.layout import Store
from langgap.core.store.views import read_macros, read_views

_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}


def rebuild(store: Store) -> None:
    """Build the warehouse aside and swap it in, so that no reader is ever locked out."""
    draft = store.staging_dir / store.warehouse_path.name
    with writing_to(store.root), FileLock(store.lock_path):
        _write_empty_tables(store)
        for leftover in store.staging_dir.glob(f"{draft.name}*"):
            leftover.unlink()
        with closing(duckdb.connect(config=_OFFLINE)) as db:
            # DuckDB 1.x cannot open a file in the default format of 2.x.
            db.execute(f"attach {_quoted(str(draft))} as warehouse (storage_version 'v1.0.0')")
            db.execute("use warehouse")
            _define_views(db, store)
            db.execute("checkpoint warehouse")
        draft.replace(store.warehouse_path)


@contextmanager
def connect(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open the warehouse for reading."""
    if not store.exists() or not store.warehouse_path.exists():
        raise InputError(
            f"There is no warehouse in {store.root}. Run `langgap qa` first, or point "
            "LANGGAP_DATA_DIR at the folder that holds your results."
        )
    # Attaching gets today's file even if this process has the one before it open.
    with closing(duckdb.connect(config=_OFFLINE)) as db:
        db.execute(f"attach {_quoted(str(store.warehouse_path))} as warehouse (read_only)")
        db.execute("use warehouse")
        db.execute("set enable_progress_bar = false")
        yield db


def fetch(db: duckdb.DuckDBPyConnection, query: str, *values: object) -> list[dict[str, Any]]:
    """Return a query's rows by column name."""
    rows: Sequence[tuple[Any, ...]] = db.execute(query, values).fetchall()
    names = [column[0] for column in db.description]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _define_views(db: duckdb.DuckDBPyConnection, store: Store) -> None:
    def files_of(table: re.Match[str]) -> str:
        pattern = Path(glob.escape(str(store.runs_dir)), "*", f"{table[1]}.*parquet")
        options = "union_by_name = true, hive_partitioning = false"
        return f"read_parquet({_quoted(str(pattern))}, {options})"

    def model_columns(table: re.Match[str]) -> str:
        """A view's columns must be fixed, so the models that it has are written into it."""
        query = "select distinct model from paper_cells where paper_table = ? order by model"
        models = [model for (model,) in db.execute(query, [int(table[1])]).fetchall()]
        return "".join(f", max(cell) filter (model = {_quoted(m)}) as {_name(m)}" for m in models)

    db.execute(read_macros())
    for view in read_views():
        query = re.sub(r"stored\('(\w+)'\)", files_of, view.query)
        query = re.sub(r",\s*one_column_per_model\((\d)\)", model_columns, query)
        db.execute(f"create view {view.name} as {query}")
        db.execute(f"comment on view {view.name} is {_quoted(view.description)}")
        for column in db.sql(f"from {view.name}").columns:
            meaning = _quoted(view.columns.get(column) or view.columns["each_model"])
            db.execute(f"comment on column {view.name}.{_name(column)} is {meaning}")


def _write_empty_tables(store: Store) -> None:
    """Give each table a file without rows, which keeps its view valid before any run fills it.

    The name follows the columns, because replacing a file would break a query that reads it.
    """
    import pyarrow.parquet as pq

    from langgap.core.store.schemas import SCHEMAS

    folder = store.runs_dir / "schemas"
    folder.mkdir(exist_ok=True)
    for table, schema in SCHEMAS.items():
        path = folder / f"{table}.{fingerprint(schema.names)[:8]}.parquet"
        if not path.exists():
            pq.write_table(schema.empty_table(), store.staging_dir / path.name)
            (store.staging_dir / path.name).replace(path)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
