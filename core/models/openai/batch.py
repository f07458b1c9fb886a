"""Send a hosted model's requests through the Batch API."""

import json
import logging
import threading
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from more_itertools import constrained_batches
from openai.types import Batch

from langgap.core.calls.batches import FULL_CODES, BatchLedger, QueueFull, Submission
from langgap.core.calls.caller import general_key
from langgap.core.calls.endpoint import PassingFault
from langgap.core.calls.money import Budget
from langgap.core.calls.progress import check_halt
from langgap.core.calls.reply import Deliver, Reply
from langgap.core.errors import RunStopped
from langgap.core.models.model import Request
from langgap.core.models.openai.backend import HostedBackend
from langgap.core.models.openai.batch_api import ENDED, BatchApi, Gone
from langgap.core.models.openai.failures import Failure

logger = logging.getLogger(__name__)
_MOST_REQUESTS = 50_000
_MOST_BYTES = 50_000_000  # A quarter of the limit, so that an upload fits one attempt's time.
_MOST_SUBMISSIONS = 3
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.25, 60
_LONGEST_WAIT_SECONDS = 600  # For room in the queue. Each try leaves a file behind.


@dataclass
class _Order:
    """The requests of one `send` that have no reply yet, by place."""

    todo: dict[int, Request]
    deliver: Deliver
    attempts: list[Generator[Request, Reply, None]]
    n_failures: Counter[int] = field(default_factory=Counter)
    wasted: dict[int, float] = field(default_factory=dict)  # Money for replies of no use.
    n_refusals: int = 0  # In a row, and by a queue that is empty.
    n_waits: int = 0

    def goes_again(self, place: int, reply: Reply) -> bool:
        """Return whether a request is to be sent with another token limit, and give it that."""
        try:
            self.todo[place] = self.attempts[place].send(reply)
        except StopIteration:
            return False
        return True

    def finish(self, place: int, reply: Reply) -> None:
        self.deliver(place, replace(reply, wasted=self.wasted.get(place, 0.0)))
        del self.todo[place]


@dataclass
class _Hold:
    """A request, and what is set aside for it in the queue and of the budget."""

    place: int
    request: Request
    n_tokens: int
    ceiling: float
    cost: float | None = None  # Unknown until its batch is collected: that goes on after a fault.


@dataclass(eq=False, repr=False)
class Batcher:
    """Sends a hosted model's requests in batches, in place of the back end's own `send`."""

    hosted: HostedBackend
    ledger: BatchLedger
    budget: Budget
    namespace: str
    halt: threading.Event

    def __post_init__(self) -> None:
        self._api = BatchApi(self.hosted)
        self._queue = self.hosted.batch_queue

    def send(self, requests: Sequence[Request], deliver: Deliver) -> None:
        attempts = list(map(self.hosted.reasoning.attempts, requests))
        order = _Order(dict(enumerate(map(next, attempts))), deliver, attempts)
        keys = list(map(self._key, requests))
        while order.todo:
            # Requests that differ only in their limit share a key, and so take turns.
            places = {keys[place]: place for place in order.todo}
            with self._admitted(order, places) as holds:
                refusal = self._run(order, holds)
                is_blocked = bool(refusal) and self._make_room(order, holds, str(refusal))
            if is_blocked:
                delay = min(_LONGEST_WAIT_SECONDS, _FIRST_POLL_SECONDS * 2**order.n_waits)
                check_halt(self.halt, delay)
                order.n_waits = min(order.n_waits + 1, 20)

    def _run(self, order: _Order, holds: dict[str, _Hold]) -> QueueFull | None:
        """Deliver what the held requests' batches give. Return why one was turned away, if so."""
        submissions, refusal = self._submit({key: hold.request for key, hold in holds.items()})
        collected: set[str] = set()
        for submission in submissions:
            batch = self._await(submission)
            errors = (batch.errors and batch.errors.data) or []
            if batch.status == "failed" and any(each.code in FULL_CODES for each in errors):
                self.ledger.remove_file(submission.file_id)
                refusal = QueueFull(" ".join(each.message or "" for each in errors))
            else:
                self._collect(order, holds, submission, batch)
                collected.update(submission.sent)
                order.n_refusals = order.n_waits = 0
        for key in holds.keys() - collected:
            holds[key].cost = 0.0
        if not refusal:
            self._queue.widen()
        return refusal

    def _collect(
        self, order: _Order, holds: dict[str, _Hold], submission: Submission, batch: Batch
    ) -> None:
        lines, stop = self._api.results(batch), self._ending(batch, submission)
        for key, sent in submission.sent.items():
            hold, billed = holds[key], None
            try:
                reply = self._read(lines.get(key), sent | {"batch": submission.batch_id})
            except RunStopped as fault:
                reply, stop = None, fault
            except PassingFault as fault:
                order.n_failures[hold.place] += 1
                is_spent = order.n_failures[hold.place] == _MOST_SUBMISSIONS
                reply = Reply("", "error", detail=fault.detail) if is_spent else None
                billed = fault.billed
            billed = billed or reply
            hold.cost = self._cost(hold.request, billed) if billed else 0.0
            is_usable = reply and self._will_do(hold.request, reply)
            is_usable = reply and is_usable and not order.goes_again(hold.place, reply)
            if hold.cost and not (is_usable and billed is reply):
                order.wasted[hold.place] = order.wasted.get(hold.place, 0.0) + hold.cost
            if reply and is_usable:
                order.finish(hold.place, reply)
        self.ledger.remove(submission)
        if stop:
            raise stop

    def _make_room(self, order: _Order, holds: dict[str, _Hold], message: str) -> bool:
        """Send less at once from now on. Return whether to wait first, since less is too much."""
        is_alone = len(holds) == 1
        self._queue.narrow(message, is_blocked=is_alone)
        if not is_alone:
            return False
        if self._api.is_any_running():
            logger.info("The Batch API's queue is full. Waiting for other batches to end.")
            return True
        [hold], said = holds.values(), self.hosted.connection.keys.quote(message)
        if hold.n_tokens > self._queue.limit:
            order.finish(hold.place, Reply("", "too_long", detail=said, is_over_allowance=True))
            return False
        order.n_refusals += 1
        if order.n_refusals == _MOST_SUBMISSIONS:
            raise RunStopped(
                f"The Batch API takes not even one call: {said} Run again later, or leave out "
                "--batch."
            )
        return True

    def _key(self, request: Request) -> str:
        identity = self.hosted.cache_identity or self.hosted.identity
        return general_key(identity, self.namespace, request.fields())

    def _cost(self, request: Request, reply: Reply) -> float | None:
        price, most = self.hosted.price, self.hosted.most_usage(request)
        cost = price.at_most(reply, most)
        if overbilling := self.hosted.overbilling:
            overbilling.observe(reply, cost, price.of_usage(most) or 0.0, most.output_tokens or 0)
        return cost

    @contextmanager
    def _admitted(self, order: _Order, places: dict[str, int]) -> Iterator[dict[str, _Hold]]:
        """Hold as many requests as the budget and the queue allow, and at least one."""
        holds: dict[str, _Hold] = {}
        try:
            for key, place in places.items():
                while not (hold := self._hold(place, order.todo[place])) and not holds:
                    check_halt(self.halt, _FIRST_POLL_SECONDS)
                if not hold:
                    break
                holds[key] = hold
            yield holds
        finally:
            for hold in holds.values():
                self.budget.settle(hold.ceiling, hold.cost)
                self._queue.give_back(hold.n_tokens)

    def _hold(self, place: int, request: Request) -> _Hold | None:
        overbilling, n_tokens = self.hosted.overbilling, self.hosted.prompt_tokens(request)
        # Under a budget, one call goes first, to see what the model is billed for.
        is_first = bool(overbilling and not overbilling.has_seen_a_reply)
        if not self._queue.take(n_tokens, alone=is_first):
            return None
        ceiling = self.hosted.price.of_usage(self.hosted.most_usage(request)) or 0.0
        ceiling += overbilling.surcharge if overbilling else 0.0
        if self.budget.hold(ceiling):
            return _Hold(place, request, n_tokens, ceiling)
        self._queue.give_back(n_tokens)
        return None

    def _submit(self, requests: dict[str, Request]) -> tuple[list[Submission], QueueFull | None]:
        """Return the batches that hold the requests, starting one for those that are in none."""
        with self.ledger.lock:
            submissions = list(filter(self._has_begun, self.ledger.find(requests)))
            pending = {key for submission in submissions for key in submission.sent}
            fresh = {key: request for key, request in requests.items() if key not in pending}
            for content, sent in self._files(fresh):
                file_id = self._api.upload(content)
                self.ledger.enter(self.hosted.identity, file_id, sent)
                try:
                    self.ledger.confirm(file_id, batch_id := self._api.start(file_id))
                except QueueFull as refusal:
                    self.ledger.remove_file(file_id)
                    return submissions, refusal
                submissions.append(Submission(file_id, batch_id, sent))
        return submissions, None

    def _has_begun(self, submission: Submission) -> bool:
        """Return whether a file became a batch. If not, forget it: it may hold needless calls."""
        if not submission.batch_id:
            submission.batch_id = self._api.find(submission.file_id)
            if submission.batch_id:
                self.ledger.confirm(submission.file_id, submission.batch_id)
            else:
                self.ledger.remove_file(submission.file_id)
        return bool(submission.batch_id)

    def _files(self, requests: dict[str, Request]) -> Iterator[tuple[bytes, dict[str, Any]]]:
        """Yield each file to upload, with its requests' settings by key."""

        def entry(key: str) -> tuple[bytes, str, dict[str, Any]]:
            sent, body = self.hosted.compose(requests[key])
            line = {"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": body}
            return f"{json.dumps(line)}\n".encode(), key, sent

        for own in constrained_batches(
            map(entry, requests), _MOST_BYTES, _MOST_REQUESTS, lambda e: len(e[0]), strict=False
        ):
            yield b"".join(line for line, *_ in own), {key: sent for _, key, sent in own}

    def _await(self, submission: Submission) -> Batch:
        """Return the batch once it has ended."""
        assert submission.batch_id
        logger.info(f"Waiting for {len(submission.sent):,} calls in batch {submission.batch_id}.")
        delay = _FIRST_POLL_SECONDS
        try:
            while (batch := self._api.look(submission.batch_id)).status not in ENDED:
                check_halt(self.halt, delay)
                delay = min(_LONGEST_POLL_SECONDS, delay * 1.5)
        except Gone:
            raise RunStopped(
                f"The service does not know batch {submission.batch_id}. Use a key of the project "
                f"that submitted it. If it is gone for good, delete {self.ledger.path}; every "
                "call that waits in a batch is then submitted anew."
            ) from None
        return batch

    def _ending(self, batch: Batch, submission: Submission) -> RunStopped | None:
        """Return the reason to stop once a batch's finished calls are stored, if there is one."""
        if batch.status == "cancelled":
            return RunStopped(f"Batch {batch.id} was cancelled. Run again to submit what is left.")
        if batch.status == "failed":
            errors = (batch.errors and batch.errors.data) or []
            failure = Failure.read(200, [each.to_dict() for each in errors[:1]], {})
            if any(self.hosted.adapt(failure, sent) for sent in submission.sent.values()):
                return None
            said = self.hosted.connection.keys.quote(failure.message)
            return RunStopped(f"Batch {batch.id} failed: {said} Mend that, or leave out --batch.")
        return None

    def _read(self, line: Any, sent: dict[str, Any]) -> Reply | None:
        """Return a line's reply, or None if the request is to go again with other settings."""
        response = (line or {}).get("response") or {}
        status = response.get("status_code")
        if isinstance(status, int) and status != 200:
            failure = Failure.read(status, response.get("body"), {})
            if self.hosted.adapt(failure, sent):
                return None
            return self.hosted.faults.failed(failure, sent)
        if reply := self.hosted.read(response.get("body"), sent):
            return reply
        if self.hosted.adapt(Failure.read(200, line, {}), sent):  # An error without a status.
            return None
        raise PassingFault("The batch ended without a reply to this call.")

    def _will_do(self, request: Request, reply: Reply) -> bool:
        """Return whether a reply will do: an earlier run may have asked under another limit."""
        if reply.token_limit in (0, request.max_tokens):
            return True
        is_default = self.hosted.will_do(request, reply)
        return reply.is_whole and (is_default or reply.fits(request.max_tokens))
