"""Write rows so that text stays text."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import date, time
from decimal import Decimal
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, TextIO

import duckdb

from langgap.core.errors import InputError, RunStopped
from langgap.core.files.output import check_writable, guarded, replacing
from langgap.core.warehouse.engine import for_parquet
from langgap.core.warehouse.paths import LocalPaths

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_UNESCAPED_CONTROL = re.compile(r"[\x7f-\x9f]")  # JSON allows these, but a terminal obeys them.
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_XLSX_ROWS, _XLSX_CELL, _XLSX_DIGITS = 1_048_575, 32_767, 15

Rows = Iterable[Sequence[Any]]
Notes = Mapping[str, str]


def check_export_path(path: Path) -> None:
    """Refuse a file that could not be written, before any work is spent on it."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: end the file's name in one of {', '.join(_WRITERS)}.")
    check_writable(path)


def export(path: Path, columns: Sequence[str], rows: Rows, notes: Notes | None = None) -> None:
    """Write a file whole or not at all, in the format of its suffix.

    With `notes` on some columns, a workbook is laid out to be read and filled in.
    """
    check_export_path(path)
    writers = _WRITERS | {".xlsx": partial(_write_xlsx, notes=notes)}
    with replacing(path) as draft:
        writers[path.suffix.lower()](columns, rows, draft)


def stream(db: duckdb.DuckDBPyConnection, query: str) -> tuple[list[str], Iterator[Sequence[Any]]]:
    """Return a query's columns, and its rows as they come. A relation would hold them all."""
    db.execute(query)
    columns: list[str] = []
    for name, *_ in db.description or []:
        # Of two columns with one name, JSON would keep only the second.
        choices = chain([name], (f"{name}_{number}" for number in count(1)))
        columns.append(next(choice for choice in choices if choice not in columns))
    return columns, iter(db.fetchone, None)


def export_query(path: Path, db: duckdb.DuckDBPyConnection, query: str, paths: LocalPaths) -> None:
    """Stream a query's rows to a file. In Parquet they keep their types."""
    if path.suffix.lower() != ".parquet":
        columns, found = stream(db, query)
        export(path, columns, map(paths.cut, found))
        return
    rows = paths.cut_rows(for_parquet(db, query))
    with replacing(path.absolute()) as draft:
        try:
            rows.write_parquet(str(draft), compression="zstd")
        except duckdb.IOException as error:
            raise RunStopped(f"Cannot write {path}: {str(error).splitlines()[0]}") from None


def write_csv(columns: Sequence[str], rows: Rows, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(guarded, columns))
    writer.writerows(
        [guarded(v) if isinstance(v, str) else as_text(v) for v in row] for row in rows
    )


def write_json(columns: Sequence[str], rows: Rows, out: TextIO) -> None:
    out.write("[")
    for number, row in enumerate(rows):
        out.write(",\n" if number else "\n")
        out.write(_json(dict(zip(columns, row, strict=True))))
    out.write("\n]\n")


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return _json(value) if isinstance(value, bool | list | dict) else str(value)


def _write_json_lines(columns: Sequence[str], rows: Rows, out: TextIO) -> None:
    out.writelines(_json(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def _as_file(
    write: Callable[..., None], encoding: str, columns: Sequence[str], rows: Rows, path: Path
) -> None:
    with path.open("w", encoding=encoding, newline="") as out:
        write(columns, rows, out)


def _write_parquet(columns: Sequence[str], rows: Rows, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    pq.write_table(pa.table([pa.array(column) for column in values], list(columns)), path)


def _write_xlsx(columns: Sequence[str], rows: Rows, path: Path, notes: Notes | None = None) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.comments import Comment
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    if notes:
        rows = list(rows)
        for at, column in enumerate(zip(columns, *rows, strict=True), 1):
            width = max(len(as_text(each)) for each in column) + 4
            sheet.column_dimensions[get_column_letter(at)].width = min(60, width)

    def cell(value: Any) -> Any:
        is_long = isinstance(value, int | Decimal) and abs(value) >= 10**_XLSX_DIGITS
        if (value is None or isinstance(value, bool | int | float | Decimal)) and not is_long:
            return _plain(value)
        text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", as_text(value))
        written = WriteOnlyCell(sheet, text[: _XLSX_CELL - 1] + "…" * (len(text) >= _XLSX_CELL))
        written.data_type, written.number_format = "s", "@"  # Never a formula, even once edited.
        if notes:
            is_turned = len(_RIGHT_TO_LEFT.findall(text)) > len(text) / 4
            side, order = ("right", 2) if is_turned else ("left", 0)
            written.alignment = Alignment(side, "top", wrap_text=True, readingOrder=order)
        return written

    # After a fault, openpyxl prints tracebacks for any sheet or archive that is still open.
    with closing(sheet):
        header = [cell(name) for name in columns]
        for each in header:
            if notes and each.value in notes:
                each.comment = Comment(notes[each.value], "langgap", height=200, width=400)
        sheet.append(header)
        for number, row in enumerate(rows):
            if number == _XLSX_ROWS:
                raise InputError(
                    f"A sheet holds {_XLSX_ROWS:,} rows. Write CSV or Parquet instead."
                )
            sheet.append([cell(value) for value in row])
    archive = io.BytesIO()
    book.save(archive)
    path.write_bytes(archive.getbuffer())


def _json(value: Any) -> str:
    text = json.dumps(_plain(value), ensure_ascii=False, default=str)
    return _UNESCAPED_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _plain(value: Any) -> Any:
    match value:
        case dict():
            return {str(key): _plain(inner) for key, inner in value.items()}
        case list() | tuple():
            return [_plain(inner) for inner in value]
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
    return value


_WRITERS: dict[str, Callable[[Sequence[str], Rows, Path], None]] = {
    ".csv": partial(_as_file, write_csv, "utf-8-sig"),  # Excel needs the mark to read UTF-8.
    ".json": partial(_as_file, write_json, "utf-8"),
    ".jsonl": partial(_as_file, _write_json_lines, "utf-8"),
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
