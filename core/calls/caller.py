"""The path of every call: look it up, share it if in flight, else send it; then record it."""

import json
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import Any, Generic, TypeVar

from langgap.core.calls.cache import Cache
from langgap.core.calls.journal import Journal
from langgap.core.calls.money import Price, Usage
from langgap.core.calls.plan import Plan
from langgap.core.calls.progress import Job, check_halt
from langgap.core.calls.reply import CutCheck, Deliver, Reply
from langgap.core.files.digest import fingerprint, to_json
from langgap.core.store.writer import Record

logger = logging.getLogger(__name__)

R = TypeVar("R")

# An empty or cut-off reply is paid for and would come again; a failure might not.
_KEPT = {"stop", "length", "refused"}
_POLL_SECONDS = 0.1
_POLLS_BEFORE_SAYING_SO = 100


@dataclass(frozen=True)
class Service(Generic[R]):
    """Something that answers requests of one kind."""

    name: str
    identity: str
    namespace: str
    price: Price
    send: Callable[[Sequence[R], Deliver], None]
    describe: Callable[[R], dict[str, Any]]  # All that shapes the reply; holds `prompt`.
    estimate: Callable[[R], Usage]
    # The identity with its keys, if it has any. It is only ever hashed.
    cache_identity: str | None = field(default=None, repr=False)
    cut_check: CutCheck | None = None
    # Whether a cached reply serves a request. None leaves that to their token limits.
    will_do: Callable[[R, Reply], bool | None] = lambda *_: None
    # If set, only this attempt's replies are reused, and they replace older ones in the cache.
    attempt: str = ""
    is_text: bool = True  # If not, as with a vector, `calls` leaves its replies out.


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    reply: Reply


class Caller:
    """Makes a run's calls, from any number of threads. Given a plan, it only counts them."""

    def __init__(self, cache: Cache, journal: Journal, plan: Plan | None = None) -> None:
        self.halt = threading.Event()
        self.cache = cache
        self._journal = journal
        self._plan = plan
        self._lock = threading.Lock()
        self._in_flight: dict[str, Future[Reply]] = {}

    def call(self, service: Service[R], requests: Sequence[R], job: Job) -> list[Call]:
        """Return one call per request, in order."""
        order = _Order(service, requests, job)
        # A reply is stored before it leaves `_in_flight`, so under the lock it is in one of them.
        with self._lock:
            replies = self._look_up(order, [k for k in order.asks if k not in self._in_flight])
            own = [key for key in order.asks if key not in replies and key not in self._in_flight]
            self._in_flight |= {key: Future() for key in own}
            awaited = {key: self._in_flight[key] for key in order.asks if key not in replies}
        try:
            self._record(order, replies, is_cached=True)
            if self._plan:
                self._hand_over(order, dict.fromkeys(own, Reply("", "planned")), is_cached=False)
            else:
                self._obtain(order, own)
        except BaseException as error:
            with self._lock:
                for key in own:
                    if not awaited[key].done():
                        self._in_flight.pop(key).set_exception(error)
            raise
        arrived = {key: future.result() for key, future in awaited.items()}
        # Some cuts show only beside the replies that came later.
        cuts = self._drop_cuts(order, arrived)
        for key, reply in cuts.items():
            self._store(order, key, reply)
        replies |= arrived | cuts
        return [Call(_call_id(key, replies[key]), replies[key]) for key in order.keys]

    def _obtain(self, order: "_Order[R]", keys: list[str]) -> None:
        """Send the requests, or wait for the other process that is sending them."""
        n_idle_polls = 0
        while keys:
            with self.cache.claiming(keys) as claimed:
                # Another process stores a reply before it gives up its claim.
                found = self._look_up(order, keys)
                self._hand_over(order, found, is_cached=True)
                self._send(order, [key for key in keys if key in claimed and key not in found])
            keys = [key for key in keys if key not in claimed and key not in found]
            n_idle_polls = 0 if claimed or found else n_idle_polls + 1
            if n_idle_polls == _POLLS_BEFORE_SAYING_SO:
                logger.info(f"Another process is making {len(keys):,} of these calls. Waiting.")
            if keys:
                check_halt(self.halt, _POLL_SECONDS)

    def _send(self, order: "_Order[R]", keys: list[str]) -> None:
        def deliver(index: int, reply: Reply) -> None:
            ask = order.asks[keys[index]]
            reply = replace(
                reply, received_at=time.time_ns() // 1000, attempt=order.service.attempt
            )
            reply = reply.storable(max(ask.fields.get("max_tokens", 0), reply.token_limit))
            if check := order.service.cut_check:
                reply = check.on_arrival(ask.text, reply)
            self._hand_over(order, {keys[index]: reply}, is_cached=False)

        if keys:
            order.service.send([order.asks[key].request for key in keys], deliver)

    def _hand_over(self, order: "_Order[R]", replies: dict[str, Reply], *, is_cached: bool) -> None:
        """Record replies, store the new ones, and hand them to the threads that wait."""
        if is_cached:
            self._record(order, replies, is_cached=True)
        else:
            # Or a worker could find a reply that has no record yet, and book it as costing nothing.
            with self._journal.together():
                for key, reply in replies.items():
                    self._store(order, key, reply)
                self._record(order, replies, is_cached=False)
        with self._lock:
            for key, reply in replies.items():
                self._in_flight.pop(key).set_result(reply)

    def _store(self, order: "_Order[R]", key: str, reply: Reply) -> None:
        stored = (order.service.name, order.service.namespace, reply.stored())
        is_over_window = reply.finish == "too_long" and not reply.is_over_allowance
        if reply.attempt and (is_over_window or reply.finish in _KEPT):
            self.cache.drop(order.asks[key].places(key))
        if is_over_window and (window_key := order.asks[key].window_key):
            self.cache.put(window_key, *stored)
        if reply.finish not in _KEPT:
            self._journal.keep_failure(key, reply)
            return
        if not (reply.is_whole and self.cache.put(order.asks[key].general_key, *stored)):
            self.cache.put(key, *stored)

    def _look_up(self, order: "_Order[R]", keys: list[str]) -> dict[str, Reply]:
        """Return the cached replies that will do, and this run's failures."""
        failures = self._journal.failures(keys)  # A plan's calls so far are among them.
        if self._plan:
            keys = [key for key in keys if not self._plan.is_new(order.asks[key].text)]
        stored = self.cache.get([each for key in keys for each in order.asks[key].places(key)])
        if attempt := order.service.attempt:
            stored = {key: each for key, each in stored.items() if each.get("attempt") == attempt}
        replies = {}
        for key in keys:
            ask = order.asks[key]
            for place in filter(stored.__contains__, (key, ask.general_key)):
                reply = Reply(**stored[place])
                if (will_do := order.service.will_do(ask.request, reply)) is None:
                    will_do = place == key or reply.fits(ask.fields.get("max_tokens", inf))
                if will_do:
                    replies[key] = reply
                    break
                if place == key and not self._plan:
                    self.cache.drop([key])
            if key not in replies and ask.window_key in stored:
                replies[key] = Reply(**stored[ask.window_key])
        # These are asked again, since the server may have a larger window by now.
        for key in self._drop_cuts(order, replies):
            del replies[key]
        return failures | replies

    def _drop_cuts(self, order: "_Order[R]", replies: dict[str, Reply]) -> dict[str, Reply]:
        """Take the replies to cut prompts out of the cache, and return them as `too_long`."""
        if not (check := order.service.cut_check):
            return {}
        cuts = check.find_cuts({key: (order.asks[key].text, replies[key]) for key in replies})
        if cuts and not self._plan:
            self.cache.drop([*cuts, *(order.asks[key].general_key for key in cuts)])
        return cuts

    def _record(self, order: "_Order[R]", replies: dict[str, Reply], *, is_cached: bool) -> None:
        service, job, records = order.service, order.job, []
        for key, reply in replies.items():
            ask = order.asks[key]
            job.replied_at = time.monotonic()
            job.advance(order.counts[key] / len(order.keys))
            # A look-up without text, such as for a service's languages, is no part of the results.
            if not ask.text:
                continue
            if self._plan is None:
                records.append(_row(order, key, reply, is_cached))
            elif reply.finish != "planned":
                self._plan.add_cached(key, job.stage, service.name)
            elif not is_cached:
                usage = service.estimate(ask.request)
                cost = service.price.of_usage(usage)
                self._plan.add(job.stage, service.name, usage, len(ask.text), cost)
        if records:
            self._journal.record(records)


@dataclass(frozen=True)
class _Ask(Generic[R]):
    """A request, and the other keys under which its reply may be cached."""

    request: R
    fields: dict[str, Any]
    text: str
    scope: tuple[str, str]  # The service's identity, and the namespace.
    window_key: str  # Where `too_long` is kept for the window that the server states, if it does.

    @cached_property
    def general_key(self) -> str:
        return general_key(*self.scope, self.fields)

    def places(self, key: str) -> list[str]:
        return [key, self.general_key, *([self.window_key] if self.window_key else [])]


class _Order(Generic[R]):
    """The requests of one `call`, by key."""

    def __init__(self, service: Service[R], requests: Sequence[R], job: Job) -> None:
        self.service = service
        self.job = job
        self.keys: list[str] = []
        self.asks: dict[str, _Ask[R]] = {}
        scope = service.cache_identity or service.identity, service.namespace
        window = service.cut_check and service.cut_check.stated_window
        for request in requests:
            fields = service.describe(request)
            self.keys.append(key := fingerprint(*scope, fields))
            if key not in self.asks:
                window_key = fingerprint(key, window) if window else ""
                self.asks[key] = _Ask(request, fields, text_of(fields), scope, window_key)
        self.counts = Counter(self.keys)


def general_key(identity: str, namespace: str, request: dict[str, Any]) -> str:
    """Return the key of a request under any token limit.

    A reply that ended by itself is stored there, so that raising the limit for the few that were
    cut off does not pay for all the others again.
    """
    rest = {name: value for name, value in request.items() if name != "max_tokens"}
    return fingerprint(identity, namespace, rest)


def _call_id(key: str, reply: Reply) -> str:
    """Return an id that tells a reply from the one that it replaced."""
    return fingerprint(key, reply.attempt) if reply.attempt else key


def text_of(request: dict[str, Any]) -> str:
    """Return all the text that a service reads in a request."""
    parts = [request.get(part, "") for part in ("system", "prompt", "continuation", "schema")]
    return "".join([*parts, *(turn["content"] for turn in request.get("history", ()))])


def _row(order: _Order[Any], key: str, reply: Reply, is_cached: bool) -> Record:
    """Return a call as a row of `calls`."""
    service, job, request = order.service, order.job, order.asks[key].fields
    price = service.price.of(reply)
    return {
        "call_id": _call_id(key, reply),
        "stage": job.stage,
        "model": service.name,
        "language": job.language,
        "repeat": request.get("repeat", 0),
        "identity": service.identity,
        "system": request.get("system"),
        "prompt": request["prompt"],
        "continuation": request.get("continuation"),
        "request": to_json(reply.sent | _conversation(request)),
        "reply": reply.text if service.is_text else None,
        "finish": reply.finish,
        "detail": reply.detail,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "cached_tokens": reply.cached_tokens,
        "characters": len(order.asks[key].text),
        "latency_seconds": reply.latency_seconds,
        "first_piece_seconds": reply.first_piece_seconds,
        "price": None if price is None else price + reply.wasted,
        "list_price": service.price.of(reply, at_list_price=True),
        "is_cached": is_cached,
        "received_at": reply.received_at,
    }


def _conversation(request: dict[str, Any]) -> dict[str, Any]:
    """Return the parts of a request that have no column in `calls`, and that no reply stores."""
    history = {"history": request["history"]} if "history" in request else {}
    return history | ({"schema": json.loads(request["schema"])} if "schema" in request else {})
