"""Hashes of files and of text."""

import hashlib
import json
from pathlib import Path

from langgap.core.files.text import open_file


def file_sha256(path: Path) -> str:
    """Return the SHA-256 of a file's bytes, in hexadecimal."""
    digest = hashlib.sha256()
    with open_file(path) as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def short_hash(*parts: str) -> str:
    """Return 16 hexadecimal digits that stand for some texts, the same on every machine."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
