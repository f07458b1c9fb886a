"""Write the views into a DuckDB file, with a stamp of what they were made from."""

import glob
import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import duckdb

from langgap.core.store.cache import fingerprint, to_json
from langgap.core.store.layout import Store
from langgap.core.store.views import View, read_macros, read_views

# DuckDB binds a view when it is created, which opens every file that the view reads. In a
# database of this name the views read only the files without rows.
_DRAFT = "langgap_draft"
_STORED = re.compile(r"stored\('(\w+)'\)")
_MODEL_COLUMNS = re.compile(r",\s*one_column_per_model\((\d)\)")

Models = dict[str, list[str]]  # By the number of the paper's table.


@dataclass(frozen=True)
class Stamp:
    """What a warehouse was built from."""

    location: str
    definitions: str
    models: Models


@contextmanager
def new_database() -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as db:
            db.execute("set enable_progress_bar = false")
            yield db
    except RuntimeError as error:
        # DuckDB disguises Ctrl-C as a fault, which a task would retry.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


@cache
def definitions() -> str:
    """Return a hash of the views, the macros and the tables' columns."""
    from langgap.core.store.schemas import SCHEMAS

    columns = {table: [f"{f.name} {f.type}" for f in schema] for table, schema in SCHEMAS.items()}
    return fingerprint([vars(view) for view in read_views()], read_macros(), columns)


def read_stamp(db: duckdb.DuckDBPyConnection) -> Stamp:
    [(text,)] = db.execute("select built_from()").fetchall()
    return Stamp(**json.loads(text))


def make_stamp(store: Store) -> Stamp:
    """Return what a warehouse would be built from now."""
    _write_empty_tables(store)
    return Stamp(str(store.root), definitions(), _paper_models(store))


def write_catalogue(path: Path, store: Store, stamp: Stamp) -> None:
    """Write a new file, without opening any run."""
    with new_database() as db:
        # DuckDB 1.x cannot open a file in the default format of 2.x.
        db.execute(f"attach {quoted(str(path))} as {_DRAFT} (storage_version 'v1.0.0')")
        db.execute(f"use {_DRAFT}")
        db.execute("begin")
        db.execute(read_macros())
        views = read_views()
        for view in views:
            _define(db, view, store, stamp.models)
        _describe_columns(db, views)
        db.execute(f"create macro built_from() as {quoted(to_json(asdict(stamp)))}")
        db.execute("commit")
        db.execute(f"checkpoint {_DRAFT}")


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _define(db: duckdb.DuckDBPyConnection, view: View, store: Store, models: Models) -> None:
    def model_columns(table: re.Match[str]) -> str:
        """A view's columns must be fixed, so the models that it has are written into it."""
        names = models.get(table[1], [])
        return "".join(
            f", max(cell) filter (model = {quoted(m)}) as {identifier(m)}" for m in names
        )

    query = _MODEL_COLUMNS.sub(model_columns, view.query)
    query = _STORED.sub(lambda table: _files_of(store, table[1]), query)
    db.execute(f"create view {view.name} as {query}")
    db.execute(f"comment on view {view.name} is {quoted(view.description)}")


def _describe_columns(db: duckdb.DuckDBPyConnection, views: list[View]) -> None:
    meanings = {view.name: view.columns for view in views}
    listing = (
        f"select table_name, column_name from duckdb_columns() where database_name = '{_DRAFT}'"
    )
    for view, column in db.execute(listing).fetchall():
        meaning = quoted(meanings[view].get(column) or meanings[view]["each_model"])
        db.execute(f"comment on column {view}.{identifier(column)} is {meaning}")


def _files_of(store: Store, table: str) -> str:
    name = f"{table}.*parquet"
    empty = quoted(str(Path(glob.escape(str(store.schemas_dir)), name)))
    every = quoted(str(Path(glob.escape(str(store.runs_dir)), "*", name)))
    files = f"case current_database() when '{_DRAFT}' then {empty} else {every} end"
    return f"read_parquet({files}, union_by_name = true, hive_partitioning = false)"


def _paper_models(store: Store) -> Models:
    """Return the models that have cells in the paper's tables."""
    query = f"""
        select paper_table(dataset, translation, retrieval) as number, list(distinct model)
        from {_files_of(store, "qa_conditions")}
        where judge is not null and number is not null
        group by number
    """
    with new_database() as db:
        db.execute(read_macros())
        return {str(table): sorted(models) for table, models in db.execute(query).fetchall()}


def _write_empty_tables(store: Store) -> None:
    """Give each table a file without rows, which keeps its view valid before any run fills it.

    The name follows the columns, because replacing a file would break a query that reads it.
    """
    import pyarrow.parquet as pq

    from langgap.core.store.schemas import SCHEMAS

    store.schemas_dir.mkdir(parents=True, exist_ok=True)
    for table, schema in SCHEMAS.items():
        path = store.schemas_dir / f"{table}.{fingerprint(schema.names)[:8]}.parquet"
        if not path.exists():
            pq.write_table(schema.empty_table(), store.staging_dir / path.name)
            (store.staging_dir / path.name).replace(path)
