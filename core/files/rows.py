"""The rows and columns of a user's table. Cells read as text, and errors name their place."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from langgap.core.errors import InputError

MAX_CELL_CHARS = 5_000_000

_INVISIBLE = "\ufeff\u200b"

T = TypeVar("T")
U = TypeVar("U")

# Tells the user which rows are left out. None where bad rows refuse the file.
Skip = Callable[[str], None] | None

_N_SHOWN = 10

HEADER_SEARCH_ROWS = 50

Cells = Sequence[object]


@dataclass(frozen=True, slots=True)
class BadCell:
    """A cell with no value to read. It is an error only if its column is used."""

    problem: str


@dataclass(frozen=True, slots=True)
class Row:
    """One record of a file. An absent cell reads as an empty one."""

    path: Path
    place: str  # Such as "row 7" or "line 3".
    cells: Mapping[str, object]  # As the format holds them; read them with `text` or `texts`.
    fault: str | None = None  # The message, if it could not be split into cells.

    def text(self, column: str) -> str:
        """Return a cell as text, without the spaces around it."""
        return self.as_text(column, self.cells.get(column))

    def filled(self, column: str) -> str:
        """Return the text of a cell that may not be empty."""
        if text := self.text(column):
            return text
        raise self.error(column, "the cell is empty. Fill it in, or delete the row.")

    def texts(self, column: str) -> list[str]:
        """Return the texts in a cell that holds a list or one value, leaving out empty ones."""
        return list(filter(None, self.entries(column)))

    def entries(self, column: str) -> list[str]:
        """As `texts`, but with the empty ones in their places."""
        value = _unwrap(self.cells.get(column))
        values = value if isinstance(value, list) else [value]
        return [self.as_text(column, _unwrap(each)) for each in values]

    def error(self, column: str, problem: str) -> InputError:
        """Return the error for a fault in one of this row's cells."""
        return InputError(f"{self.path}, {self.place}, column '{column}': {problem}")

    def as_text(self, column: str, value: object) -> str:
        """Return a cell's value, or a part of it, as text."""
        if isinstance(value, str):
            text = value
        elif isinstance(value, BadCell):
            raise self.error(column, value.problem)
        elif isinstance(value, list | dict | bytes):
            raise self.error(column, "the cell holds a list, an object or bytes. Give one text.")
        else:
            text = spell(value)
        if len(text) > MAX_CELL_CHARS:
            raise self.error(
                column, f"the cell has more than {MAX_CELL_CHARS:,} characters. Shorten it."
            )
        try:
            text.encode()
        except UnicodeEncodeError:
            problem = "the text holds half of a \\u escape pair, or a byte that is not UTF-8"
            raise self.error(column, f"{problem}. Correct it.") from None
        return text.strip().strip(_INVISIBLE).strip().replace("\r\n", "\n")


def spell(value: object) -> str:
    """Return a typed value as a person would write it: 1999.0 gives `1999`."""
    match value:
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case float() if math.isnan(value):  # Data frames mark a missing value this way.
            return ""
        case float():
            # Digits past the fifteenth are rounding noise, as in 0.1 + 0.2.
            exact = value.is_integer() and abs(value) <= 2**53
            return str(int(value)) if exact else f"{Decimal(f'{value:.15g}'):f}"
        case dt.datetime() if value.time() == dt.time():
            return value.date().isoformat()
        case dt.time() if not value.second:
            return value.isoformat("minutes")
    return str(value)


def is_blank(value: object) -> bool:
    """Return whether a cell holds nothing."""
    return value is None or (isinstance(value, str) and not value.strip())


def _unwrap(value: object) -> object:
    # SQuAD writes answers as [{"text": ...}], and Hugging Face as {"text": [...]}.
    return value.get("text", value) if isinstance(value, dict) else value


@dataclass
class BadRows:
    """Collects the faults of a file's rows, to refuse the file or leave those rows out."""

    path: Path | None  # None for the rows of several files, whose faults then name their own.
    faults: list[str] = field(default_factory=list)  # Without the path, so that they can be cached.

    def add(self, message: str) -> None:
        self.faults.append(message.removeprefix(f"{self.path}, "))

    def sift(self, rows: Iterable[T], read: Callable[[T], U]) -> list[U]:
        """Return what is read from each row that raises no `InputError`."""
        found = []
        for row in rows:
            try:
                found.append(read(row))
            except InputError as error:
                self.add(str(error))
        return found

    def settle(self, n_good: int, skip: Skip) -> None:
        """Refuse the file, or say which rows are left out."""
        if not self.faults:
            return
        shown = [f"{self.path}, {each}" if self.path else each for each in self.faults[:_N_SHOWN]]
        n_bad, first = len(self.faults), shown[0]
        count = f"{n_bad:,} of {n_bad + n_good:,} rows"
        if n_bad > n_good:  # The fault is then in the file's layout, and the rest is no sample.
            raise InputError(f"{first} {count} cannot be used." if n_bad > 1 else first)
        if not skip:
            raise InputError(
                f"{first} To go on without the {count} that cannot be used, add --skip-bad-rows."
            )
        left_out = f"{count} cannot be used, and will be left out."
        for message in (f"{self.path}: {left_out}" if self.path else left_out, *shown):
            skip(message)


@dataclass(frozen=True, slots=True)
class Columns:
    """The columns wanted from a table."""

    required: tuple[tuple[str, ...], ...]  # Any one name of each group will do.
    optional: tuple[str, ...]

    def n_found(self, header: Iterable[object]) -> int:
        """Count the required columns in a would-be header."""
        return len(self.required) - len(self._missing(header))

    def is_header(self, cells: Iterable[object]) -> bool:
        """Return whether a row names every required column."""
        return not self._missing(cells)

    def positions(self, header: Cells, where: str) -> dict[str, int]:
        """Return where each wanted column is, refusing a missing or a repeated one."""
        if missing := self._missing(header):
            needed = ", no ".join(" or ".join(map(repr, group)) for group in missing)
            found = ", ".join(repr(str(cell)[:30]) for cell in header[:20] if not is_blank(cell))
            raise InputError(
                f"{where}: there is no column {needed} (found: {found or 'nothing'}). "
                "Add or rename columns."
            )
        wanted = {name for group in self.required for name in group}.union(self.optional)
        positions: dict[str, int] = {}
        for position, name in enumerate(map(column_name, header)):
            if name in wanted and positions.setdefault(name, position) != position:
                raise InputError(f"{where}: column '{name}' appears twice. Rename one.")
        return positions

    def _missing(self, header: Iterable[object]) -> list[tuple[str, ...]]:
        names = {column_name(cell) for cell in header}
        return [group for group in self.required if names.isdisjoint(group)]


def column_name(cell: object) -> str:
    """Return a header cell's plain name: `Is impossible ` gives `is_impossible`."""
    if not isinstance(cell, str):
        return ""
    return re.sub(r"[\s\ufeff\u200b-\u200f_-]+", "_", cell[:200].casefold()).strip("_:*")


def rows_under(
    path: Path, header: Cells, positions: dict[str, int], body: Iterable[tuple[str, Cells | str]]
) -> Iterator[Row]:
    """Yield the wanted cells of each placed row, past empty rows and repeats of the header.

    A row that could not be split is given as the message that says why.
    """
    for place, values in body:
        if isinstance(values, str):
            yield Row(path, place, {}, values)
            continue
        cells = {name: values[at] if at < len(values) else None for name, at in positions.items()}
        repeats_header = len(cells) > 1 and all(
            cells[name] == header[at] for name, at in positions.items()
        )
        if not repeats_header and not all(map(is_blank, cells.values())):
            yield Row(path, place, cells)
