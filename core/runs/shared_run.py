"""What a run on Dask shares through PostgreSQL: its state, study, messages and limits."""

import hashlib
import json
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from langgap.core.calls.endpoint import RECHECK_SECONDS, Ticket
from langgap.core.calls.money import refusal
from langgap.core.calls.reply import Reply
from langgap.core.errors import RunStopped
from langgap.core.settings import EndpointSettings
from langgap.core.store.writer import Record

if TYPE_CHECKING:
    from langgap.core.calls.postgres import Postgres

_PART_BYTES = 50_000_000  # PostgreSQL takes no value over 1 GB.


class SharedRun:
    """Implements `Journal` for a worker, by messages to the flow's process."""

    def __init__(self, db: "Postgres", run_id: str) -> None:
        self.db = db
        self.run_id = run_id
        db.set_up((files(__package__) / "shared_run.sql").read_text("utf-8"))

    def stop(self) -> None:
        self.db.run("update live_runs set is_stopped = true where run_id = ?", self.run_id)

    def is_going(self) -> bool | None:
        """Return whether the run is alive and not stopped, or None if it is unknown here."""
        rows = self.db.run("select owner, is_stopped from live_runs where run_id = ?", self.run_id)
        return next(
            (not is_stopped and self.db.is_alive(owner) for owner, is_stopped in rows), None
        )

    def put_study(self, content: bytes) -> str:
        """Leave bytes for the workers, and return their digest."""
        packed = zlib.compress(content, level=1)
        digest = hashlib.sha256(packed).hexdigest()
        query = "insert into live_parcels values (?, ?, ?, ?) on conflict do nothing"
        for start in range(0, len(packed), _PART_BYTES):
            self.db.run(query, self.run_id, digest, start, packed[start : start + _PART_BYTES])
        return digest

    def get_study(self, digest: str) -> bytes:
        """Return the pickled study. The digest keeps those who can write here from running code."""
        query = "select content from live_parcels where run_id = ? and digest = ? order by start"
        packed = b"".join(part for (part,) in self.db.run(query, self.run_id, digest))
        if hashlib.sha256(packed).hexdigest() != digest:
            raise RunStopped(f"The run's inputs were changed in {self.db.name}. Run again.")
        return zlib.decompress(packed)

    def send_message(self, kind: str, content: object) -> None:
        """Write to the flow's process. If it is gone, do nothing, and replies are still kept."""
        self.db.run(
            "insert into live_mail (run_id, kind, content)"
            " select run_id, ?, ? from live_runs where run_id = ?",
            kind,
            json.dumps(content),
            self.run_id,
        )

    def take_messages(self) -> list[tuple[str, Any]]:
        """Take all messages, in the order of sending."""
        query = "delete from live_mail where run_id = ? returning number, kind, content"
        rows = sorted(self.db.run(query, self.run_id))
        return [(kind, json.loads(content)) for _, kind, content in rows]

    def together(self) -> AbstractContextManager[object]:
        return self.db.transaction()

    def record(self, calls: Sequence[Record]) -> None:
        self.send_message("calls", calls)

    def keep_failure(self, key: str, reply: Reply) -> None:
        query = "insert into live_failures values (?, ?, ?) on conflict do nothing"
        self.db.run(query, self.run_id, key, json.dumps(asdict(reply)))

    def failures(self, keys: Collection[str]) -> dict[str, Reply]:
        query = "select key, reply from live_failures where run_id = ? and key in ({listed})"
        rows = self.db.run(query, self.run_id, json.dumps(list(keys)))
        return {key: Reply(**json.loads(reply)) for key, reply in rows}


@contextmanager
def open_shared_run(db: "Postgres", run_id: str) -> Iterator[SharedRun]:
    """Enter a run for the block, and clear away what killed runs left."""
    shared = SharedRun(db, run_id)
    db.run("delete from live_runs where pg_try_advisory_xact_lock_shared(owner)")
    db.run("insert into live_runs values (?, ?)", run_id, db.owner)
    try:
        yield shared
    finally:
        with suppress(RunStopped):
            db.run("delete from live_runs where run_id = ?", run_id)


class SharedGate:
    """Implements `Gate` by the functions in `shared_run.sql`, on the database's clock."""

    def __init__(
        self,
        shared: SharedRun,
        name: str,
        settings: EndpointSettings,
        concurrency: int,
        budget: float | None,
    ) -> None:
        self._db = shared.db
        self._who = (shared.run_id, name, shared.db.owner)
        gap = 60 / settings.requests_per_minute if settings.requests_per_minute else 0.0
        self._limits = (concurrency, gap, settings.tokens_per_minute, budget)
        self._counts_tokens = bool(settings.tokens_per_minute)
        self._budget = budget
        self.n_replies = 0
        self._db.run("insert into live_paces values (?, ?) on conflict do nothing", *self._who[:2])
        self._db.run("insert into live_holds values (?, ?, ?)", *self._who)

    def enter(self, n_tokens: int, ceiling: float) -> Ticket | float:
        query = "select * from pg_temp.enter(?, ?, ?, ?, ?, ?, ?, ?, ?)"
        [(verdict, amount, n_replies)] = self._db.run(
            query, *self._who, *self._limits, n_tokens, ceiling
        )
        self.n_replies = n_replies or 0
        match verdict:
            case "go":
                return Ticket(amount, n_tokens, ceiling)
            case "wait":
                return float(amount)
            case "full":
                return RECHECK_SECONDS
            case "refused":
                raise RunStopped(refusal(self._budget or 0.0, amount, ceiling))
        raise RunStopped("The run was stopped.")

    def leave(
        self, ticket: Ticket, n_tokens: int | None, cost: float | None, replied: bool
    ) -> None:
        unused = ticket.n_tokens - n_tokens if self._counts_tokens and n_tokens is not None else 0
        spent = ticket.ceiling if cost is None else cost
        used = (int(ticket.sent_at), unused, ticket.ceiling, spent, int(replied))
        query = "select pg_temp.leave(?, ?, ?, ?, ?, ?, ?, ?)"
        self.n_replies = self._db.run(query, *self._who, *used)[0][0] or 0

    def pause(self, seconds: float) -> None:
        self._db.run(
            "update live_paces"
            " set free_at = greatest(free_at, extract(epoch from clock_timestamp()) + ?)"
            " where run_id = ? and endpoint = ?",
            seconds,
            *self._who[:2],
        )
