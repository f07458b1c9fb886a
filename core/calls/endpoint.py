"""The limits and retries of one remote service, shared by every stage and shard of a run."""

import asyncio
import random
import re
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from langgap.core.calls.money import Budget, Overbilling
from langgap.core.calls.reply import Deliver, Reply
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.settings import EndpointSettings

_WINDOW_SECONDS = 61  # The service's minute starts a little after ours.
_FULL_RECHECK_SECONDS = 0.05
RECHECK_SECONDS = 0.01
T = TypeVar("T")
Attempt = Callable[[], Awaitable[Reply]]
_LONGEST_PAUSE_SECONDS = 600
_GRACE_SECONDS = 2  # A call in flight is paid for, so a stopping run gives it time to land.


@dataclass(slots=True)
class Ticket:
    """An admitted attempt, and the tokens and money that are set aside for it."""

    sent_at: float
    n_tokens: int
    ceiling: float


class Pacer:
    """Spaces requests evenly, and counts tokens over a sliding minute."""

    def __init__(self, requests_per_minute: float | None, tokens_per_minute: int | None) -> None:
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._token_limit = tokens_per_minute
        self._free_at = 0.0
        self._recent: deque[Ticket] = deque()
        self._n_recent_tokens = 0

    def pause(self, until: float) -> None:
        self._free_at = max(self._free_at, until)

    def wait(self, n_tokens: int, now: float) -> float:
        """Return how long to wait before asking again, or 0 if a request may go now."""
        while self._recent and self._recent[0].sent_at <= now - _WINDOW_SECONDS:
            self.correct(self._recent.popleft(), 0)
        # A request larger than the limit goes alone, and the service decides.
        limit = self._token_limit
        is_full = limit and self._recent and self._n_recent_tokens + n_tokens > limit
        return max(self._free_at - now, _FULL_RECHECK_SECONDS if is_full else 0.0)

    def take(self, n_tokens: int, now: float, ceiling: float = 0.0) -> Ticket:
        """Count a request as sent, with the most tokens that it may use."""
        self._free_at = now + self._gap
        ticket = Ticket(now, n_tokens, ceiling)
        self._recent.append(ticket)
        self._n_recent_tokens += n_tokens
        return ticket

    def correct(self, ticket: Ticket, n_tokens: int) -> None:
        """Replace a request's allowance by what it used, unless its minute has passed."""
        if ticket.n_tokens:
            self._n_recent_tokens += n_tokens - ticket.n_tokens
            ticket.n_tokens = n_tokens


class Gate(Protocol):
    """One endpoint's gate, used from its event loop alone."""

    n_replies: int  # How many attempts have got through so far.

    def enter(self, n_tokens: int, ceiling: float) -> Ticket | float:
        """Return a ticket, or the seconds to wait. Raise RunStopped if the budget is used up."""

    def leave(
        self, ticket: Ticket, n_tokens: int | None, cost: float | None, replied: bool
    ) -> None:
        """Replace what was set aside by what was used. An unknown amount counts in full."""

    def pause(self, seconds: float) -> None:
        """Admit nothing for a while."""


class LocalGate:
    """Implements `Gate` for a run in one process, where `Endpoint` alone limits concurrency."""

    def __init__(self, settings: EndpointSettings, budget: Budget) -> None:
        self._pacer = Pacer(settings.requests_per_minute, settings.tokens_per_minute)
        self._budget = budget
        self.n_replies = 0

    def enter(self, n_tokens: int, ceiling: float) -> Ticket | float:
        if wait := self._pacer.wait(n_tokens, time.monotonic()):
            return wait
        if not self._budget.hold(ceiling):
            return RECHECK_SECONDS
        return self._pacer.take(n_tokens, time.monotonic(), ceiling)

    def leave(
        self, ticket: Ticket, n_tokens: int | None, cost: float | None, replied: bool
    ) -> None:
        self._budget.settle(ticket.ceiling, cost)
        if n_tokens is not None:
            self._pacer.correct(ticket, n_tokens)
        self.n_replies += replied

    def pause(self, seconds: float) -> None:
        self._pacer.pause(time.monotonic() + seconds)


@dataclass
class PassingFault(Exception):
    """An attempt failed in a way that another may not."""

    detail: str
    is_rate_limit: bool = False
    is_unreachable: bool = False
    retry_after: float | None = None
    is_free: bool = False  # The service said no. After a time-out or a reset it may have billed.
    billed: Reply | None = None  # What came back, if it says what the attempt used.


@dataclass(frozen=True, slots=True)
class PendingCall:
    """A call, and the most that one attempt at it may use."""

    attempt: Attempt
    n_tokens: int = 0
    ceiling: float = 0.0
    price: Callable[[Reply], float | None] = lambda _: 0.0
    overbilling: Overbilling | None = None  # Its model's, under a budget.
    most_output: int = 0  # In tokens.
    returns_unused: bool = True  # Whether the limit per minute gets unused tokens back.
    least_patience: float = 0  # In seconds, for a call that may outlast the endpoint's time-out.
    # If so by the time that it would be admitted, it is not made, and its reply is `planned`.
    is_outdated: Callable[[], bool] = lambda: False


# Begun when its turn comes, and sent each reply. It may then yield a call to make in its place.
Retakes = Generator[PendingCall, Reply, None]


class Endpoint:
    """Runs calls on an event loop of its own. This is the only layer that retries a call."""

    def __init__(self, name: str, settings: EndpointSettings, concurrency: int, gate: Gate) -> None:
        self.name = name
        self.settings = settings
        self.concurrency = concurrency
        self._slots = asyncio.Semaphore(self.concurrency)
        self._gate = gate
        self._turn = asyncio.Lock()
        self._n_replies = 0
        self.n_unanswered = 0
        self._fault: LanggapError | None = None
        self._calls: set[asyncio.Task[None]] = set()
        self._in_flight: set[asyncio.Task[Any] | None] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name=name, daemon=True)
        self._thread.start()

    def send(self, pending_calls: Sequence[PendingCall | Retakes], deliver: Deliver) -> None:
        """Make the calls, deliver each reply as it arrives, and return when all have."""
        self.wait_for(self._send(pending_calls, deliver))

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the endpoint's loop."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def stop(self) -> None:
        """Make every waiting and future `send` raise."""
        self._loop.call_soon_threadsafe(self._stop, RunStopped("The run was stopped."))

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _send(self, pending_calls: Sequence[PendingCall | Retakes], deliver: Deliver) -> None:
        calls = [
            asyncio.create_task(self._call(index, pending, deliver))
            for index, pending in enumerate(pending_calls)
        ]
        self._calls.update(calls)
        self.n_unanswered += len(calls)
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        self._calls.difference_update(calls)
        if self._fault:
            raise type(self._fault)(str(self._fault))
        for outcome in outcomes:
            if outcome is not None:
                raise outcome

    async def _call(self, index: int, pending: PendingCall | Retakes, deliver: Deliver) -> None:
        async with self._slots:
            try:
                # Storing the reply before freeing the slot bounds what a kill can lose.
                deliver(index, await self._retake(pending))
            except LanggapError as fault:
                self._stop(fault)
            finally:
                self.n_unanswered -= 1

    async def _retake(self, calls: PendingCall | Retakes) -> Reply:
        """Return the last call's reply, which bears the cost of those before it."""
        if isinstance(calls, PendingCall):
            return await self._retry(calls)
        pending, wasted = next(calls), 0.0
        with suppress(StopIteration):
            while True:
                reply = await self._retry(pending)
                made, pending = pending, calls.send(reply)
                wasted += reply.wasted + (made.price(reply) or 0.0)
        return replace(reply, wasted=reply.wasted + wasted) if wasted else reply

    async def _retry(self, pending: PendingCall) -> Reply:
        """Make attempts until one gives a reply, or there have been too many."""
        n_failures, wasted = 0, 0.0
        n_replies_at_start, n_replies_seen = self._n_replies, self._gate.n_replies
        while True:
            try:
                reply = await self._try(pending)
                return replace(reply, wasted=wasted) if wasted else reply
            except PassingFault as caught:
                fault = caught
            wasted += (fault.billed and pending.price(fault.billed)) or 0.0
            # While other calls get through, a 429 means only that it was not this one's turn.
            if not (fault.is_rate_limit and self._gate.n_replies > n_replies_seen):
                n_failures += 1
            n_replies_seen = self._gate.n_replies
            if n_failures < self.settings.max_attempts:
                await self._back_off(fault, n_failures)
            elif fault.is_unreachable and self._n_replies == n_replies_at_start:
                raise RunStopped(f"{fault.detail} Check its address, and that it is running.")
            else:
                detail = fault.detail + f" Tried {n_failures} times." * (n_failures > 1)
                return Reply("", "error", detail=detail, wasted=wasted)

    async def _try(self, pending: PendingCall) -> Reply:
        if not (ticket := await self._admit(pending)):
            return Reply("", "planned")
        sent_at = time.monotonic()
        reply = n_tokens = cost = None
        self._in_flight.add(asyncio.current_task())
        seconds = max(self.settings.timeout_seconds, pending.least_patience)
        try:
            async with asyncio.timeout(seconds):
                reply = await pending.attempt()
            n_tokens, cost = _used(pending, reply)
            self._n_replies += 1
            return replace(
                reply, latency_seconds=reply.latency_seconds or time.monotonic() - sent_at
            )
        except TimeoutError:
            raise PassingFault(f"No reply in {seconds:g} s.") from None
        except PassingFault as fault:
            if fault.is_free or fault.is_unreachable:
                n_tokens, cost = 0, 0.0
            elif fault.billed and fault.billed.output_tokens is not None:
                n_tokens, cost = _used(pending, fault.billed)
            raise
        finally:
            self._in_flight.discard(asyncio.current_task())
            if pending.overbilling:
                pending.overbilling.n_in_flight -= 1
            self._gate.leave(ticket, n_tokens, cost, reply is not None)

    async def _admit(self, pending: PendingCall) -> Ticket | None:
        """Wait, first come first served, until the gate allows an attempt."""
        async with self._turn:
            # Calls that start in one turn of the loop come back together, and then each waits
            # for all the others to be handled, wave after wave.
            await asyncio.sleep(0)
            while not self._fault:
                if pending.is_outdated():
                    return None
                outcome = self._enter(pending)
                if isinstance(outcome, Ticket):
                    return outcome
                await asyncio.sleep(outcome)
        raise asyncio.CancelledError

    def _enter(self, pending: PendingCall) -> Ticket | float:
        """As `Gate.enter`, with more set aside for a model that may be overbilled."""
        if not (overbilling := pending.overbilling):
            return self._gate.enter(pending.n_tokens, pending.ceiling)
        if not overbilling.has_room:
            return RECHECK_SECONDS
        outcome = self._gate.enter(pending.n_tokens, pending.ceiling + overbilling.surcharge)
        overbilling.n_in_flight += isinstance(outcome, Ticket)
        return outcome

    async def _back_off(self, fault: PassingFault, n_failures: int) -> None:
        # Rate limits are counted by the minute, so their waits must add up to more than one.
        first, longest = (1.0, 60.0) if fault.is_rate_limit else (0.25, 8.0)
        delay = min(longest, first * 2 ** min(10, n_failures - 1)) * random.uniform(0.5, 1)
        if fault.retry_after is not None:
            delay = fault.retry_after
        if delay > _LONGEST_PAUSE_SECONDS:
            raise RunStopped(
                f"{self.name} asks for a pause of {delay / 60:.0f} minutes. Run again after that."
            )
        if fault.is_rate_limit:
            self._gate.pause(delay)
        else:
            await asyncio.sleep(delay)

    def _stop(self, fault: LanggapError) -> None:
        if self._fault:
            return
        self._fault = fault
        for call in self._calls:
            self._loop.call_later(_GRACE_SECONDS if call in self._in_flight else 0, call.cancel)


def _used(pending: PendingCall, reply: Reply) -> tuple[int | None, float | None]:
    """Return the tokens and the money that an attempt took, where they are known."""
    cost = pending.price(reply)
    if pending.overbilling:
        pending.overbilling.observe(reply, cost, pending.ceiling, pending.most_output)
    if reply.input_tokens is None or reply.output_tokens is None or not pending.returns_unused:
        return None, cost
    return reply.input_tokens + reply.output_tokens, cost


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a service asks to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        moment = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0.0, (moment - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None


def checked_address(url: str, source: str) -> str:
    """Return a service's address, which must hold no key. `source` is where the user set it."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(f"Set {source} to an address that starts with http:// or https://.")
    if parts.username or parts.query:
        raise InputError(f"{source} holds a login or a query. Give the key in a variable instead.")
    return url.strip().rstrip("/")
