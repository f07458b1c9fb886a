"""The commands that read the results: `langgap sql`, `report` and `export`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import duckdb
from rich import box
from rich.table import Table
from rich.text import Text

from langgap.cli.terminal import console, printable, warn_of_damage
from langgap.core.errors import InputError, require
from langgap.core.files.output import check_writable
from langgap.core.settings import load_settings
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import connect
from langgap.core.warehouse.export import (
    as_text,
    check_export_path,
    export_query,
    stream,
    write_csv,
    write_json,
)
from langgap.core.warehouse.paths import LocalPaths

Format = Literal["table", "csv", "json"]

_TABLE_ROWS = 1000
_NARROWEST_COLUMN = 12

_FLAT = (
    "Each row of a condition or a call has model, language and translation (the route), null where "
    "its flow has no such thing. Other tables, such as runs, are as their views are."
)
_CONTENTS = (
    "It holds your passages, prompts and replies, and the names of your input files: "
    "share it as you would share those."
)


def sql(query: str, /, *, format: Format = "table", out: Path | None = None) -> None:
    """Query the stored results with SQL.

    For example, to list the views, and to save one as a spreadsheet:

        langgap sql "show tables"
        langgap sql "from qa_results" --out results.xlsx

    Args:
        query: DuckDB SQL, in quotes.
        format: How to print the rows.
        out: Write them to this file instead: .csv, .xlsx, .parquet, .json or .jsonl.
    """
    store = configured_store()
    if out:
        check_export_path(out)
        if out.resolve().is_relative_to(store.runs_dir):
            raise InputError(
                f"{out} is among the stored runs. Name a file outside {store.runs_dir}."
            )
    with _querying(store) as db:
        if not out:
            columns, rows = stream(db, query)
            if columns:
                print_rows(columns, rows, format)
        elif db.extract_statements(query):
            export_query(out, db, query, LocalPaths.of(store))
        else:
            raise InputError("--out needs a query.")


def report(*, out: Path | None = None, run: str | None = None) -> None:
    """Write the findings as one HTML file that works offline.

    Every run does this too. For example, to write a copy to send on:

        langgap report --out report.html

    Args:
        out: The file to write. By default, report.html beside the warehouse.
        run: Show the results as they stood after the run with this id. The default file is
            then report-RUN.html.
    """
    from langgap.core.report.build import write_report

    store = configured_store()
    store.require()
    stem = "report" if run is None else f"report-{Path(run).name}"
    out = out or store.report_path.with_stem(stem)
    check_writable(out)
    write_report(store, out, run=run)
    warn_of_damage(store)
    console().print(f"The report is in {out}", soft_wrap=True)


def export(path: Path, /, *, runs: str | None = None) -> None:
    """Copy the results into files that open on any machine.

    For example:

        langgap export results.duckdb

    Args:
        path: NAME.duckdb for one file, or a folder's name for a Parquet file per view. Nothing
            but an earlier export is ever replaced.
        runs: Keep only these runs' rows. Ids as in `langgap runs list`, joined by commas.
    """
    from langgap.core.report.figures import counted
    from langgap.core.warehouse.portable import export_results

    run_ids = (runs or "").replace(",", " ").split()
    require(runs is None or bool(run_ids), "runs", "ids as in `langgap runs list`")
    store = configured_store()
    done = export_results(store, path, run_ids)
    warn_of_damage(store)
    what = counted(done.n_tables, "Parquet file" if done.is_folder else "table")
    lines = [f"Exported {counted(done.n_runs, 'run')} to {path}, as {what}."]
    if done.is_folder:
        lines.append(_FLAT)
    if run_ids:
        lines.append(
            "Tables of each condition's latest run, such as qa_accuracy, lack what a later run has "
            f"replaced. Left out, as their rows name no run: {', '.join(done.left_out)}."
        )
    console().print(printable("\n".join([*lines, _CONTENTS])), soft_wrap=True)


def configured_store() -> Store:
    return Store(load_settings().processed_dir)


def print_rows(columns: Sequence[str], rows: Iterator[Sequence[Any]], format: Format) -> None:
    if format == "table":
        _write_table(columns, rows)
    elif format == "json":
        write_json(columns, rows, sys.stdout)
    elif sys.stdout.isatty():
        shown = ([printable(v) if isinstance(v, str) else v for v in row] for row in rows)
        write_csv([*map(printable, columns)], shown, sys.stdout)
    else:
        write_csv(columns, rows, sys.stdout)


@contextmanager
def _querying(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with connect(store) as db:
            yield db
    except duckdb.Error as error:
        raise InputError(f"{error}\n`langgap sql 'show tables'` lists the views.") from None
    warn_of_damage(store)


def _write_table(columns: Sequence[str], rows: Iterator[Sequence[Any]]) -> None:
    out, columns = console(), [*map(printable, columns)]
    shown = [[_cell(value) for value in row] for row in islice(rows, _TABLE_ROWS)]
    is_too_wide = len(columns) * _NARROWEST_COLUMN > out.width
    table = Table(box=box.ROUNDED, border_style="dim", show_header=not is_too_wide)
    for name in ("", "") if is_too_wide else columns:
        table.add_column(Text(name), overflow="fold", no_wrap=name == "run_id")
    for row in shown:
        if is_too_wide:
            for name, cell in zip(columns, row, strict=True):
                table.add_row(Text(name, "bold"), cell)
            table.add_section()
        else:
            table.add_row(*row)
    out.print(table)
    if next(rows, None) is not None:
        out.print(f"These are the first {_TABLE_ROWS:,} rows. --format csv prints all.")


def _cell(value: Any) -> Text:
    if value is None:
        return Text("NULL", "dim")
    if isinstance(value, float):
        return Text(
            f"{value:.4f}" if abs(value) >= 0.001 or value == 0 else f"{value:.3g}", justify="right"
        )
    return Text(printable(as_text(value)))
