"""Let a shard's finished rows go on while a slow call holds up its stage."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from langgap.core.calls.progress import Job, NotReady
from langgap.core.runs.study import C, R, Shard

# An endpoint takes calls in turn, so once a job's replies have begun, they follow closely.
_PATIENCE_SECONDS = 0.5


def is_held_up(job: Job) -> bool:
    return job.replied_at is not None and time.monotonic() - job.replied_at > _PATIENCE_SECONDS


def finish_ready(
    stage: Callable[[Shard[C, R], Job], Shard[C, R]],
    shard: Shard[C, R],
    places: list[int],
    job: Job,
) -> dict[int, R]:
    """Return what the stage makes of those of the rows whose replies have all come, by place.

    Only the stage knows which calls a row needs. So it is tried, from the cache alone, on the rows
    and then on their halves. It may check one reply by the others, so all that are ready, or have
    gone ahead before, then pass through it together.
    """

    def attempt(some: list[int]) -> dict[int, R]:
        with suppress(NotReady):
            part = replace(shard, rows=[shard.rows[place] for place in some])
            return dict(zip(some, stage(part, replace(job, may_wait=False)).rows, strict=True))
        return {}

    def find(some: list[int]) -> list[int]:
        if (found := attempt(some)) or len(some) == 1:
            return list(found)
        return find(some[: len(some) // 2]) + find(some[len(some) // 2 :])

    ready = find(places)
    waiting = set(places) - set(ready)
    done = attempt([n for n in range(len(shard.rows)) if n not in waiting]) if ready else {}
    return {place: done[place] for place in ready if done}
