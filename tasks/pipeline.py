"""Pass shards through stages, several at a time."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from prefect import Task
from prefect.futures import PrefectConcurrentFuture, PrefectFuture
from prefect.utilities.annotations import quote

from langgap.core import progress
from langgap.core.run import Run

logger = logging.getLogger(__name__)

S = TypeVar("S")

# Enough to keep calls flowing across shard borders, and few enough to bound memory.
SHARDS_IN_FLIGHT = 8
_TICK_SECONDS = 0.2
_LOG_SECONDS = 10


def run_stages(
    run: Run, study: object, shards: Iterable[S], stages: Sequence[Task[..., S]], n_rows: int
) -> Iterator[S]:
    """Call each stage with the study and a shard, and yield shards as they finish."""
    for each in stages:
        run.progress.expect(each.name, n_rows)
    show, log = progress.display.get(), _ProgressLog()
    waiting = iter(shards)
    active: dict[Future[Any], tuple[PrefectFuture[S], int]] = {}

    def submit(index: int, shard: S, after: list[PrefectFuture[S]]) -> None:
        # Unquoted, Prefect would walk every row in search of futures.
        future = stages[index].submit(quote(study), quote(shard), wait_for=after)
        assert isinstance(future, PrefectConcurrentFuture)
        active[future.wrapped_future] = (future, index + 1)

    try:
        while True:
            for shard in islice(waiting, SHARDS_IN_FLIGHT - len(active)):
                submit(0, shard, [])
            snapshot = run.progress.snapshot()
            log(snapshot)
            if show:
                show(snapshot)
            if not active:
                return
            for done in wait(active, _TICK_SECONDS, FIRST_COMPLETED).done:
                future, next_index = active.pop(done)
                shard = future.result()
                if next_index < len(stages):
                    submit(next_index, shard, [future])
                else:
                    yield shard
    except BaseException:
        run.providers.stop()
        while not all(future.done() for future in active):
            # Leaving on a second Ctrl-C would close the endpoints, and strand their waiting tasks.
            with suppress(KeyboardInterrupt):
                wait(active)
        raise


def describe(snapshot: progress.Snapshot) -> str:
    return ", ".join(f"{name} {done:,}/{total:,}" for name, (done, total) in snapshot.items())


class _ProgressLog:
    """Logs the counts now and then, and at the end."""

    def __init__(self) -> None:
        self._logged_at = time.monotonic()
        self._line = ""

    def __call__(self, snapshot: progress.Snapshot) -> None:
        is_finished = all(done == total for done, total in snapshot.values())
        is_due = is_finished or time.monotonic() - self._logged_at >= _LOG_SECONDS
        if is_due and (line := describe(snapshot)) != self._line:
            self._logged_at, self._line = time.monotonic(), line
            logger.info(line, extra={"is_progress": True})
