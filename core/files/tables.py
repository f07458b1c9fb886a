"""The one reader of users' tables: CSV, TSV, XLSX, JSON, JSON Lines and Parquet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from langgap.core.errors import InputError
from langgap.core.files.json_files import JSON_SUFFIXES, read_json_rows
from langgap.core.files.output import unguarded
from langgap.core.files.rows import HEADER_SEARCH_ROWS, BadRows, Columns, Row, is_blank, rows_under
from langgap.core.files.text import (
    GZIP,
    MAX_FILE_BYTES,
    MAX_ROWS,
    MAX_STREAM_BYTES,
    MAX_STREAM_ROWS,
    check_record_size,
    check_row_count,
    check_size,
    open_archive,
    open_file,
    open_unpacked,
    read_text,
    stream_text,
)
from langgap.core.files.workbooks import Sheets, read_every_sheet, read_workbook

_WORKBOOK, _PARQUET = b"PK\x03\x04", b"PAR1"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password",
    b"%PDF": "a PDF",
    GZIP: "compressed",
}

_QUOTING = 'Put double quotes around such a cell, and write each " inside it as "".'
_HEAD_CHARS = 200_000
_OPENS_JSON = re.compile(r"\s*(?:\{|\[\s*[{\]]|\Z)")

_BATCH_ROWS = 256
_VALUE_BYTES = 16  # The least that a value takes once it is read.
_MAX_GROWTH = 5000  # Of a streamed Parquet file, which stores a repeated text once.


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
    for row in read_rows(path, Columns(groups, tuple(optional))):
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
    if _opening(path) == _WORKBOOK:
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


def read_rows(path: Path, columns: Columns, *, is_log: bool = False) -> Iterable[Row]:
    """Return a table's rows, the faulty ones too.

    A log is streamed. It may be far larger, compressed with gzip or empty, its name need not show
    that it is JSON, and its numbers are numbers.
    """
    opening = _opening(path, is_log)
    if opening == _WORKBOOK:
        return read_workbook(path, columns)
    if opening == _PARQUET:
        return _read_parquet(path, columns, is_log)
    pieces = stream_text(path) if is_log else iter([read_text(path)])
    head = next(pieces, "")
    pieces = chain([head], pieces)
    # A log of nothing but spaces gives no rows as JSON.
    if path.suffix.lower() in JSON_SUFFIXES or (is_log and _OPENS_JSON.match(head)):
        return read_json_rows(path, columns, pieces, has_numbers=is_log)
    return _read_delimited(path, columns, head[:_HEAD_CHARS], _lines(path, pieces))


def _opening(path: Path, is_log: bool = False) -> bytes:
    """Return a file's first bytes, unless they show that it is no table."""
    with open_unpacked(path) if is_log else open_file(path) as file:
        opening: bytes = file.read(4)
    for signature, kind in _OTHER_FORMATS.items():
        if opening.startswith(signature):
            raise InputError(f"{path} is {kind}. Save the table as a plain .xlsx or CSV file.")
    return opening


def _lines(path: Path, pieces: Iterable[str]) -> Iterator[str]:
    rest, n_lines = "", 0
    for piece in pieces:
        check_record_size(path, n_lines + 1, len(rest))
        first, *lines = piece.split("\n")
        rest += first
        if lines:
            *lines, rest = rest, *lines
            n_lines += len(lines)
            yield from (f"{line}\n" for line in lines)
    yield rest


def _read_delimited(path: Path, columns: Columns, head: str, lines: Iterator[str]) -> Iterator[Row]:
    """Yield the rows under the header, whatever the delimiter."""
    # The module's own limit of 128 kB is below a long passage. Rows apply ours, by place.
    csv.field_size_limit(MAX_FILE_BYTES)
    delimiter, number, n_lines, header = _find_header(path, head, columns)
    positions = columns.positions(header, f"{path}, row {number}")
    body = _check_widths(
        path, header, _split(path, islice(lines, n_lines, None), delimiter, number)
    )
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


def _read_parquet(path: Path, columns: Columns, is_log: bool) -> Iterator[Row]:
    """Yield the wanted cells of each row that is not empty."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_archive(path, MAX_STREAM_BYTES if is_log else None) as file:
        try:
            table = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            header = table.schema_arrow.names
            names = {name: header[at] for name, at in columns.positions(header, str(path)).items()}
            stored_names = list(dict.fromkeys(names.values()))
            check_row_count(path, table.metadata.num_rows, MAX_STREAM_ROWS if is_log else None)
            room = min(MAX_FILE_BYTES + _MAX_GROWTH * path.stat().st_size, MAX_STREAM_BYTES)
            _check_unpacked_size(path, file, table, stored_names, room if is_log else None)
            batches = table.iter_batches(_BATCH_ROWS, columns=stored_names)
            records = chain.from_iterable(map(_records, batches))
            for number, record in enumerate(records, 1):
                if not all(map(is_blank, record.values())):
                    cells = {name: record[stored] for name, stored in names.items()}
                    yield Row(path, f"row {number}", cells)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{path} is damaged, or is not a Parquet file ({error}). Export it again."
            ) from error


def _records(batch: Any) -> Any:
    """Return a batch's rows, with maps as objects and without nanoseconds, which Python lacks."""
    import pyarrow as pa

    fields = [
        each.with_type(pa.timestamp("us", each.type.tz))
        if pa.types.is_timestamp(each.type)
        else each
        for each in batch.schema
    ]
    return batch.cast(pa.schema(fields), safe=False).to_pylist(maps_as_pydicts="lossy")


def chunks_of(group: Any, names: list[str]) -> list[Any]:
    """Return the metadata of what a row group stores for some columns, with their nested parts."""
    return [
        chunk
        for chunk in map(group.column, range(group.num_columns))
        if any(f"{chunk.path_in_schema}.".startswith(f"{name}.") for name in names)
    ]


def _check_unpacked_size(
    path: Path, file: BinaryIO, table: Any, names: list[str], limit: int | None
) -> None:
    """Measure the columns without spelling out their repeats."""
    import pyarrow.parquet as pq

    groups = list(map(table.metadata.row_group, range(table.num_row_groups)))
    check_size(path, sum(group.total_byte_size for group in groups), limit)
    chunks = [chunks_of(group, names) for group in groups]
    check_size(path, _VALUE_BYTES * sum(chunk.num_values for own in chunks for chunk in own), limit)
    if limit == MAX_STREAM_BYTES:  # To measure so large a file takes more memory than to read it.
        return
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
            check_size(path, n_bytes, limit)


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
