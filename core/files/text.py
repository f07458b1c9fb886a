"""Read a user's file as text, however it was encoded."""

import glob
import gzip
import logging
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BufferedReader, BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from langgap.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_ROWS = 1_000_000
# Of files that are streamed, as logs are.
MAX_STREAM_BYTES = 32 * 2**30
MAX_STREAM_ROWS = 5_000_000
MAX_RECORD_CHARS = 64 * 2**20

GZIP = b"\x1f\x8b"
_MAX_GROWTH = 500  # When unpacked. gzip reaches 1,000 only on a few bytes that repeat.
_PIECE = 2**18

_UNICODE = ("utf-8", "utf-16", "utf-32")
_REMEDY = "Save it as UTF-8 (in Excel: 'CSV UTF-8')."

_log = logging.getLogger(__name__)


def expand(name: str) -> dict[Path, list[Path]]:
    """Return what a path or a glob matches, in order, each with all that lies beneath it."""
    path = str(Path(name).expanduser())
    pattern = glob.escape(path) if os.path.lexists(path) else path

    def matches(pattern: str) -> list[str]:
        # Unlike pathlib's, this glob takes an absolute pattern and leaves hidden files out.
        return sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207

    found = matches(pattern) if name else []
    return {Path(each): list(map(Path, matches(f"{glob.escape(each)}/**"))) for each in found}


@contextmanager
def open_file(path: Path, limit: int | None = None) -> Iterator[BufferedReader]:
    """Open a user's file, or say why it cannot be read."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise InputError(f"{path} is {kind}. Name a file.")
        check_size(path, status.st_size, limit)
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error


@contextmanager
def open_unpacked(path: Path) -> Iterator[Any]:
    """Open a file that may be large, or compressed with gzip."""
    with open_file(path, MAX_STREAM_BYTES) as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{path} is damaged, or breaks off. Fetch it again.") from None


@contextmanager
def open_archive(path: Path, limit: int | None = None) -> Iterator[Any]:
    """Open a file that is read out of order, which gzip allows only in memory."""
    with open_unpacked(path) as file:
        check_size(path, path.stat().st_size, limit)
        if isinstance(file, gzip.GzipFile):
            check_size(path, len(data := file.read(MAX_FILE_BYTES + 1)))
            file = BytesIO(data)
        yield file


def check_size(path: Path | str, n_bytes: int, limit: int | None = None) -> None:
    """Refuse a file that is too large, on disk or once unpacked."""
    if n_bytes > (limit := limit or MAX_FILE_BYTES):
        raise InputError(f"{path} holds more than the limit of {limit // 2**20} MiB. Split it.")


def check_row_count(path: Path, n_rows: int, limit: int | None = None) -> None:
    if n_rows > (limit := limit or MAX_ROWS):
        raise InputError(f"{path} has more than the limit of {limit:,} rows. Split it.")


def check_record_size(path: Path, line: int, n_chars: int) -> None:
    if n_chars > MAX_RECORD_CHARS:
        raise InputError(
            f"{path}, line {line}: what starts here runs past the limit of "
            f"{MAX_RECORD_CHARS // 2**20} MiB. Write one record to a line."
        )


def stream_text(path: Path) -> Iterator[str]:
    """Yield in pieces what `read_text` would return, of a file that may be large or compressed.

    Its start decides the encoding. A byte that does not fit becomes half of a surrogate pair, so
    that it spoils only its own row.
    """
    with open_unpacked(path) as file:
        head = file.read(_PIECE) + file.readline(_PIECE)  # Half a letter would mislead.
        file.seek(0)
        is_utf8 = head.isascii() or head.startswith((b"{", b"["))  # As JSON must be.
        encoding = "utf-8" if is_utf8 and b"\0" not in head else _encoding(head)
        if not encoding.lower().startswith(_UNICODE):
            _warn_once(f"{path} is not UTF-8 and was read as {encoding}. {_REMEDY}")
        room = MAX_RECORD_CHARS + _MAX_GROWTH * path.stat().st_size
        with TextIOWrapper(file, encoding, "surrogateescape") as text:
            try:
                piece = text.read(_PIECE).lstrip("\ufeff")
                while piece and "\0" not in piece:
                    if file.tell() > room:
                        raise InputError(
                            f"{path} unpacks to more than the limit of {_MAX_GROWTH} times its "
                            "size, which ordinary text never does. Leave it out, or unpack it."
                        )
                    check_size(path, file.tell(), MAX_STREAM_BYTES)
                    yield piece
                    piece = text.read(_PIECE)
            except UnicodeError:
                raise _not_text(path) from None
        if piece:
            raise _not_text(path)


@cache
def _warn_once(message: str) -> None:
    _log.warning(message)


def _encoding(data: bytes) -> str:
    import chardet

    # The first letter beyond ASCII may come at the very end.
    found = chardet.detect(data, max_bytes=MAX_FILE_BYTES, prefer_superset=True)
    return found["encoding"] or "utf-8"  # It takes a list that opens with "BMW" for a bitmap.


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a text file. {_REMEDY}")


def read_text(path: Path) -> str:
    """Return a file's text, with no byte-order mark and with `\\n` line ends."""
    with open_file(path) as file:
        data = file.read()
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if b"\0" in data:
            raise _not_text(path) from None
        raise InputError(
            f"{path}, line {line}: this line is not {encoding.upper()}, but other text in "
            f"the file is. Retype its special characters. {_REMEDY}"
        ) from None
    if "\0" in text:
        raise _not_text(path)
    if not text.isascii() and not encoding.lower().startswith(_UNICODE):
        example = " ".join(word for word in text.split() if not word.isascii())[:40]
        _log.warning(
            f"{path} is not UTF-8 and was read as {encoding}. "
            f"Does '{example}' look wrong? {_REMEDY}"
        )
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
