"""Find a corpus's files, and stream their documents."""

import bz2
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from itertools import count, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from langgap.core.errors import InputError
from langgap.core.files.tables import chunks_of
from langgap.core.files.text import MAX_FILE_BYTES, expand

_FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    ".txt": "text",
    ".parquet": "parquet",
}
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_KINDS = ".jsonl, .json or .txt (also as .gz, .bz2, .xz or .zst), or .parquet"
_LIST = "it opens a JSON list"
_LONGEST_LINE_MIB = 64
_USUAL_GROWTH, _MAX_GROWTH = 15, 200  # When unpacked. Prose grows to about four times its size.
_LINE_BYTES = 64  # What an empty line counts for, since each takes time.
_BUFFER_BYTES = 2**20
_PARQUET_ROWS = 256
_PROBED_DOCUMENTS = 1000


class Document(NamedTuple):
    number: int  # Its line or row, from 1.
    text: str
    id: object = None
    fault: str | None = None


def file_format(path: Path) -> str | None:
    name = Path(path.name.lower())
    if name.suffix not in _UNPACKERS:
        return _FORMATS.get(name.suffix)
    inner = _FORMATS.get(Path(name.stem).suffix)
    return None if inner == "parquet" else inner


def find_files(name: str) -> tuple[list[Path], list[Path]]:
    """Return the files that a name stands for: those of a corpus's kinds, and the others."""
    found: dict[Path, Path] = {}
    for match, inside in expand(name).items():
        for each in (match, *inside):
            if each.is_file() or (each.is_symlink() and not each.exists()):
                found.setdefault(each.resolve(), each)
    paths = sorted(found.values())
    if not paths:
        raise InputError(
            f"There is no corpus at '{name}'. Name a file, a folder, a glob, "
            "infini-gram:INDEX or wimbd:INDEX."
        )
    if not any(map(file_format, paths)):
        raise InputError(f"{name} holds no corpus file. Name files that end in {_KINDS}.")
    return [p for p in paths if file_format(p)], [p for p in paths if not file_format(p)]


def has_documents(path: Path, column: str) -> bool:
    """Return whether a file holds anything, and refuse it if its start is all broken."""
    with opened(path) as file, closing(read_documents(path, file, column)) as documents:
        first = None
        for document in islice(documents, _PROBED_DOCUMENTS):
            if not document.fault:
                return True
            if document.fault == _LIST:  # Only its last line would be read as a document.
                raise InputError(
                    f"{path}: {_LIST}. Write one object a line, with no commas between."
                )
            first = first or document
    if first:
        raise InputError(
            f"{path}, {place(path, first.number)}: {first.fault}, and no document follows. "
            "A corpus is UTF-8 with one document to a line or row. Correct the file, or name "
            "the column that holds the text."
        )
    return False


def place(path: Path, number: int) -> str:
    return f"{'row' if file_format(path) == 'parquet' else 'line'} {number}"


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file of any size. One that breaks off is refused: its counts would be too low."""
    try:
        with path.open("rb", buffering=_BUFFER_BYTES) as file:
            yield file
    except (
        OSError,
        EOFError,
        UnicodeError,
        zlib.error,
        lzma.LZMAError,
        pa.ArrowException,
    ) as error:
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise InputError(
            f"{path} cannot be read: {reason}. Check its permissions, or fetch it again."
        ) from None


def read_documents(path: Path, file: IO[bytes], column: str) -> Generator[Document, None, None]:
    room = max(MAX_FILE_BYTES, _MAX_GROWTH * path.stat().st_size)

    def spend(n_bytes: int) -> None:
        nonlocal room
        if (room := room - n_bytes) < 0:
            raise InputError(
                f"{path} unpacks to more than the limit of {_MAX_GROWTH} times its size, which "
                "ordinary text never does. Leave it out, or unpack it first."
            )

    def read_line() -> bytes:
        line = file.readline(limit)
        spend(len(line) + _LINE_BYTES)
        return line

    kind = file_format(path)
    if kind == "parquet":
        yield from _rows(path, file, column, spend)
        return
    if unpack := _UNPACKERS.get(path.suffix.lower()):
        file = io.BufferedReader(unpack(file), _BUFFER_BYTES)
    limit = _LONGEST_LINE_MIB * 2**20
    for number in count(1):
        line = read_line()
        if not line:
            return
        if len(line) == limit and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = read_line()
            yield Document(number, "", fault=f"it is longer than {_LONGEST_LINE_MIB} MiB")
        elif not line.isspace():
            yield _parse(number, line, column if kind == "json" else None)


def _parse(number: int, line: bytes, column: str | None) -> Document:
    try:
        text = line.decode().removeprefix("\ufeff")
        if "\0" in text:
            return Document(number, "", fault="it holds NUL bytes")
        if column is None:
            return Document(number, text)
        record = json.loads(text, strict=False)
    except UnicodeDecodeError:
        return Document(number, "", fault="it is not UTF-8")
    except (ValueError, RecursionError):
        opens_list = number == 1 and text.lstrip().startswith("[")
        return Document(number, "", fault=_LIST if opens_list else "it is not JSON")
    if not isinstance(record, dict):
        return Document(number, "", fault="it is not a JSON object")
    if column not in record:
        return Document(number, "", fault=_no_column(column, list(record)))
    return _document(number, record, column)


def _rows(
    path: Path, file: IO[bytes], column: str, spend: Callable[[int], None]
) -> Iterator[Document]:
    table = pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    names = table.schema_arrow.names
    if column not in names:
        raise InputError(f"{path}: {_no_column(column, names)}. Name the one that holds the text.")
    wanted = [name for name in names if name in (column, "id")]
    groups = map(table.metadata.row_group, range(table.num_row_groups))
    chunks = [chunk for group in groups for chunk in chunks_of(group, wanted)]
    stored = sum(chunk.total_uncompressed_size for chunk in chunks)
    spend(stored + _LINE_BYTES * table.metadata.num_rows)
    # A chunk that packs too well may be one long text, which every row of a batch repeats.
    sizes = ((chunk.total_uncompressed_size, chunk.total_compressed_size) for chunk in chunks)
    longest = max((size for size, packed in sizes if size > _USUAL_GROWTH * packed), default=1)
    n_rows = min(max(_LONGEST_LINE_MIB * 2**20 // longest, 1), _PARQUET_ROWS)
    batches = table.iter_batches(n_rows, columns=wanted, use_threads=False)
    spend(-stored)  # It is counted again below, with its repeats.
    for number, record in enumerate((row for each in batches for row in each.to_pylist()), 1):
        document = _document(number, record, column)
        spend(len(document.text))
        yield document


def _document(number: int, record: dict[str, Any], column: str) -> Document:
    if isinstance(record[column], str):
        return Document(number, record[column], record.get("id"))
    return Document(number, "", fault=f"its {column!r} is not text")


def _no_column(column: str, names: list[str]) -> str:
    found = ", ".join(repr(name[:30]) for name in names[:20])
    return f"there is no column {column!r} (found: {found or 'nothing'})"
