"""Turn a failed write into a message that names the folder and the remedy."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from langgap.core.errors import RunStopped


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Stop the run if the block cannot write."""
    try:
        yield
    except (OSError, sqlite3.OperationalError, duckdb.IOException) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise RunStopped(
            f"Cannot write to {folder}: {cause}. Free some space, make the folder writable, "
            "or point LANGGAP_DATA_DIR elsewhere. Earlier results are untouched."
        ) from None
