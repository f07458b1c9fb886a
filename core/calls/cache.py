"""The cache of replies and of parsed files: its database, its use, and its upkeep."""

import json
import os
import secrets
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from filelock import FileLock, Timeout

from langgap.core.calls.migration import migrate_cache
from langgap.core.errors import InputError, missing_extra, require
from langgap.core.files.digest import code_version, to_json
from langgap.core.store.layout import CACHE_VERSION, Store, using_cache

if TYPE_CHECKING:
    from langgap.core.calls.postgres import Postgres

_SQLITE_DIALECT = {
    "{listed}": "select value from json_each(?)",
    "{unless_locked}": "",
    "{bytes}(reply)": "length(cast(reply as blob))",
    "{bytes}(value)": "length(cast(value as blob))",
}
# Pruning counts in days, so most reads need not write.
_FRESH_SECONDS = 3600
CACHE_COLUMNS = ("kind", "model", "namespace", "n_entries", "n_bytes", "last_used_at")
_CACHE_CONTENTS = """
    select 'reply', model, nullif(namespace, ''), count(*), sum({bytes}(reply)), max(used_at)
    from replies
    group by model, namespace
    union all
    select 'parsed file', null, null, count(*), sum({bytes}(value)), max(used_at)
    from parsed_files
    group by 1
    order by 1 desc, 2, 3 nulls first
"""
_WAS_COPIED = "select 1 from copied_files where path = ? and state = ?"
_COPY = """
    insert into replies
    select value ->> 0, value ->> 1, value ->> 2, value ->> 3, (value ->> 4)::double precision
    from json_array_elements(?::json)
    order by 1
    on conflict do nothing
    returning 1
"""
_DAY_SECONDS = 24 * 60 * 60


class Database(Protocol):
    """A connection that threads may share."""

    name: str  # For messages. Holds no password.
    owner: int  # Marks this connection's claims.

    def run(self, query: str, *values: object) -> list[Any]:
        """Run and commit one statement, with `?` for each value.

        Three phrases are put into the database's dialect: `{listed}` selects a column `value`
        from a JSON list, `{unless_locked}` ends a select whose rows are to be changed, and
        `{bytes}(text)` measures a text.
        """

    def is_alive(self, owner: int) -> bool:
        """Return whether that connection is still open."""

    def size(self) -> int:
        """Return the bytes that the cache takes on disk."""

    def compact(self) -> None:
        """Free the room of removed rows."""

    def close(self) -> None: ...


def open_database(store: Store, url: str | None) -> Database:
    return open_postgres(url, store) if url else Sqlite(store)


def open_postgres(url: str, store: Store | None = None) -> "Postgres":
    try:
        from langgap.core.calls.postgres import Postgres
    except ImportError:
        raise missing_extra("LANGGAP_CACHE_URL", "postgres") from None
    return Postgres(url, store)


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
        for phrase, words in _SQLITE_DIALECT.items():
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
            self._store.check_version(version, self._path, CACHE_VERSION)
            self._db.execute("pragma journal_mode = wal")
            # A commit then survives a killed process without waiting for the disk.
            self._db.execute("pragma synchronous = normal")
            self._db.executescript((files(__package__) / "cache.sql").read_text("utf-8"))
            if version < CACHE_VERSION:
                self._migrate(version or CACHE_VERSION)  # A new file has version 0.
            self._sign_of_life.acquire()

    def _migrate(self, version: int) -> None:
        # A key that a step takes out must stay neither in the file's free space nor in its log.
        self.run("pragma secure_delete = on")
        with self._db:
            self.run("begin immediate")
            migrate_cache(self.run, version, self._store)
            self.run(f"pragma user_version = {CACHE_VERSION}")
        self.run("pragma wal_checkpoint(truncate)")

    def _lock_of(self, owner: int) -> FileLock:
        """Return the lock that shows a connection to be open.

        The system frees it however its process ends. The next run removes the file.
        """
        path = self._store.staging_dir / f"cache-{owner}.lock"
        return FileLock(path, blocking=False, thread_local=False)


class Cache:
    """Keeps replies and parsed files as JSON. Threads share an instance, processes a database."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, keys: Collection[str]) -> dict[str, dict[str, Any]]:
        """Return the replies stored under any of the keys, and mark them as used."""
        return self._read("replies", "reply", keys)

    def has_replies(self) -> bool:
        return bool(self._db.run("select 1 from replies limit 1"))

    def put(self, key: str, model: str, namespace: str, reply: dict[str, Any]) -> bool:
        """Store a reply for good. Return False if the key has one already."""
        query = "insert into replies values (?, ?, ?, ?, ?) on conflict do nothing returning 1"
        return bool(self._db.run(query, key, model, namespace, to_json(reply), time.time()))

    def drop(self, keys: Collection[str]) -> None:
        self._db.run("delete from replies where key in ({listed})", json.dumps(list(keys)))

    @contextmanager
    def claiming(self, keys: Collection[str]) -> Iterator[set[str]]:
        """Yield the keys that no other process is working on, and keep them for the block."""
        listed, owner = json.dumps(list(keys)), self._db.owner
        owners = self._db.run("select distinct owner from claims where key in ({listed})", listed)
        for (other,) in owners:
            if other != owner and not self._db.is_alive(other):
                self._db.run(
                    "delete from claims where key in"
                    " (select key from claims where owner = ? {unless_locked})",
                    other,
                )
        # In one order everywhere, so that two processes never wait for each other.
        self._db.run(
            "insert into claims select value, ? from ({listed}) as listed where true"
            " order by value on conflict do nothing",
            owner,
            listed,
        )
        own = "from claims where owner = ? and key in ({listed})"
        try:
            yield {key for (key,) in self._db.run(f"select key {own}", owner, listed)}
        finally:
            self._db.run(f"delete {own}", owner, listed)

    def recall(self, key: str) -> Any:
        """Return what a file was parsed to, or None."""
        key = f"{code_version()}:{key}"
        return self._read("parsed_files", "value", [key]).get(key)

    def remember(self, key: str, parse: Callable[[], Any]) -> Any:
        """Return what a file parses to. The key must follow the file's content.

        Other code parses it afresh, so that a corrected reader never serves an old misreading.
        """
        value = self.recall(key)
        if value is None:
            text = json.dumps(parse())
            query = "insert into parsed_files values (?, ?, ?) on conflict do nothing"
            self._db.run(query, f"{code_version()}:{key}", text, time.time())
            value = json.loads(text)
        return value

    def begin_attempt(self, command: str, name: str, days: int, *, dry_run: bool) -> str:
        """Return the attempt whose replies a run may use: a stopped one, or else the new `name`.

        An attempt is a run that asks afresh, with the runs that resume it. One that is under way
        elsewhere, or has lain for so many days, is not taken over. It is listed in the cache,
        which may outlive a data folder, and from its start, since a killed run leaves no word.
        """
        prefix, owner, now = f"attempt:{command}:", str(self._db.owner), time.time()
        listed = "select key, value from parsed_files where key like ? and used_at > ?"
        take = "update parsed_files set value = ?, used_at = ? where key = ? and value = ?"
        since = now - days * _DAY_SECONDS
        for key, other in self._db.run(f"{listed} order by used_at desc", f"{prefix}%", since):
            if not self._db.is_alive(int(other)) and (
                dry_run or self._db.run(f"{take} returning 1", owner, now, key, other)
            ):
                return str(key)
        if not dry_run:
            self._db.run("insert into parsed_files values (?, ?, ?)", prefix + name, owner, now)
        return prefix + name

    def keep_attempt(self, attempt: str) -> None:
        """Mark an attempt as still in use."""
        self._read("parsed_files", "value", [attempt])

    def end_attempt(self, attempt: str) -> None:
        self._db.run("delete from parsed_files where key = ?", attempt)

    def close(self) -> None:
        self._db.close()

    def _read(self, table: str, column: str, keys: Collection[str]) -> dict[str, Any]:
        if not keys:
            return {}
        now, chosen = time.time(), f"from {table} where key in ({{listed}})"
        rows = self._db.run(f"select key, {column}, used_at {chosen}", json.dumps(list(keys)))
        if stale := [key for key, _, used_at in rows if used_at < now - _FRESH_SECONDS]:
            self._db.run(
                f"update {table} set used_at = ?"
                f" where key in (select key {chosen} {{unless_locked}})",
                now,
                json.dumps(stale),
            )
        return {key: json.loads(text) for key, text, _ in rows}


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """Which cached entries to remove: those that meet every criterion given."""

    unused_days: int | None = None
    """Entries that no run has used for this many days."""

    model: str | None = None
    """Replies of this model, named as in `langgap cache show`."""

    namespace: str | None = None
    """Replies in this cache namespace."""

    all: bool = False
    """Every entry."""

    def __post_init__(self) -> None:
        given = any(each is not None for each in (self.unused_days, self.model, self.namespace))
        if given == self.all:
            raise InputError(
                "Say what to remove: any of --unused-days, --model and --namespace, or --all alone."
            )
        days = self.unused_days
        require(days is None or 1 <= days <= 36500, "unused-days", "a number from 1 to 36500")
        # An unset shell variable must not pass for the default namespace.
        require(self.namespace != "", "namespace", "a name from `langgap cache show`")


def cache_contents(db: Database) -> list[tuple[object, ...]]:
    """Return rows of `CACHE_COLUMNS`."""
    return [
        (*row, f"{datetime.fromtimestamp(used_at, UTC):%Y-%m-%d %H:%M:%S}")
        for *row, used_at in db.run(_CACHE_CONTENTS)
    ]


def prune_cache(db: Database, criteria: Criteria, *, dry_run: bool) -> tuple[int, int]:
    """Return how many replies and parsed files match. Remove them and free their room."""
    days = criteria.unused_days
    given = {
        "used_at < ?": days and time.time() - days * _DAY_SECONDS,
        "model = ?": criteria.model,
        "namespace = ?": criteria.namespace,
    }
    tests = {test: value for test, value in given.items() if value is not None}
    is_about_replies = criteria.model is not None or criteria.namespace is not None
    counts = {"replies": 0, "parsed_files": 0}
    for table in ["replies"] if is_about_replies else counts:
        chosen = f"from {table} where {' and '.join(tests) or 'true'}"
        counts[table] = db.run(f"select count(*) {chosen}", *tests.values())[0][0]
        if not dry_run:
            db.run(f"delete {chosen}", *tests.values())
    if not dry_run:
        db.compact()
    return counts["replies"], counts["parsed_files"]


def copy_replies(store: Store, db: Database) -> int:
    """Give PostgreSQL SQLite's replies if that file has changed. Return how many it lacked."""
    path = store.cache_path
    if not path.exists():
        return 0
    Sqlite(store).close()  # Which migrates it.
    found = [each.stat() for each in (path, Path(f"{path}-wal")) if each.exists()]
    source = f"{socket.gethostname()}:{str(path)!a}"
    state = str([(each.st_mtime_ns, each.st_size) for each in found if each.st_size])
    if db.run(_WAS_COPIED, source, state):
        return 0
    n_copied = 0
    with using_cache(path), closing(store.peek_at_cache()) as local:
        rows = local.execute("select * from replies")
        while batch := rows.fetchmany(1000):
            n_copied += len(db.run(_COPY, json.dumps(batch)))
    db.run(
        "insert into copied_files values (?, ?)"
        " on conflict (path) do update set state = excluded.state",
        source,
        state,
    )
    return n_copied
