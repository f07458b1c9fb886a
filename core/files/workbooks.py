"""Read Excel workbooks, giving each cell the value that its author sees."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from langgap.core.errors import InputError
from langgap.core.files.rows import (
    HEADER_SEARCH_ROWS,
    BadCell,
    Cells,
    Columns,
    Row,
    is_blank,
    rows_under,
    spell,
)
from langgap.core.files.text import check_size, open_archive

_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS = 2**20, 2**14  # Excel's own limits.
_MERGE = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")
_HIDDEN_COLUMNS = re.compile(
    rb"""<(?:\w+:)?col(?=[^<>]*\shidden=["'][1t])(?=[^<>]*\smin=.(\d+))(?=[^<>]*\smax=.(\d+))"""
)
_LITERAL = r'(?:"[^"]*"|\\.|[_*].|\[[^\]]*\]|[^0#?"\\_*\[/@])*'
_PLAIN_NUMBER = re.compile(rf"({_LITERAL}?)(?=\.?[#0])([#0,]*[#0])?(?:\.([#0]+))?({_LITERAL})")
_UNQUOTED = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
_SECTION_END, _GENERAL = re.compile(f";{_UNQUOTED}"), re.compile(f"(?i)general{_UNQUOTED}")
_CONDITION = re.compile(r"\[([<=>]+)(-?\d+(?:\.\d+)?)\]")
_MARKUP = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')

_MOST_CELLS = 5_000_000  # Of a workbook that is read whole, with the empty ones between.

_Merges = dict[tuple[int, int], Any]  # openpyxl's ranges, by their first row and column index.
Sheets = dict[str, list[tuple[int, Cells]]]  # By title: each row that is not empty, numbered.


def read_workbook(path: Path, columns: Columns) -> list[Row]:
    """Return the rows of the one visible sheet that has the required columns."""
    with _opened(path) as (reader, formulas):
        return _read_table(path, columns, reader, formulas)


def read_every_sheet(path: Path, limit: int) -> tuple[Sheets, list[str]]:
    """Return the visible sheets, and names for what else the workbook holds."""
    sheets: Sheets = {}
    unread, n_cells, n_chars = [], 0, 0
    with _opened(path, limit) as (reader, formulas):
        for sheet in reader.wb.worksheets:
            if sheet.sheet_state != "visible":
                unread.append("its hidden sheets")
                continue
            sheet.reset_dimensions()
            rows = sheets[sheet.title] = []
            source = _source(reader, sheet.title)
            merges, hidden = _merges(source), _hidden_columns(source)
            for number, cells in _spread(_grid(sheet, formulas[sheet.title], merges), merges):
                n_cells += len(cells) or 1
                n_chars += sum(len(cell) for cell in cells if isinstance(cell, str))
                check_size(path, n_chars, limit)
                if n_cells > _MOST_CELLS:
                    raise InputError(
                        f"{path} spans more than the limit of {_MOST_CELLS:,} cells. Split it."
                    )
                if any(at in hidden and not is_blank(cell) for at, cell in enumerate(cells)):
                    unread.append("its hidden columns")
                shown = [cell for at, cell in enumerate(cells) if at not in hidden]
                if not all(map(is_blank, shown)):
                    rows.append((number, shown))
        for name in reader.archive.namelist():
            if name.startswith("xl/charts/"):
                unread.append("a chart")
            elif name.startswith("xl/drawings/") and b"<a:t>" in reader.archive.read(name):
                unread.append("a text box")
    return sheets, unread


@contextmanager
def _opened(path: Path, limit: int | None = None) -> Iterator[tuple[Any, Any]]:
    import openpyxl
    from openpyxl.reader.excel import ExcelReader

    with open_archive(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
        try:
            with zipfile.ZipFile(file) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()))
                parts = (each for each in archive.infolist() if "/media/" not in each.filename)
                check_size(path, sum(part.file_size for part in parts), limit)
            # One view has the formulas' results; only the other tells that a cell is a formula.
            reader = ExcelReader(file, read_only=True, data_only=True)
            reader.read()
            yield reader, openpyxl.load_workbook(file, read_only=True)
        except InputError:
            raise
        except Exception as error:  # openpyxl has no error class of its own for a damaged file.
            raise InputError(
                f"{path} is damaged, or is not an Excel workbook ({error}). "
                "Save it as .xlsx or CSV."
            ) from error


def _read_table(path: Path, columns: Columns, reader: Any, formulas: Any) -> list[Row]:
    results = reader.wb
    title, number, header = _find_header(path, columns, results)
    sheet = f"sheet '{title}', " if len(results.sheetnames) > 1 else ""
    positions = columns.positions(header, f"{path}, {sheet}row {number}")
    width = max(positions.values()) + 1
    merges = _merges(_source(reader, title))
    grid = _grid(results[title], formulas[title], merges, number + 1, width)
    body = ((f"{sheet}row {row}", cells) for row, cells in grid)
    return list(rows_under(path, header, positions, body))


def _find_header(path: Path, columns: Columns, workbook: Any) -> tuple[str, int, Cells]:
    """Return the sheet, row number and cells of the row most like a header."""
    candidates = []
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs record a wrong size.
            rows = islice(sheet.iter_rows(values_only=True), HEADER_SEARCH_ROWS)
            candidates += [(sheet.title, n, row) for n, row in enumerate(rows, 1) if any(row)]
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header and at least one row.")
    titles = dict.fromkeys(title for title, _, row in candidates if columns.is_header(row))
    if len(titles) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, titles))} each hold a table. "
            "Put all rows on one sheet, or hide the others."
        )
    return max(candidates, key=lambda candidate: columns.n_found(candidate[2]))


def _grid(
    results: Any, formulas: Any, merges: _Merges, first_row: int = 1, width: int | None = None
) -> Iterator[tuple[int, Cells]]:
    """Yield numbered rows, in which a cell merged downwards fills every row that it covers."""
    formulas.reset_dimensions()
    covering: dict[int, tuple[int, object]] = {}  # By column: the last row, and the value.
    views = (sheet.iter_rows(min_row=first_row, max_col=width) for sheet in (results, formulas))
    pairs = islice(zip(*views, strict=True), _MAX_SHEET_ROWS)
    for number, (shown, written) in enumerate(pairs, first_row):
        cells = list(map(_value, shown, written))
        for at, cell in enumerate(cells):
            if (number, at) in merges:
                covering[at] = merges[number, at].max_row, cell
            elif at in covering and number <= covering[at][0] and is_blank(cell):
                cells[at] = covering[at][1]
        yield number, cells


def _spread(grid: Iterator[tuple[int, Cells]], merges: _Merges) -> Iterator[tuple[int, Cells]]:
    """Repeat a cell that is merged sideways under each further column that is named above it.

    One that is alone in its row is a title, and stays as it is.
    """
    named: set[int] = set()
    width = 0  # Of the widest row so far.
    spans: dict[int, Any] = {}  # By first column.
    for number, own in grid:
        cells, filled = [*own], [at for at, cell in enumerate(own) if not is_blank(cell)]
        spans |= {at: merges[number, at] for at in filled if (number, at) in merges}
        if filled[1:]:
            for at, following in pairwise([*filled, width]):
                if at in spans and number <= spans[at].max_row:
                    end = min(spans[at].max_col, following)
                    cells += [None] * (end - len(cells))
                    for column in named.intersection(range(at, end)):
                        cells[column] = cells[at]
            named.update(filled)
            width = max(width, len(own))
        yield number, cells


def _source(reader: Any, title: str) -> bytes:
    """Return a sheet's XML, for its merges and hidden columns.

    openpyxl reports those only when it loads a whole workbook, which has no bound on memory.
    """
    part = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title)
    return bytes(reader.archive.read(part))


def _merges(source: bytes) -> _Merges:
    from openpyxl.worksheet.cell_range import CellRange

    ranges = [CellRange(found.decode()) for found in _MERGE.findall(source)]
    return {(each.min_row, each.min_col - 1): each for each in ranges}


def _hidden_columns(source: bytes) -> set[int]:
    hidden: set[int] = set()
    end = 0  # A damaged file's ranges may overlap.
    for first, last in sorted((int(a), int(b)) for a, b in _HIDDEN_COLUMNS.findall(source)):
        hidden.update(range(max(first - 1, end), min(last, _MAX_SHEET_COLUMNS)))
        end = max(end, last)
    return hidden


def _value(shown: Any, written: Any) -> object:
    value = shown.value
    if shown.data_type == "e":
        return BadCell(f"the cell shows the error {value}. Correct it.")
    if value is None and written.data_type == "f" and shown.data_type != "str":
        return BadCell("the formula has no stored result. Open the workbook and save it again.")
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if type(value) in (int, float):
        return _formatted(*_section(value, shown.number_format))
    return value


def _section(number: float, number_format: str) -> tuple[float, str]:
    """Return a number, and the part of its format that applies, as in `[=1]0" day";0" days"`.

    That for negatives or zero counts only with words of its own: red or a dash is no text.
    """
    sections = _SECTION_END.split(_GENERAL.sub("#", number_format))
    if _CONDITION.search(number_format):
        for each in sections:
            rule = _CONDITION.search(each)
            if not rule or "<=>"[(number >= float(rule[2])) + (number > float(rule[2]))] in rule[1]:
                return number, each
        return number, "#"
    own = "".join(sections[1:2] if number < 0 else sections[2:3] if number == 0 else [])
    return (number, sections[0]) if _words(own) in ("", _words(sections[0])) else (abs(number), own)


def _formatted(number: float, section: str) -> str:
    """Apply a format's zeros, per cent sign and unit, but not the locale's digit grouping."""
    if re.fullmatch(_LITERAL, section) and _words(section):
        return _shown(section)
    percent = "%" * ("%" in _MARKUP.sub("", section))
    size = spell(abs(number) * (100 if percent else 1))
    found = _PLAIN_NUMBER.fullmatch(section)
    if not found or found[4].startswith(","):  # A comma there divides by a thousand.
        return f"{'-' * (number < 0)}{size}{percent}"
    before, digits, decimals, after = found.groups("")
    if not (digits + decimals).endswith("#"):  # With that, it keeps all of its decimals.
        with localcontext(rounding=ROUND_HALF_UP):
            whole, point, fraction = f"{Decimal(size):.{len(decimals)}f}".partition(".")
        size = whole.zfill(digits.count("0")) + point + fraction
    return f"{'-' * (number < 0)}{_shown(before)}{size}{_shown(after)}"


def _shown(literal: str) -> str:
    return _MARKUP.sub(r"\1\2\3", literal)


def _words(section: str) -> str:
    """Return the letters that a format has in quotes."""
    return "".join(filter(str.isalpha, "".join(section.split('"')[1::2])))
