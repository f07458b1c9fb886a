"""The path of every call: look it up, share it if in flight, else send it; then record it."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from math import inf
from typing import Any, Generic, TypeVar

from langgap.core.models.backend import Deliver, Reply
from langgap.core.models.plan import Plan
from langgap.core.models.prices import Price, Usage
from langgap.core.progress import Step
from langgap.core.store.cache import Cache, fingerprint, to_json
from langgap.core.store.writer import Record, RunWriter

R = TypeVar("R")

# An empty or cut-off reply is paid for and would come again; a failure might not.
_KEPT = {"stop", "length", "refused"}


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


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    reply: Reply


class Caller:
    """Makes a run's calls, from any number of threads. Given a plan, it only counts them."""

    def __init__(self, cache: Cache, writer: RunWriter, plan: Plan | None = None) -> None:
        self._cache = cache
        self._writer = writer
        self._plan = plan
        self._lock = threading.Lock()
        self._in_flight: dict[str, Future[Reply]] = {}
        self._unstored: dict[str, Reply] = {}  # Failures, which a run does not send twice.
        self._recorded: set[str] = set()

    def call(self, service: Service[R], requests: Sequence[R], step: Step) -> list[Call]:
        """Return one call per request, in order."""
        described = [service.describe(request) for request in requests]
        keys = [fingerprint(service.identity, service.namespace, fields) for fields in described]
        places = {key: place for place, key in enumerate(keys)}
        unlimited = {key: _without_limit(service, described[at]) for key, at in places.items()}
        shares = {key: count / len(keys) for key, count in Counter(keys).items()}
        replies, awaited, claimed = self._claim(unlimited)

        def record(key: str, reply: Reply, is_cached: bool) -> None:
            step.advance(shares[key])
            fields = described[places[key]]
            # A look-up without text, such as for a service's languages, is no part of the results.
            if not (_n_characters(fields) and self._is_first_use(key)):
                return
            if self._plan is None:
                self._writer.add("calls", [_record(key, service, fields, reply, step, is_cached)])
            elif is_cached:
                self._plan.add_cached(step.stage, service.name)
            else:
                usage = service.estimate(requests[places[key]])
                cost = service.price.of_usage(usage)
                self._plan.add(step.stage, service.name, usage, _n_characters(fields), cost)

        def deliver(index: int, reply: Reply) -> None:
            key = claimed[index]
            if reply.finish in _KEPT:
                stored = (service.name, service.namespace, _fields(reply))
                if not (reply.finish == "stop" and self._cache.put(unlimited[key][0], *stored)):
                    self._cache.put(key, *stored)
            else:
                self._unstored[key] = reply
            record(key, reply, is_cached=False)
            with self._lock:
                self._in_flight.pop(key).set_result(reply)

        try:
            for key, reply in replies.items():
                record(key, reply, is_cached=True)
            if claimed:
                send = service.send if self._plan is None else _rehearse
                send([requests[places[key]] for key in claimed], deliver)
        except BaseException as error:
            self._release([key for key in claimed if not awaited[key].done()], error)
            raise
        replies |= {key: future.result() for key, future in awaited.items()}
        return [Call(key, replies[key]) for key in keys]

    def _claim(
        self, keys: dict[str, tuple[str, float]]
    ) -> tuple[dict[str, Reply], dict[str, Future[Reply]], list[str]]:
        """Return the replies at hand, those to come, and which of these this thread must send."""
        # A reply is stored before it leaves `_in_flight`, so under the lock it is in one of them.
        with self._lock:
            replies = self._look_up({k: v for k, v in keys.items() if k not in self._in_flight})
            awaited, claimed = {}, []
            for key in keys:
                if key in self._in_flight:
                    awaited[key] = self._in_flight[key]
                elif key in self._unstored:
                    replies[key] = self._unstored[key]
                elif key not in replies:
                    awaited[key] = self._in_flight[key] = Future()
                    claimed.append(key)
        return replies, awaited, claimed

    def _look_up(self, keys: dict[str, tuple[str, float]]) -> dict[str, Reply]:
        stored = self._cache.get([*keys, *(general for general, _ in keys.values())])
        replies = {}
        for key, (general, limit) in keys.items():
            if key in stored:
                replies[key] = Reply(**stored[key])
            elif general in stored and _fits(reply := Reply(**stored[general]), limit):
                replies[key] = reply
        return replies

    def _release(self, keys: list[str], error: BaseException) -> None:
        with self._lock:
            for key in keys:
                self._in_flight.pop(key).set_exception(error)

    def _is_first_use(self, key: str) -> bool:
        with self._lock:
            is_first = key not in self._recorded
            self._recorded.add(key)
        return is_first


def _without_limit(service: Service[Any], request: dict[str, Any]) -> tuple[str, float]:
    """Return the key of a request under any token limit, and its limit.

    A reply that ended by itself is stored there, so that raising the limit for the few that were
    cut off does not pay for all the others again.
    """
    rest = {name: value for name, value in request.items() if name != "max_tokens"}
    return fingerprint(service.identity, service.namespace, rest), request.get("max_tokens", inf)


def _fits(reply: Reply, limit: float) -> bool:
    was_allowed = reply.sent.get("max_tokens") or reply.sent.get("max_completion_tokens") or 0
    return bool(min(was_allowed, reply.output_tokens or inf) <= limit)


def _rehearse(requests: Sequence[object], deliver: Deliver) -> None:
    for index in range(len(requests)):
        deliver(index, Reply("", "planned"))


def _record(
    key: str,
    service: Service[Any],
    request: dict[str, Any],
    reply: Reply,
    step: Step,
    is_cached: bool,
) -> Record:
    return {
        "call_id": key,
        "stage": step.stage,
        "model": service.name,
        "language": step.language,
        "repeat": request.get("repeat", 0),
        "identity": service.identity,
        "system": request.get("system"),
        "prompt": request["prompt"],
        "continuation": request.get("continuation"),
        "request": to_json(reply.sent),
        "reply": reply.text,
        "finish": reply.finish,
        "detail": reply.detail,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "characters": _n_characters(request),
        "latency_seconds": reply.latency_seconds,
        "price": service.price.of(reply),
        "list_price": service.price.of(reply, at_list_price=True),
        "is_cached": is_cached,
    }


def _n_characters(request: dict[str, Any]) -> int:
    return sum(len(request.get(part, "")) for part in ("system", "prompt", "continuation"))


def _fields(reply: Reply) -> dict[str, Any]:
    return {name: getattr(reply, name) for name in Reply.__slots__}
