"""Read a user's file as text, however it was encoded."""

import logging
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from langgap.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_ROWS = 1_000_000

_UNICODE = ("utf-8", "utf-16", "utf-32")
_REMEDY = "Save it as UTF-8 (in Excel: 'CSV UTF-8')."

_log = logging.getLogger(__name__)


@contextmanager
def open_file(path: Path) -> Iterator[BufferedReader]:
    """Open a user's file, or say why it cannot be read."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise InputError(f"{path} is {kind}. Name a file.")
        check_size(path, status.st_size)
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error


def check_size(path: Path | str, n_bytes: int, limit: int | None = None) -> None:
    """Refuse a file that is too large, on disk or once unpacked."""
    if n_bytes > (limit := limit or MAX_FILE_BYTES):
        raise InputError(f"{path} holds more than the limit of {limit // 2**20} MiB. Split it.")


def check_row_count(path: Path, n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")


def read_text(path: Path) -> str:
    """Return a file's text, with no byte-order mark and with `\\n` line ends."""
    import chardet

    with open_file(path) as file:
        data = file.read()
    # The first letter beyond ASCII may come at the very end.
    found = chardet.detect(data, max_bytes=MAX_FILE_BYTES, prefer_superset=True)
    encoding = found["encoding"] or "utf-8"  # It takes a list that opens with "BMW" for a bitmap.
    not_text = InputError(f"{path} is damaged, or is not a text file. {_REMEDY}")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if b"\0" in data:
            raise not_text from None
        raise InputError(
            f"{path}, line {line}: this line is not {encoding.upper()}, but other text in "
            f"the file is. Retype its special characters. {_REMEDY}"
        ) from None
    if "\0" in text:
        raise not_text
    if not text.isascii() and not encoding.lower().startswith(_UNICODE):
        example = " ".join(word for word in text.split() if not word.isascii())[:40]
        _log.warning(
            f"{path} is not UTF-8 and was read as {encoding}. "
            f"Does '{example}' look wrong? {_REMEDY}"
        )
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
