"""Open DuckDB, write SQL for it, and run the definitions in `sql/` on a fixed set of runs."""

import glob
import signal
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import filterfalse
from pathlib import Path
from types import FrameType
from typing import Any

import duckdb

from langgap.core.files.digest import fingerprint
from langgap.core.store.health import Health, is_whole
from langgap.core.store.interrupts import STOP_SIGNALS
from langgap.core.store.layout import Store
from langgap.core.warehouse.views import read_macros, read_views, resolved, tables_behind, views_in

Columns = Mapping[str, str]  # DuckDB's types, by name.


@contextmanager
def new_database(*, has_long_queries: bool = True) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open an empty database in memory.

    With long queries, Ctrl-C stops them, and the thread that opened it must close it.
    """
    try:
        with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as db:
            db.execute("set enable_progress_bar = false")
            with _interrupting(db) if has_long_queries else nullcontext():
                yield db
    except RuntimeError as error:
        # DuckDB disguises Ctrl-C as a fault, which a task would retry.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


@contextmanager
def _interrupting(db: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Stop a query on Ctrl-C. DuckDB would wait for its other threads without telling them."""
    is_main = threading.current_thread() is threading.main_thread()
    # SIGTERM is left alone: Prefect cancels a run only while its own handler is in place.
    wanted = [each for each in STOP_SIGNALS if is_main and each != signal.SIGTERM]
    handlers = {each: signal.getsignal(each) for each in wanted}
    before = {int(each): handler for each, handler in handlers.items() if callable(handler)}

    def handle(number: int, frame: FrameType | None) -> None:
        try:
            before[number](number, frame)
        except BaseException:
            db.interrupt()
            raise

    for number in before:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in before.items():
            if signal.getsignal(number) is handle:
                signal.signal(number, handler)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def pattern(path: Path, *wildcards: str) -> str:
    """Return a path as DuckDB's readers take it, which is always as a glob."""
    return quoted(str(Path(glob.escape(str(path)), *wildcards)))


def read_parquet(files: str, *, filename: bool = False) -> str:
    """Return the SQL that reads some files as one table. A file may lack a column added later."""
    options = f"union_by_name = true, hive_partitioning = false, filename = {filename}"
    return f"read_parquet({files}, {options})"


def for_parquet(db: duckdb.DuckDBPyConnection, query: str) -> duckdb.DuckDBPyRelation:
    """Return a query's rows under distinct column names, in types that Parquet keeps exactly."""
    result = db.sql(query).select("*")
    columns = [
        # Any sum of integers is a HUGEINT, which DuckDB would round to a double.
        f"{name}::decimal(38, 0) as {name}" if str(kind) in ("HUGEINT", "UHUGEINT") else name
        for name, kind in zip(map(identifier, result.columns), result.types, strict=True)
    ]
    return result.select(", ".join(columns))


def read_json_lines(path: Path, columns: Columns) -> str:
    types = ", ".join(f"{quoted(name)}: {quoted(kind)}" for name, kind in columns.items())
    options = "format = 'newline_delimited', hive_partitioning = false"
    return f"read_json({pattern(path)}, columns = {{{types}}}, {options})"


class Snapshot:
    """The views over a fixed set of runs, for langgap's own queries.

    The warehouse plans a view anew wherever it is named, and opens every run's files. Here a view
    is computed once, when it is first named, and the rows can be limited to a few runs.
    """

    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        store: Store,
        health: Health,
        summary: Callable[[str], str],
    ) -> None:
        self._db = db
        self._store = store
        self._folders = folders = health.folders
        self._summary = summary
        self._files = {
            key: {path.name for path in at.iterdir() if f"{key}/{path.name}" not in health.left_out}
            for key, at in folders.items()
        }
        self.faults = health.faults
        self._chosen: Collection[str] = folders.keys()
        self._defined: set[str] = set()
        self._pointed_at: dict[str, str] = {}

    def execute(self, query: str, values: Sequence[Any] = ()) -> duckdb.DuckDBPyConnection:
        return self._db.execute(self._prepared(query), values)

    def keep(self, view: str) -> None:
        """Compute a view now for all later queries, although it reads Parquet files."""
        self._define(view, "table")

    def narrow(self, view: str, condition: str, values: Sequence[Any]) -> None:
        """Drop a summary view's other rows, and so spare the views that are computed from it."""
        self.execute(f"delete from {view} where ({condition}) is not true", values)

    def runs_with(self, *tables: str) -> list[str]:
        """Return the runs that have rows in any of these Parquet tables."""
        names = {f"{table}.parquet" for table in tables}
        return [run_id for run_id in self._chosen if names & self._files[run_id]]

    def has(self, *tables: str) -> bool:
        return bool(self.runs_with(*tables))

    @contextmanager
    def rows_of(self, run_ids: Collection[str]) -> Iterator[None]:
        """Open only these runs' Parquet files in the block. The summaries stay whole."""
        before, self._chosen = self._chosen, sorted(self._folders.keys() & run_ids)
        try:
            yield
        finally:
            self._chosen = before

    def _prepared(self, query: str) -> str:
        for table in tables_behind(query):
            self._point(table)
        for view in views_in(query):
            if view.name not in self._defined:
                self._define(view.name, "view" if tables_behind(view.query) else "table")
        ids = quoted("/".join(self._folders))
        return resolved(
            query,
            stored=lambda table: read_parquet(f"getvariable('{table}')"),
            summary=self._summary,
            published_runs=f"(select unnest(string_split({ids}, '/')) as run_id)",
        )

    def _define(self, view: str, kind: str) -> None:
        self.execute(f"create {kind} {view} as {read_views()[view].query}")
        self._defined.add(view)

    def _point(self, table: str) -> None:
        paths = [self._folders[run_id] / f"{table}.parquet" for run_id in self.runs_with(table)]
        files = ", ".join(map(pattern, [empty_table(self._store, table), *paths]))
        if self._pointed_at.get(table) != files:
            self._db.execute(f"set variable {table} = [{files}]")
            self._pointed_at[table] = files


@contextmanager
def open_snapshot(
    store: Store, health: Health, summary: Callable[[str], str]
) -> Iterator[Snapshot]:
    """Open the views over the sound runs. `summary` gives the SQL that reads a summary's rows."""
    with new_database() as db:
        db.execute(read_macros())
        yield Snapshot(db, store, health, summary)


def empty_table(store: Store, table: str) -> Path:
    """Return a table's file without rows, which keeps its views valid before any run fills it.

    The name follows the columns, because replacing a file would break a query that reads it.
    """
    from langgap.core.store.schemas import SCHEMAS

    return store.schemas_dir / f"{table}.{fingerprint(SCHEMAS[table].names)[:8]}.parquet"


def write_empty_tables(store: Store) -> None:
    import pyarrow.parquet as pq

    from langgap.core.store.schemas import SCHEMAS

    store.schemas_dir.mkdir(parents=True, exist_ok=True)
    for path in filterfalse(is_whole, store.schemas_dir.glob("*.parquet")):
        path.unlink()
    for table, schema in SCHEMAS.items():
        if not (path := empty_table(store, table)).exists():
            pq.write_table(schema.empty_table(), store.staging_dir / path.name)
            (store.staging_dir / path.name).replace(path)
