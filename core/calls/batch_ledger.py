"""Which requests are waiting in which batch, so that a restart submits none of them again."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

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


@dataclass
class Submission:
    """An uploaded file of requests. Without a `batch_id`, a batch may or may not exist for it."""

    file_id: str
    batch_id: str | None
    sent: dict[str, dict[str, Any]]  # Each request's settings, by key.


class BatchLedger:
    def __init__(self, store: Store) -> None:
        self.path = store.root / "batches.sqlite"
        # Held from looking a request up until it is entered, against a second run.
        self.lock = FileLock(store.root / "batches.lock")

    def keys(self, identity: str, unmasked: str) -> list[str]:
        """Return a model's waiting requests. An earlier release entered its identity unmasked."""
        if not self.path.exists():
            return []
        with self._open() as db:
            query = "select key from pending where identity in (?, ?)"
            return [key for (key,) in db.execute(query, [identity, unmasked])]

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

    def strike(self, submission: Submission) -> None:
        rows = [(key, submission.file_id) for key in submission.sent]
        with self._open() as db:
            db.executemany("delete from pending where key = ? and file_id = ?", rows)

    def strike_file(self, file_id: str) -> None:
        with self._open() as db:
            db.execute("delete from pending where file_id = ?", [file_id])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with using_cache(self.path), closing(sqlite3.connect(self.path, 60)) as db, db:
            db.execute(_TABLE)
            yield db
