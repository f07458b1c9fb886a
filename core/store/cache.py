"""The cache of replies and of parsed files, in SQLite."""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock

from langgap.core.store.faults import using_cache
from langgap.core.store.layout import FORMAT_VERSION, Store

_TABLES = f"""
    create table if not exists replies (
        key text primary key,
        model text not null,
        namespace text not null,
        reply text not null,
        used_at real not null
    );
    create table if not exists parsed_files (
        key text primary key,
        value text not null,
        used_at real not null
    );
    pragma user_version = {FORMAT_VERSION};
"""
_KEYS_PER_QUERY = 500


class Cache:
    """Holds JSON only. Threads share one instance, and processes one file."""

    def __init__(self, store: Store) -> None:
        self._path = store.cache_path
        self._lock = threading.Lock()
        # SQLite does not wait for its own lock while it switches a new file to WAL.
        with using_cache(self._path), FileLock(store.lock_path):
            self._db = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
            store.check_version(self._db.execute("pragma user_version").fetchone()[0], self._path)
            self._db.execute("pragma journal_mode = wal")
            # A commit then survives a killed process without waiting for the disk.
            self._db.execute("pragma synchronous = normal")
            self._db.executescript(_TABLES)

    def get(self, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Return the replies stored under any of the keys, and mark them as used."""
        found: dict[str, dict[str, Any]] = {}
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            chunk = keys[start : start + _KEYS_PER_QUERY]
            marks = ",".join("?" * len(chunk))
            query = f"update replies set used_at = ? where key in ({marks}) returning key, reply"
            found |= {
                key: json.loads(reply) for key, reply in self._run(query, time.time(), *chunk)
            }
        return found

    def put(self, key: str, model: str, namespace: str, reply: dict[str, Any]) -> bool:
        """Store a reply for good. Return False if the key has one already."""
        query = "insert or ignore into replies values (?, ?, ?, ?, ?) returning 1"
        return bool(self._run(query, key, model, namespace, to_json(reply), time.time()))

    def recall(self, key: str) -> Any:
        """Return what a file was parsed to, or None."""
        query = "update parsed_files set used_at = ? where key = ? returning value"
        rows = self._run(query, time.time(), f"{_reader_version()}:{key}")
        return json.loads(rows[0][0]) if rows else None

    def remember(self, key: str, parse: Callable[[], Any]) -> Any:
        """Return what a file parses to. The key must follow the file's content."""
        value = self.recall(key)
        if value is None:
            text = json.dumps(parse())
            query = "insert or replace into parsed_files values (?, ?, ?)"
            self._run(query, f"{_reader_version()}:{key}", text, time.time())
            value = json.loads(text)
        return value

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._lock, using_cache(self._path):
            return self._db.execute(query, values).fetchall()


def to_json(value: object) -> str:
    """Serialise readably, and alike for equal values."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def fingerprint(*parts: object) -> str:
    """Return a 128-bit hash of JSON values."""
    return hashlib.sha256(to_json(parts).encode(errors="surrogatepass")).hexdigest()[:32]


@cache
def _reader_version() -> str:
    """Hash the readers' source, so that a corrected reader never serves an old misreading."""
    folders = [
        Path(str(files(f"langgap.core.{name}")))
        for name in ("files", "datasets", "documents", "vocab")
    ]
    sources = sorted(path for folder in folders for path in folder.glob("*.py"))
    return fingerprint([path.read_text(encoding="utf-8") for path in sources])
