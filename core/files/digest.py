"""Hashes of files and of text."""

import hashlib
import json
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path

from langgap.core.files.text import open_file

_ENCODER = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))

library_version = cache(metadata.version)  # For the keys of what a library has parsed.


def file_sha256(path: Path, limit: int | None = None) -> str:
    """Return the SHA-256 of a file's bytes, in hexadecimal."""
    with open_file(path, limit) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(*parts: str) -> str:
    """Return 16 hexadecimal digits that stand for some texts, the same on every machine."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def to_json(value: object) -> str:
    """Serialise readably, and alike for equal values."""
    return _ENCODER.encode(value)


def fingerprint(*parts: object) -> str:
    """Return a 128-bit hash of JSON values."""
    return hashlib.sha256(to_json(parts).encode(errors="surrogatepass")).hexdigest()[:32]


@cache
def code_version() -> str:
    """Hash the core's code. Two commits may share a version number and score differently."""
    root = Path(str(files("langgap.core")))
    paths = sorted(path for kind in ("py", "sql") for path in root.rglob(f"*.{kind}"))
    return fingerprint([path.read_text(encoding="utf-8") for path in paths])
