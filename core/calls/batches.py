"""Which requests wait in which batch, and how many more the service's queue takes."""

import json
import re
import sqlite3
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

from filelock import FileLock

from langgap.core.calls.migration import migrate_ledger
from langgap.core.store.layout import Store, using_cache

_TABLE = """
    create table if not exists pending (
        key text primary key,
        identity text not null,
        sent text not null,
        file_id text not null,
        batch_id text
    )
"""
FULL_CODES = frozenset({"token_limit_exceeded", "request_limit_exceeded"})
_STATED_LIMIT = re.compile(r"(?i)limit(?::| of) (\d[\d,]{0,15})([km]?)\b(?! enqueued requests)")
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}


@dataclass
class Submission:
    """An uploaded file of requests. Without a `batch_id`, a batch may or may not exist for it."""

    file_id: str
    batch_id: str | None
    sent: dict[str, dict[str, Any]]  # Each request's settings, by key.


class BatchLedger:
    """Lists the submitted requests on disk, so that a restart submits none of them again."""

    def __init__(self, store: Store) -> None:
        self.path = store.root / "batches.sqlite"
        # Held from looking a request up until it is entered, against a second run.
        self.lock = FileLock(store.root / "batches.lock")

    def keys(self, identity: str) -> list[str]:
        """Return a model's waiting requests."""
        if not self.path.exists():
            return []
        with self._open() as db:
            query = "select key from pending where identity = ?"
            return [key for (key,) in db.execute(query, [identity])]

    def find(self, keys: Collection[str]) -> list[Submission]:
        found: dict[str, Submission] = {}
        with self._open() as db:
            for key in keys:
                query = "select file_id, batch_id, sent from pending where key = ?"
                for file_id, batch_id, sent in db.execute(query, [key]):
                    submission = found.setdefault(file_id, Submission(file_id, batch_id, {}))
                    submission.sent[key] = json.loads(sent)
        return list(found.values())

    def enter(self, identity: str, file_id: str, sent: Mapping[str, object]) -> None:
        rows = [(key, identity, json.dumps(each), file_id) for key, each in sent.items()]
        with self._open() as db:
            db.executemany("insert or replace into pending values (?, ?, ?, ?, null)", rows)

    def confirm(self, file_id: str, batch_id: str) -> None:
        with self._open() as db:
            db.execute("update pending set batch_id = ? where file_id = ?", [batch_id, file_id])

    def remove(self, submission: Submission) -> None:
        rows = [(key, submission.file_id) for key in submission.sent]
        with self._open() as db:
            db.executemany("delete from pending where key = ? and file_id = ?", rows)

    def remove_file(self, file_id: str) -> None:
        with self._open() as db:
            db.execute("delete from pending where file_id = ?", [file_id])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with using_cache(self.path), closing(sqlite3.connect(self.path, 60)) as db, db:
            db.execute(_TABLE)
            migrate_ledger(db)
            yield db


class QueueFull(Exception):
    """The service turned a batch away, unbilled. The text is its message."""


class BatchQueue:
    """Keeps a model's batches within the limit on enqueued tokens, for all of a run's threads.

    No request tells the limit, other programs use it too, and tokens are only estimated. So the
    room is halved when a batch is turned away, and doubled when one gets through.
    """

    def __init__(self, limit: int | None) -> None:
        self.limit: float = limit or inf
        self._room = self.limit
        self._n_enqueued = 0
        self._was_blocked = False
        self._lock = threading.Lock()

    def take(self, n_tokens: int, *, alone: bool) -> bool:
        """Count a request as enqueued, if it fits or would be alone."""
        with self._lock:
            room = 0 if alone else self._room
            fits = not self._n_enqueued or self._n_enqueued + n_tokens <= room
            self._n_enqueued += n_tokens if fits else 0
            return fits

    def give_back(self, n_tokens: int) -> None:
        with self._lock:
            self._n_enqueued -= n_tokens

    def widen(self) -> None:
        with self._lock:
            self._room = self.limit if self._was_blocked else min(self.limit, 2 * self._room)
            self._was_blocked = False

    def narrow(self, message: str, *, is_blocked: bool) -> None:
        """Learn from a refusal. A blocked queue, full of other batches, tells nothing of size."""
        with self._lock:
            if stated := _STATED_LIMIT.search(message):
                limit = int(stated[1].replace(",", "")) * _UNITS[stated[2].lower()]
                self.limit = min(self.limit, limit or inf)
            self._room = self.limit if self._n_enqueued > self.limit else self._n_enqueued // 2
            self._was_blocked = is_blocked
