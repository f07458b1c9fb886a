"""Copy every view's rows out of the store, as one DuckDB file or as a folder of Parquet files."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from langgap.core.errors import InputError, RunStopped
from langgap.core.store.layout import WRITING_FAULTS, Store, cause_of, sync
from langgap.core.warehouse.database import connect
from langgap.core.warehouse.engine import for_parquet, identifier, new_database, quoted
from langgap.core.warehouse.paths import LocalPaths
from langgap.core.warehouse.views import read_views, tables_behind

# The macro of a DuckDB file, and the key in a Parquet file's metadata, that mark an export.
MARK = "langgap_export"
_DUCKDB_SUFFIXES = (".duckdb", ".ddb", ".db")
# Each thread buffers a group of rows, prompts and all. What passes the limit goes to the disk.
_LIMITS = "set memory_limit = '1GB'; set threads = 2; set preserve_insertion_order = false"
# DuckDB 1.x cannot open the default format of 2.x. Even a small table fills a block, and a group
# of the default 122,880 prompts would not fit in the memory.
_DATABASE = "storage_version 'v1.0.0', block_size 16384, row_group_size 8192"
_PARQUET = "format parquet, compression zstd, row_group_size_bytes '32MB'"
_VIEWS = """
    select view_name, views.comment, map(
        list(column_name order by column_index), list(columns.comment order by column_index)
    )
    from duckdb_views() as views
    join duckdb_columns() as columns on table_oid = view_oid
    where views.database_name = current_database() and not views.internal
    group by all
    order by view_name
"""
# The descriptions of the columns that a view may gain in a folder export.
ADDED = {
    "model": "The answerer of the row's condition. Null if the row has no condition.",
    "language": "The language of the row's condition. Null if it has none.",
    "translation": "The route: a value of --translation. Null outside QA. A call that served "
    "several routes is one row, which names them all.",
}
_CONDITIONS = """
    select run_id, condition_id as key, model, language, translation from qa_conditions
    union all by name
    select run_id, condition_id as key, model, language from vocab_conditions
    union all by name
    select run_id, condition_id as key, model from tracklist_conditions
    union all by name
    select run_id, attempt_id as key, model, language from bigbench_attempts
"""
# A row for each route would count a shared call's price twice.
_CALLS = """
    select run_id, key, string_agg(translation, ',' order by translation) as translation
    from (
        select run_id, translation,
            unnest(flatten([[answer_call_id], judge_call_ids, translation_call_ids])) as key
        from qa_results
        union
        select run_id, translation, unnest(call_ids) as key
        from translations join qa_conditions using (run_id, condition_id)
    )
    group by run_id, key
"""
_SOURCES = {"condition_id": _CONDITIONS, "attempt_id": _CONDITIONS, "call_id": _CALLS}


@dataclass(frozen=True)
class Exported:
    n_runs: int
    n_tables: int
    is_folder: bool
    left_out: list[str]  # The views that cannot be limited to some runs.


@dataclass(frozen=True)
class _Table:
    name: str
    description: str
    columns: dict[str, str]
    query: str


def export_results(store: Store, path: Path, run_ids: Sequence[str] = ()) -> Exported:
    """Write an export whole or not at all, in the format that the path implies.

    `run_ids` only drop rows. No figure is computed anew, so each is the one that the store shows.
    """
    store.require()
    path = path.resolve()
    is_folder = path.suffix.lower() not in _DUCKDB_SUFFIXES
    _check_place(store, path, is_folder)
    with _drafting(path) as draft, connect(store) as db:
        before = store.run_folders()
        chosen = _chosen_runs(db, store, run_ids)
        db.execute(f"{_LIMITS}; set temp_directory = {quoted(str(draft.with_name('spill')))}")
        tables, left_out = _tables(db, run_ids)
        _keep_summary_views(db)
        paths = LocalPaths.of(store)
        (_write_folder if is_folder else _write_database)(db, tables, draft, paths)
        if store.run_folders() != before:
            raise RunStopped("A run came or went meanwhile, so nothing was written. Export again.")
        _check_place(store, path, is_folder)
    return Exported(len(chosen), len(tables), is_folder, left_out)


def _chosen_runs(db: duckdb.DuckDBPyConnection, store: Store, run_ids: Sequence[str]) -> set[str]:
    known = {run_id for (run_id,) in db.execute("select run_id from runs").fetchall()}
    if unknown := [run_id for run_id in run_ids if run_id not in known]:
        raise InputError(
            f"--runs: there is no run {', '.join(map(repr, unknown))} in {store.root}. "
            "`langgap runs list` shows the ids."
        )
    return set(run_ids) or known


def _tables(
    db: duckdb.DuckDBPyConnection, run_ids: Sequence[str]
) -> tuple[list[_Table], list[str]]:
    wanted = f" where run_id in ({', '.join(map(quoted, run_ids))})" if run_ids else ""
    tables, left_out = [], []
    for name, description, columns in db.execute(_VIEWS).fetchall():
        if run_ids and "run_id" not in columns:
            left_out.append(name)
        else:
            tables.append(_Table(name, description, columns, f"from {name}{wanted}"))
    return tables, left_out


def _keep_summary_views(db: duckdb.DuckDBPyConnection) -> None:
    """Compute each view that opens no run once, and not again for every view that reads it.

    A temporary table stands in for the view of its name, within other views too.
    """
    for view in read_views().values():
        if not tables_behind(view.query):
            db.execute(f"create temp table {view.name} as from {view.name}")


def _write_database(
    db: duckdb.DuckDBPyConnection, tables: list[_Table], path: Path, paths: LocalPaths
) -> None:
    db.execute(f"attach {quoted(str(path))} as draft ({_DATABASE})")
    db.execute("begin")
    for table in tables:
        name = f"draft.{table.name}"
        db.execute(f"create table {name} as {paths.cut_rows(db.sql(table.query)).sql_query()}")
        comments = [f"comment on table {name} is {quoted(table.description)}"]
        for column, meaning in table.columns.items():
            comments.append(f"comment on column {name}.{identifier(column)} is {quoted(meaning)}")
        db.execute(";".join(comments))
    names = json.dumps([table.name for table in tables])
    db.execute(f"create macro draft.{MARK}() as {quoted(names)}")
    db.execute("commit; checkpoint draft; detach draft")
    sync(path)


def _write_folder(
    db: duckdb.DuckDBPyConnection, tables: list[_Table], folder: Path, paths: LocalPaths
) -> None:
    folder.mkdir()
    for table in tables:
        path = folder / f"{table.name}.parquet"
        rows = paths.cut_rows(for_parquet(db, flattened(table.query, table.columns)))
        meanings = {name: table.columns.get(name) or ADDED[name] for name in rows.columns}
        about = json.dumps({"description": table.description, "columns": meanings})
        options = f"{_PARQUET}, kv_metadata {{{MARK}: {quoted(about)}}}"
        db.execute(f"copy ({rows.sql_query()}) to {quoted(str(path))} ({options})")
        sync(path)


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    """Yield a place beside `path`, and move what is written there to `path` if all ends well."""
    try:
        with TemporaryDirectory(prefix=".langgap-", dir=path.parent) as folder:
            draft, earlier = Path(folder, "draft"), Path(folder, "earlier")
            yield draft
            try:
                if path.is_dir():  # No rename replaces a folder that holds files.
                    path.rename(earlier)
                draft.replace(path)
            finally:
                if earlier.exists() and not path.exists():
                    earlier.rename(path)
    except (*WRITING_FAULTS, duckdb.OutOfMemoryException) as error:
        raise RunStopped(
            f"Cannot write {path}: {cause_of(error)}. Choose another place, or fewer runs with "
            "--runs."
        ) from None


def _check_place(store: Store, path: Path, is_folder: bool) -> None:
    if is_folder and not path.is_dir() and path.suffix.lower() not in ("", ".parquet"):
        raise InputError(
            f"{path}: end the name in .duckdb for one file, or in no suffix for a folder of "
            "Parquet files. For one view as CSV or Excel, use `langgap sql --out`."
        )
    if path.is_relative_to(store.root.resolve()):
        raise InputError(f"{path} is inside the store. Name a place outside {store.root}.")
    if "?" in str(path) and not is_folder:
        raise InputError(f"{path}: DuckDB cannot write to a path with a ? in it. Name another.")
    if path == Path.cwd():
        raise InputError(f"{path} is the current folder. Name a new one, such as results.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or name another place.")
    is_export = _is_folder_export if is_folder else _is_database_export
    if path.exists() and not is_export(path):
        raise InputError(
            f"{path} is not an earlier export, or has been added to, or is in use. It was left "
            "as it is. Name another place, or remove it yourself."
        )
    if (log := path.with_name(f"{path.name}.wal")).exists() and not is_folder:
        raise InputError(
            f"{log} holds changes that DuckDB would apply to the export. Close the program that "
            "made them, or name another file."
        )


def _is_database_export(path: Path) -> bool:
    listing = "select table_name from information_schema.tables where table_catalog = 'earlier'"
    try:
        with new_database() as db:
            # Without the type, DuckDB would load an extension to open a SQLite file.
            db.execute(f"attach {quoted(str(path))} as earlier (type duckdb, read_only)")
            [(names,)] = db.execute(f"select earlier.{MARK}()").fetchall()
            return {name for (name,) in db.execute(listing).fetchall()} <= set(json.loads(names))
    except duckdb.Error:
        return False


def _is_folder_export(folder: Path) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        paths = [path for path in folder.iterdir() if path.name != ".DS_Store"]
        return all(MARK.encode() in (pq.read_metadata(path).metadata or {}) for path in paths)
    except (OSError, pa.ArrowException):
        return False


def flattened(query: str, columns: Collection[str]) -> str:
    """Return a query with the same rows, and the columns of `ADDED` that it lacks at the end.

    Rows that belong to no condition and no call, such as those of `runs`, stay as they are.
    """
    missing = [name for name in ADDED if name not in columns]
    key = next((name for name in _SOURCES if name in columns and "run_id" in columns), None)
    if key and missing:
        return f"""
            select own.*, {", ".join(f"known.{name}" for name in missing)}
            from ({query}) as own
            left join ({_SOURCES[key]}) as known
                on known.run_id = own.run_id and known.key = own.{key}
        """
    if any(name.endswith("call_ids") for name in columns):
        return f"select *{''.join(f', null::varchar as {name}' for name in missing)} from ({query})"
    return query
