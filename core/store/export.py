"""Write rows so that text stays text."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any, TextIO

# A spreadsheet runs a cell that opens with one of these, unless the cell is a plain number.
_FORMULA = re.compile(r"(?![+-]\d+([.,]\d+)?$)\s*[=+\-@]|[\t\r]")

Rows = Iterable[Sequence[Any]]


def write_csv(columns: Sequence[str], rows: Rows, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(v) if isinstance(v, str) else as_text(v) for v in row] for row in rows)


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


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, default=str)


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
