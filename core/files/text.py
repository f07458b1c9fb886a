"""Read a user's file as text, however it was encoded."""

import codecs
import json
import logging
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from langgap.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20

_WESTERN = "cp1252"
_CODE_PAGES = (
    *(f"cp{number}" for number in range(1250, 1259)),
    *("cp850", "cp874", "cp932", "cp949", "big5hkscs", "euc_jis_2004", "gb18030"),
    *("koi8_r", "mac_roman"),
)
_CLOSE_CALL = 0.75  # A reading with this share of the best one's confidence is as likely.
# Below these, chardet's best guess is noise. Western text has few accents, so it scores low.
_LEAST_CONFIDENCE = 0.07
_LEAST_WESTERN_CONFIDENCE = 0.005
_EVIDENCE_BYTES = 100_000
_REMEDY = "Save it as UTF-8 (in Excel: 'CSV UTF-8')."

_log = logging.getLogger(__name__)


@contextmanager
def open_file(path: Path) -> Iterator[BinaryIO]:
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


def check_size(path: Path | str, n_bytes: int) -> None:
    """Refuse a file that is too large, on disk or once unpacked."""
    if n_bytes > MAX_FILE_BYTES:
        raise InputError(
            f"{path} holds more than the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it."
        )


def read_text(path: Path) -> str:
    """Return a file's text, with no byte-order mark and with `\\n` line ends."""
    with open_file(path) as file:
        data = file.read()
    # Despite its home, this tells UTF-8, UTF-16 and UTF-32 apart in any text.
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8" or b"\0" in data:
            raise InputError(f"{path} is damaged, or is not a text file. {_REMEDY}") from None
        text = _decode_legacy(path, data, line=data.count(b"\n", 0, error.start) + 1)
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not a text file. {_REMEDY}")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decode_legacy(path: Path, data: bytes, line: int) -> str:
    """Decode text that is not UTF-8, saying which code page was taken."""
    # ASCII reads the same in every code page, and would only dilute the evidence.
    lines = [each for each in data.splitlines() if not each.isascii()]
    evidence = b"\n".join(lines)[:_EVIDENCE_BYTES]
    if _is_partly_utf8(evidence):
        raise InputError(
            f"{path}, line {line}: this line is not UTF-8, but other text in the file is. "
            f"Retype its special characters. {_REMEDY}"
        )
    encoding = _code_page(evidence)
    if encoding:
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            words = evidence.decode(encoding, "ignore").split()
            example = " ".join(word for word in words if not word.isascii())[:40]
            _log.warning(
                f"{path} is not UTF-8 and was read as {encoding}. "
                f"Does '{example}' look wrong? {_REMEDY}"
            )
            return text
    raise InputError(
        f"{path}, line {line}: the text is not UTF-8, and its encoding is unclear. {_REMEDY}"
    )


def _is_partly_utf8(evidence: bytes) -> bool:
    text = evidence.decode("utf-8", "replace")
    n_broken = text.count("\ufffd")
    n_sound = sum(not character.isascii() for character in text) - n_broken
    return n_sound >= n_broken


def _code_page(evidence: bytes) -> str | None:
    """Return the code page of some text, or None if it has rival readings."""
    import chardet

    guesses = chardet.detect_all(evidence, ignore_threshold=True, include_encodings=_CODE_PAGES)
    best = guesses[0]["confidence"]
    likely = [
        codecs.lookup(guess["encoding"]).name
        for guess in guesses
        if guess["encoding"] and guess["confidence"] >= _CLOSE_CALL * best
    ]
    # A few accents cannot tell the Latin code pages apart, and this one is by far the commonest.
    if _WESTERN in likely and best >= _LEAST_WESTERN_CONFIDENCE:
        return _WESTERN
    readings = {evidence.decode(encoding, "replace") for encoding in likely}
    return likely[0] if len(readings) == 1 and best >= _LEAST_CONFIDENCE else None
