"""One slow call holds up no other shard. Each here waits until the others are through."""

import asyncio
from types import SimpleNamespace

import pytest

from langgap.core.calls.progress import Job
from langgap.core.runs.options import RunOptions
from langgap.tasks.pipeline import SHARDS_IN_FLIGHT, Runner, _has_room
from tests.project import question
from tests.standin import reader

pytestmark = pytest.mark.slow


def waiting_for(is_slow, is_time):
    """Return a script, and a list that tells for each slow call whether it had to give up."""
    gave_up = []

    async def script(seen):
        if is_slow(seen):
            for _ in range(600):
                if is_time():
                    break
                await asyncio.sleep(0.05)
            gave_up.append(not is_time())
        return reader(seen)

    return script, gave_up


@pytest.mark.parametrize("flags", [[], ["--translation", "pivot", "--translator", "deepl"]])
def test_the_other_shards_are_judged_meanwhile(direct, service, deepl, monkeypatch, flags):
    monkeypatch.setattr("langgap.core.runs.study._ROWS_PER_SHARD", 20)
    service.script, gave_up = waiting_for(
        lambda seen: seen is service.seen[7] if len(service.seen) > 7 else False,
        lambda: len(service.judge_calls) == 20,
    )
    direct.qa([question(n, "de", right=n % 4 > 0) for n in range(40)], *flags)
    assert gave_up == [False]
    assert direct.one("select n_rows, n_items, accuracy from qa_accuracy") == (40, 40, 0.75)
    assert len(service.seen) == 80
    assert direct.one("select count(*) from calls where is_cached") == 0


def test_further_shards_start_while_every_one_in_flight_waits(direct, service, monkeypatch):
    monkeypatch.setattr("langgap.core.runs.study._ROWS_PER_SHARD", 20)
    n_shards = SHARDS_IN_FLIGHT + 2
    slow = [f"Question {20 * n} in" for n in range(n_shards)]
    service.script, gave_up = waiting_for(
        lambda seen: not seen.is_judge and any(text in seen.prompt for text in slow),
        lambda: sum(not seen.is_judge for seen in service.seen) == 20 * n_shards,
    )
    direct.qa([question(n) for n in range(20 * n_shards)], "--sample", "all")
    assert gave_up == [False] * n_shards
    assert direct.one("select n_rows, accuracy from qa_accuracy") == (20 * n_shards, 1)
    assert service.most_in_flight <= 16


@pytest.mark.parametrize(
    ("n_moving", "n_waiting", "has_room"),
    [(7, 0, True), (8, 0, False), (9, 2, True), (10, 2, False), (0, 64, False)],
)
def test_waiting_shards_widen_the_window_up_to_a_bound(n_moving, n_waiting, has_room):
    run = SimpleNamespace(options=RunOptions(), providers=SimpleNamespace(is_calling=True))
    times = [None] * n_moving + [0.0] * n_waiting
    active = [SimpleNamespace(job=Job("answer", "en", 256, replied_at=at)) for at in times]
    assert _has_room(Runner(run), active) is has_room
