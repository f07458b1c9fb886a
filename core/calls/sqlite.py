"""The cache's database as a file in the processed folder."""

import os
import secrets
import sqlite3
import threading
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from langgap.core.store.layout import FORMAT_VERSION, Store, using_cache

_DIALECT = {
    "{listed}": "select value from json_each(?)",
    "{unless_locked}": "",
    "{bytes}(reply)": "length(cast(reply as blob))",
    "{bytes}(value)": "length(cast(value as blob))",
}


class Sqlite:
    """Implements `Database`. In a read-only folder it can still be read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.cache_path
        self._lock = threading.Lock()
        self.name = str(self._path)
        self.owner = secrets.randbits(63)
        self._sign_of_life = self._lock_of(self.owner)
        with using_cache(self._path):
            if self._path.exists() and not os.access(store.root, os.W_OK):
                self._db = store.peek_at_cache()
            else:
                self._open()

    def run(self, query: str, *values: object) -> list[Any]:
        for phrase, words in _DIALECT.items():
            query = query.replace(phrase, words)
        with self._lock, using_cache(self._path):
            return self._db.execute(query, values).fetchall()

    def is_alive(self, owner: int) -> bool:
        with using_cache(self._path), suppress(Timeout), self._lock_of(owner):
            return False
        return True

    def size(self) -> int:
        paths = (self._path, Path(f"{self._path}-wal"))
        return sum(path.stat().st_size for path in paths if path.exists())

    def compact(self) -> None:
        self.run("vacuum")
        self.run("pragma wal_checkpoint(truncate)")

    def close(self) -> None:
        with self._lock:
            self._db.close()
        self._sign_of_life.release()
        with suppress(OSError):
            Path(self._sign_of_life.lock_file).unlink()

    def _open(self) -> None:
        # SQLite does not wait for its own lock while it switches a new file to WAL.
        with FileLock(self._store.lock_path):
            self._db = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
            version = self._db.execute("pragma user_version").fetchone()[0]
            self._store.check_version(version, self._path)
            self._db.execute("pragma journal_mode = wal")
            # A commit then survives a killed process without waiting for the disk.
            self._db.execute("pragma synchronous = normal")
            self._db.executescript((files(__package__) / "cache.sql").read_text("utf-8"))
            if not version:
                self._db.execute(f"pragma user_version = {FORMAT_VERSION}")
            self._sign_of_life.acquire()

    def _lock_of(self, owner: int) -> FileLock:
        """The system frees this lock however its process ends. The next run removes the file."""
        path = self._store.staging_dir / f"cache-{owner}.lock"
        return FileLock(path, blocking=False, thread_local=False)
