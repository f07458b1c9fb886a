"""One run's shared state in PostgreSQL: whether it goes on, its study, and its workers' mail."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from langgap.core.errors import RunStopped
from langgap.core.models.backend import Reply
from langgap.core.store.database import Database
from langgap.core.store.writer import Record


class Board:
    """Implements `Journal` for a worker, by mail to the flow's process."""

    def __init__(self, db: Database, run_id: str) -> None:
        self.db = db
        self.run_id = run_id
        db.set_up((files(__package__) / "board.sql").read_text("utf-8"))

    def stop(self) -> None:
        self.db.run("update live_runs set is_stopped = true where run_id = ?", self.run_id)

    def is_going(self) -> bool | None:
        """Return None if the run is unknown here."""
        rows = self.db.run("select owner, is_stopped from live_runs where run_id = ?", self.run_id)
        return next(
            (not is_stopped and self.db.is_alive(owner) for owner, is_stopped in rows), None
        )

    def put_parcel(self, content: bytes) -> str:
        """Leave bytes for the workers, and return their digest."""
        digest = hashlib.sha256(content).hexdigest()
        query = "insert into live_parcels values (?, ?, ?) on conflict do nothing"
        self.db.run(query, self.run_id, digest, content)
        return digest

    def get_parcel(self, digest: str) -> bytes:
        """A parcel is a pickle. The digest keeps those who can write here from running code."""
        query = "select content from live_parcels where run_id = ? and digest = ?"
        for (content,) in self.db.run(query, self.run_id, digest):
            if hashlib.sha256(content).hexdigest() == digest:
                return bytes(content)
        raise RunStopped(f"The run's inputs were changed or removed in {self.db.name}. Run again.")

    def post(self, kind: str, content: object) -> None:
        query = "insert into live_mail (run_id, kind, content) values (?, ?, ?)"
        self.db.run(query, self.run_id, kind, json.dumps(content))

    def collect(self) -> list[tuple[str, Any]]:
        """Take all mail, in the order of posting."""
        query = "delete from live_mail where run_id = ? returning number, kind, content"
        rows = sorted(self.db.run(query, self.run_id))
        return [(kind, json.loads(content)) for _, kind, content in rows]

    def record(self, calls: Sequence[Record]) -> None:
        self.post("calls", calls)

    def keep_failure(self, key: str, reply: Reply) -> None:
        query = "insert into live_failures values (?, ?, ?) on conflict do nothing"
        self.db.run(query, self.run_id, key, json.dumps(asdict(reply)))

    def failures(self, keys: Collection[str]) -> dict[str, Reply]:
        query = "select key, reply from live_failures where run_id = ? and key in ({listed})"
        rows = self.db.run(query, self.run_id, json.dumps(list(keys)))
        return {key: Reply(**json.loads(reply)) for key, reply in rows}


@contextmanager
def open_board(db: Database, run_id: str) -> Iterator[Board]:
    """Enter a run for the block, and clear away what killed runs left."""
    board = Board(db, run_id)
    db.run("delete from live_runs where pg_try_advisory_xact_lock_shared(owner)")
    db.run("insert into live_runs values (?, ?)", run_id, db.owner)
    try:
        yield board
    finally:
        with suppress(RunStopped):
            db.run("delete from live_runs where run_id = ?", run_id)
