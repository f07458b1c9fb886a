"""`langgap sql`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from rich import box
from rich.table import Table
from rich.text import Text

from langgap.cli.terminal import console, printable
from langgap.core.errors import InputError
from langgap.core.store.export import as_text, write_csv, write_json
from langgap.core.store.layout import Store

Format = Literal["table", "csv", "json"]

_TABLE_ROWS = 1000
_NARROWEST_COLUMN = 12


def print_query(query: str, format: Format) -> None:
    import duckdb

    from langgap.core.settings import load_settings
    from langgap.core.store.warehouse import connect

    writers: dict[Format, Callable[..., None]] = {
        "table": _write_table,
        "csv": write_csv,
        "json": write_json,
    }
    try:
        with connect(Store(load_settings().processed_dir)) as db:
            if db.execute(query) and db.description:
                columns = [column[0] for column in db.description]
                writers[format](columns, iter(db.fetchone, None), sys.stdout)
    except duckdb.Error as error:
        raise InputError(f"{error}\n`langgap sql 'show tables'` lists the views.") from None


def _write_table(columns: Sequence[str], rows: Iterator[Sequence[Any]], _: object) -> None:
    out = console()
    shown = [[_cell(value) for value in row] for row in islice(rows, _TABLE_ROWS)]
    is_too_wide = len(columns) * _NARROWEST_COLUMN > out.width
    table = Table(box=box.ROUNDED, border_style="dim", show_header=not is_too_wide)
    for name in ("", "") if is_too_wide else columns:
        table.add_column(Text(name), overflow="fold")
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
