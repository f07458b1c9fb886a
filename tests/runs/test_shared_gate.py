"""Limits and the budget across connections to PostgreSQL, each standing for a worker."""

import time
from contextlib import ExitStack, closing

import pytest

from langgap.core.calls.cache import Cache, open_postgres
from langgap.core.calls.endpoint import Ticket
from langgap.core.errors import RunStopped
from langgap.core.runs.shared_run import SharedGate, SharedRun, open_shared_run
from langgap.core.settings import EndpointSettings
from tests.postgres import query


class Workers:
    def __init__(self, url, stack):
        self._connect = lambda: stack.enter_context(closing(open_postgres(url)))
        self.shared = stack.enter_context(open_shared_run(self._connect(), "run"))
        self.boards = []

    def gate(self, name="openai", concurrency=100, budget=None, **limits):
        self.boards.append(shared := SharedRun(self._connect(), "run"))
        return SharedGate(shared, name, EndpointSettings(**limits), concurrency, budget)


@pytest.fixture
def workers(postgres):
    with ExitStack() as stack:
        yield Workers(postgres, stack)


def admits(gate, n_tokens=0, ceiling=0.0):
    return isinstance(gate.enter(n_tokens, ceiling), Ticket)


def test_concurrency_is_counted_per_endpoint_over_all_workers(workers):
    a, b, other = (workers.gate(name, concurrency=2) for name in ("openai", "openai", "deepl"))
    ticket = a.enter(0, 0)
    assert [admits(b), admits(b), admits(a), admits(other)] == [True, False, False, True]
    a.leave(ticket, None, None, True)
    assert [admits(b), admits(b)] == [True, False]
    assert (b.n_replies, other.n_replies) == (1, 0)


def test_one_workers_request_or_pause_makes_the_others_wait(workers):
    a, b = (workers.gate(requests_per_minute=2) for _ in range(2))
    assert admits(a)
    assert 15 < b.enter(0, 0) <= 30
    b.pause(100)
    b.pause(40)
    assert 85 < a.enter(0, 0) <= 100


def test_tokens_count_by_allowance_then_by_use_and_lapse_after_a_minute(workers, postgres):
    a, b = (workers.gate(tokens_per_minute=1000) for _ in range(2))
    ticket = a.enter(800, 0)
    assert not admits(b, 300)
    a.leave(ticket, 100, None, True)
    assert [admits(b, 901), admits(b, 900), admits(a, 1)] == [False, True, False]
    query(postgres, "update langgap.live_tokens set second = second - 40")
    assert not admits(a, 1)
    query(postgres, "update langgap.live_tokens set second = second - 23")
    assert admits(a, 5000)


def test_the_budget_spans_endpoints_and_counts_a_dead_workers_calls_in_full(workers):
    a, b = workers.gate("openai", budget=10), workers.gate("deepl", budget=10)
    first, second = a.enter(0, 4), b.enter(0, 4)
    assert not admits(a, ceiling=4)
    a.leave(first, None, 1, True)
    b.leave(second, None, None, False)
    assert admits(b, ceiling=3)
    assert not admits(a, ceiling=3)
    workers.boards[1].db.close()

    def keep_asking():
        for _ in range(100):
            assert not admits(a, ceiling=3)
            time.sleep(0.05)

    with pytest.raises(RunStopped, match="8 is spent"):
        keep_asking()
    assert admits(a, ceiling=2)


def test_a_stopped_run_admits_nothing(workers):
    gate = workers.gate()
    workers.shared.stop()
    assert workers.boards[0].is_going() is False
    with pytest.raises(RunStopped):
        gate.enter(0, 0)


def test_a_parcel_that_was_changed_is_not_opened(workers, postgres):
    digest = workers.shared.put_study(b"study")
    assert workers.shared.get_study(digest) == b"study"
    query(postgres, "update langgap.live_parcels set content = 'other'")
    with pytest.raises(RunStopped, match="changed"):
        workers.shared.get_study(digest)


def test_a_reply_and_its_record_are_seen_together_or_not_at_all(workers):
    workers.gate()
    [shared], cache = workers.boards, Cache(workers.shared.db)
    with shared.together():
        Cache(shared.db).put("key", "model", "", {"text": "Yes"})
        shared.record([{"call_id": "key"}])
        assert (cache.get(["key"]), workers.shared.take_messages()) == ({}, [])
    assert cache.get(["key"])
    assert workers.shared.take_messages() == [("calls", [{"call_id": "key"}])]
