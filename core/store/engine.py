"""Open DuckDB, and write SQL for it."""

import glob
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

Columns = Mapping[str, str]  # DuckDB's types, by name.


@contextmanager
def new_database() -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as db:
            db.execute("set enable_progress_bar = false")
            try:
                yield db
            finally:
                db.interrupt()  # After Ctrl-C a thread may go on, and closing would wait for it.
    except RuntimeError as error:
        # DuckDB disguises Ctrl-C as a fault, which a task would retry.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def pattern(path: Path, *wildcards: str) -> str:
    """Return a path as DuckDB's readers take it, which is always as a glob."""
    return quoted(str(Path(glob.escape(str(path)), *wildcards)))


def read_parquet(files: str) -> str:
    """A file from an earlier release may lack a column."""
    return f"read_parquet({files}, union_by_name = true, hive_partitioning = false)"


def read_json_lines(path: Path, columns: Columns) -> str:
    types = ", ".join(f"{quoted(name)}: {quoted(kind)}" for name, kind in columns.items())
    options = "format = 'newline_delimited', hive_partitioning = false"
    return f"read_json({pattern(path)}, columns = {{{types}}}, {options})"
