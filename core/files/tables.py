"""The one reader of users' tables: CSV, TSV, XLSX, JSON, JSON Lines and Parquet."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from langgap.core.errors import InputError
from langgap.core.files.json_files import JSON_SUFFIXES, read_json_rows
from langgap.core.files.output import unguarded
from langgap.core.files.rows import HEADER_SEARCH_ROWS, BadRows, Columns, Row, is_blank, rows_under
from langgap.core.files.text import (
    MAX_FILE_BYTES,
    MAX_ROWS,
    check_row_count,
    check_size,
    open_file,
    read_text,
)
from langgap.core.files.workbooks import Sheets, read_every_sheet, read_workbook

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed",
}

_QUOTING = 'Put double quotes around such a cell, and write each " inside it as "".'
_HEAD_CHARS = 200_000

_BATCH_ROWS = 256
_VALUE_BYTES = 16  # The least that a value takes once it is read.


def read_table(
    path: Path,
    *,
    required: Sequence[str | tuple[str, ...]],
    optional: Sequence[str] = (),
    bad: BadRows | None = None,
) -> list[Row]:
    """Return a table's rows, of which there is at least one, with only the named columns.

    Names are given in lower case with underscores. A tuple in `required` asks for any one of
    its names. A row that cannot be split into cells goes to `bad`, or else refuses the file.
    """
    groups = tuple((group,) if isinstance(group, str) else group for group in required)
    rows, n_chars = [], 0
    for row in _reader(path)(path, Columns(groups, tuple(optional))):
        if not row.fault:
            rows.append(row)
        elif bad:
            bad.add(row.fault)
        else:
            raise InputError(row.fault)
        check_row_count(path, len(rows))
        # A workbook stores a text once, however many cells show it.
        n_chars += sum(len(cell) for cell in row.cells.values() if isinstance(cell, str))
        check_size(path, n_chars)
    if bad and not rows:
        bad.settle(0, None)
    if not rows:
        raise InputError(f"{path} has no rows. Add at least one.")
    return rows


def read_sheets(path: Path, limit: int) -> tuple[Sheets, list[str]]:
    """Return every row of a workbook or a CSV file, and names for what else it shows.

    `limit` is in bytes, once the file is unpacked.
    """
    if _reader(path) is read_workbook:
        return read_every_sheet(path, limit)
    check_size(path, path.stat().st_size, limit)
    text = read_text(path)
    delimiters, n_skipped = _delimiters(path, text), text[:4].lower() == "sep="

    def evenness(delimiter: str) -> int:
        """Count the first rows that it splits into the commonest number of cells."""
        rows = csv.reader(
            io.StringIO(text[:_HEAD_CHARS]), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            widths.update(len(row) for row in islice(rows, HEADER_SEARCH_ROWS) if row[1:])
        return max(widths.values(), default=0)

    csv.field_size_limit(MAX_FILE_BYTES)
    lines = islice(io.StringIO(text), n_skipped, None)
    rows = list(islice(_split(path, lines, max(delimiters, key=evenness), 0), MAX_ROWS + 1))
    check_row_count(path, len(rows))
    return {"": [*rows]}, []


def _reader(path: Path) -> Callable[[Path, Columns], Iterable[Row]]:
    with open_file(path) as file:
        opening = file.read(4)
    for signature, kind in _OTHER_FORMATS.items():
        if opening.startswith(signature):
            raise InputError(f"{path} is {kind}. Save the table as a plain .xlsx or CSV file.")
    if opening == b"PK\x03\x04":
        return read_workbook
    if opening == b"PAR1":
        return _read_parquet
    return read_json_rows if path.suffix.lower() in JSON_SUFFIXES else _read_delimited


def _read_delimited(path: Path, columns: Columns) -> Iterator[Row]:
    """Yield the rows under the header, whatever the delimiter."""
    text = read_text(path)
    # The module's own limit of 128 kB is below a long passage. Rows apply ours, by place.
    csv.field_size_limit(MAX_FILE_BYTES)
    delimiter, number, n_lines, header = _find_header(path, text[:_HEAD_CHARS], columns)
    positions = columns.positions(header, f"{path}, row {number}")
    lines = islice(io.StringIO(text), n_lines, None)
    body = _check_widths(path, header, _split(path, lines, delimiter, number))
    return rows_under(path, header, positions, body)


def _delimiters(path: Path, head: str) -> str:
    """Return those that a file may have, the likeliest first."""
    if head[:4].lower() == "sep=" and head[4:5] not in ("", "\n", '"', " "):
        return head[4]
    return "\t,;|" if path.suffix.lower() in (".tsv", ".tab") else ",;\t|"


def _find_header(path: Path, head: str, columns: Columns) -> tuple[str, int, int, list[str]]:
    """Return the delimiter, row number, last line and cells of the row most like a header."""
    candidates = []
    for delimiter in _delimiters(path, head):
        reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for number, cells in enumerate(islice(reader, HEADER_SEARCH_ROWS), 1):
                if any(cells):
                    candidates.append((delimiter, number, reader.line_num, cells))
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header and at least one row.")
    # With no required column anywhere, the message shows the first row that splits at all.
    return max(candidates, key=lambda c: (columns.n_found(c[3]), len(c[3]) > 1, -c[1]))


def _split(
    path: Path, lines: Iterator[str], delimiter: str, number: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, numbered as a spreadsheet would show it."""
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            if any(map(str.strip, cells)):
                yield number, list(map(unguarded, cells))
    except csv.Error:
        raise InputError(
            f"{path}, row {number + 1}: a cell opens with a quote but does not end with one. "
            f"{_QUOTING}"
        ) from None


def _check_widths(
    path: Path, header: list[str], body: Iterator[tuple[int, list[str]]]
) -> Iterator[tuple[str, list[str] | str]]:
    """Put a message in place of each row whose cells may have slipped into the wrong columns."""
    n_named = max(at for at, name in enumerate(header, 1) if name.strip())
    # Some programs end each row with a delimiter. One row alone that does has a cell too many.
    first: tuple[str, int] | None = None
    for number, cells in body:
        place = f"row {number}"
        if len(cells) < n_named or any(map(str.strip, cells[len(header) :])):
            yield place, _ragged(path, place, len(cells), header)
            continue
        first = first or (place, len(cells))
        if len(cells) < first[1] > len(header):
            raise InputError(_ragged(path, *first, header))
        is_wider = len(cells) > max(first[1], len(header))
        yield place, _ragged(path, place, len(cells), header) if is_wider else cells


def _ragged(path: Path, place: str, n_cells: int, header: list[str]) -> str:
    return (
        f"{path}, {place}: the header has {len(header)} cells but this row has {n_cells}. "
        f"A cell may be missing, or may hold the delimiter or a line break. {_QUOTING}"
    )


def _read_parquet(path: Path, columns: Columns) -> Iterator[Row]:
    """Yield the wanted cells of each row that is not empty."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_file(path) as file:
        try:
            table = pq.ParquetFile(file)
            header = table.schema_arrow.names
            names = {name: header[at] for name, at in columns.positions(header, str(path)).items()}
            _check_unpacked_size(path, file, table, list(names.values()))
            batches = table.iter_batches(_BATCH_ROWS, columns=list(names.values()))
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                if not all(map(is_blank, record.values())):
                    cells = {name: record[stored] for name, stored in names.items()}
                    yield Row(path, f"row {number}", cells)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{path} is damaged, or is not a Parquet file ({error}). Export it again."
            ) from error


def chunks_of(group: Any, names: list[str]) -> list[Any]:
    """Return the metadata of what a row group stores for some columns, with their nested parts."""
    return [
        chunk
        for chunk in map(group.column, range(group.num_columns))
        if any(f"{chunk.path_in_schema}.".startswith(f"{name}.") for name in names)
    ]


def _check_unpacked_size(path: Path, file: BinaryIO, table: Any, names: list[str]) -> None:
    """Measure the columns without spelling out their repeats."""
    import pyarrow.parquet as pq

    check_row_count(path, table.metadata.num_rows)
    groups = list(map(table.metadata.row_group, range(table.num_row_groups)))
    check_size(path, sum(group.total_byte_size for group in groups))
    chunks = [chunks_of(group, names) for group in groups]
    check_size(path, _VALUE_BYTES * sum(chunk.num_values for own in chunks for chunk in own))
    n_bytes = 0
    for number, own in enumerate(chunks):
        # These store a text as a change to the one before, and cannot be read as a dictionary.
        deltas = [c for c in own if any(name.startswith("DELTA") for name in c.encodings)]
        coded = [chunk.path_in_schema for chunk in own if chunk not in deltas]
        longest = max((chunk.total_uncompressed_size for chunk in deltas), default=1)
        n_rows = min(max(MAX_FILE_BYTES // longest, 1), 2**16)
        reader = pq.ParquetFile(file, metadata=table.metadata, read_dictionary=coded)
        for batch in reader.iter_batches(n_rows, row_groups=[number], columns=names):
            n_bytes += sum(map(_unpacked_bytes, batch.columns))
            check_size(path, n_bytes)


def _unpacked_bytes(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_nested(array.type) and not pa.types.is_map(array.type):
        parts = array.flatten()
        return sum(map(_unpacked_bytes, parts if isinstance(parts, list) else [parts]))
    if pa.types.is_dictionary(array.type):
        sizes = pc.binary_length(array.dictionary).take(array.indices)
        return int(pc.sum(sizes).as_py() or 0)
    return int(array.nbytes)
