"""One slow call holds up no other row. Each here waits until the others are through."""

import asyncio
from dataclasses import replace

import pytest

from langgap.core.calls.progress import Job, NotReady
from langgap.core.runs.overtaking import finish_ready
from langgap.core.runs.study import Shard
from langgap.tasks.pipeline import SHARDS_IN_FLIGHT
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
def test_the_other_rows_of_a_shard_are_judged_meanwhile(direct, service, deepl, flags):
    service.script, gave_up = waiting_for(
        lambda seen: seen is service.seen[7] if len(service.seen) > 7 else False,
        lambda: len(service.judge_calls) == 39,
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
        lambda: len(service.judge_calls) >= 19 * n_shards,
    )
    direct.qa([question(n) for n in range(20 * n_shards)], "--sample", "all")
    assert gave_up == [False] * n_shards
    assert direct.one("select n_rows, accuracy from qa_accuracy") == (20 * n_shards, 1)
    assert service.most_in_flight <= 16


def test_rows_that_go_ahead_are_checked_beside_one_another():
    """As a translator's canned reply shows only where two rows got it."""

    def stage(shard, job):
        if "slow" in shard.rows:
            raise NotReady
        return replace(shard, rows=[(row, shard.rows.count(row)) for row in shard.rows])

    shard, job = Shard("any", ["same", "slow", "same", "same"]), Job("translate", "de", 4)
    assert finish_ready(stage, shard, [0, 1, 2, 3], job) == dict.fromkeys([0, 2, 3], ("same", 3))
    assert finish_ready(stage, shard, [1, 3], job) == {3: ("same", 3)}
