"""Pass shards through stages, several at a time."""

import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Any, Generic, Protocol, TypeVar

from prefect import Task
from prefect.futures import PrefectConcurrentFuture, PrefectFuture

from langgap.core.calls import progress
from langgap.core.calls.progress import Job
from langgap.core.errors import missing_extra
from langgap.core.runs.overtaking import finish_ready, is_held_up
from langgap.core.runs.run import Run
from langgap.core.runs.study import C, R, Round, Shard, Study
from langgap.core.store.interrupts import uninterrupted
from langgap.tasks.stage import whole

S = TypeVar("S")

# Enough to keep calls flowing across shard borders, and few enough to bound memory.
SHARDS_IN_FLIGHT = 8
MOST_SHARDS = 64  # With those that are small, or wait for a few slow calls.

logger = logging.getLogger(__name__)

Stages = Sequence[Task[..., Shard[C, R]]]

_TICK_SECONDS = 0.2
_LOG_SECONDS = 10


@dataclass(frozen=True)
class StageRun(Generic[S]):
    """One stage's task run on one shard."""

    task_run: PrefectFuture[Any]
    ended: Future[Any]
    result: Callable[[], S]


class Runner(Protocol):
    def capacity(self) -> int:
        """Return how many shards to keep in flight."""

    def submit(
        self, stage: Task[..., S], study: object, shard: S, job: Job, after: StageRun[S] | None
    ) -> StageRun[S]: ...

    def stop(self, active: list[Future[Any]]) -> None:
        """End the run's calls, and wait for its tasks."""


class Threads:
    """Implements `Runner` with the flow's own task runner."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def capacity(self) -> int:
        return SHARDS_IN_FLIGHT

    def submit(
        self, stage: Task[..., S], study: object, shard: S, job: Job, after: StageRun[S] | None
    ) -> StageRun[S]:
        arguments = map(whole, (study, shard, job))
        future = stage.submit(*arguments, wait_for=[after.task_run] if after else [])
        assert isinstance(future, PrefectConcurrentFuture)
        return StageRun(future, future.wrapped_future, future.result)

    def stop(self, active: list[Future[Any]]) -> None:
        self._run.providers.stop()
        wait(active)


_cluster: ContextVar[Runner | None] = ContextVar("cluster", default=None)


@contextmanager
def using_cluster(run: Run) -> Iterator[None]:
    """Have the block's stages run on Dask, if the run is set up for that."""
    with ExitStack() as resources:
        if run.shared:
            if not find_spec("prefect_dask"):
                raise missing_extra("LANGGAP_DASK", "dask")
            from langgap.tasks.cluster import open_cluster

            cluster = resources.enter_context(open_cluster(run, run.shared))
            resources.callback(_cluster.reset, _cluster.set(cluster))
        yield


def run_stages(
    study: Study[Any], rounds: Iterable[Round[C, R]], stages: Stages[C, R], *, here: bool = False
) -> Iterator[Shard[C, R]]:
    """Call each stage with the study, a shard and a job, and yield shards as they finish.

    A round is asked for only when all shards before it have been taken, so a study may look at
    the results so far. With `here`, the stages stay in this process even if the run has a cluster.
    """
    run = study.run
    for each in rounds:
        with closing(_run_round(study, _counted(run, each, stages), stages, here)) as finished:
            for shard in finished:
                if each.is_tallied and not run.plan:
                    n_expected = run.progress.snapshot()[stages[-1].name][1]
                    run.tally.add(shard.condition, (row.status for row in shard.rows), n_expected)
                yield shard


def _counted(run: Run, each: Round[C, R], stages: Stages[C, R]) -> Iterator[Shard[C, R] | None]:
    """Have the run's progress expect the round's rows, as soon as they are known."""

    def expect(n_rows: int) -> None:
        for stage in stages:
            run.progress.expect(stage.name, n_rows)

    expect(each.n_rows or 0)
    for shard in each.shards:
        if shard and each.n_rows is None:
            expect(len(shard.rows))
        yield shard


@dataclass(eq=False)
class _Underway(Generic[C, R]):
    """A shard in one of the stages."""

    index: int  # Of the stage.
    shard: Shard[C, R]
    job: progress.Job
    stage_run: StageRun[Shard[C, R]]
    places: list[int]  # Of the rows that have not gone ahead.
    overtaken_at: float | None = None  # The job's `replied_at`, when rows last went ahead.


def _run_round(
    study: Study[Any], waiting: Iterator[Shard[C, R] | None], stages: Stages[C, R], here: bool
) -> Generator[Shard[C, R], None, None]:
    run = study.run
    runner = (None if here else _cluster.get()) or Threads(run)
    show, log = progress.display.get(), _ProgressLog()
    active: dict[Future[Any], _Underway[C, R]] = {}

    def submit(index: int, shard: Shard[C, R], after: StageRun[Shard[C, R]] | None) -> None:
        job = run.progress.begin(stages[index].name, shard.condition.language, len(shard.rows))
        stage_run = runner.submit(stages[index], study, shard, job, after)
        places = list(range(len(shard.rows)))
        active[stage_run.ended] = _Underway(index, shard, job, stage_run, places)

    def held_up() -> list[_Underway[C, R]]:
        """Return the shards that only wait for a few slow calls."""
        is_waiting = run.providers.is_calling and not run.options.batch
        return [each for each in active.values() if is_waiting and is_held_up(each.job)]

    def has_room() -> bool:
        moving = set(active.values()) - set(held_up())
        n_rows, capacity = sum(len(each.shard.rows) for each in moving), runner.capacity()
        is_short = len(moving) < capacity or n_rows < 2 * run.options.concurrency
        return is_short and len(active) < max(capacity, MOST_SHARDS)

    def overtake(own: _Underway[C, R]) -> None:
        own.overtaken_at = own.job.replied_at
        ready = finish_ready(partial(stages[own.index].fn, study), own.shard, own.places, own.job)
        if ready:
            own.places = [place for place in own.places if place not in ready]
            submit(own.index + 1, replace(own.shard, rows=[*ready.values()]), None)

    has_worked = False
    try:
        while True:
            for each in held_up() if run.providers.has_free_slots else []:
                has_news = each.places and each.overtaken_at != each.job.replied_at
                if has_news and each.index + 1 < len(stages) and len(active) < MOST_SHARDS:
                    overtake(each)
            while has_room() and (shard := next(waiting, None)):
                submit(0, shard, None)
                has_worked = True
            run.collect_calls()
            snapshot = run.progress.snapshot()
            log(snapshot, is_last=has_worked and not active)
            if show:
                show(snapshot)
            if not active:
                return
            for ended in wait(active, _TICK_SECONDS, FIRST_COMPLETED).done:
                own = active.pop(ended)
                shard = own.stage_run.result()
                run.progress.finish(own.job)
                shard = replace(shard, rows=[shard.rows[place] for place in own.places])
                if own.index + 1 == len(stages):
                    yield shard
                elif shard.rows:
                    submit(own.index + 1, shard, own.stage_run)
    except BaseException:
        # Leaving on a second Ctrl-C would close the endpoints, and strand their waiting tasks.
        uninterrupted(partial(runner.stop, list(active)))
        raise


def describe(snapshot: progress.Snapshot) -> str:
    return ", ".join(f"{name} {done:,}/{total:,}" for name, (done, total) in snapshot.items())


class _ProgressLog:
    """Logs the counts now and then, and at the end."""

    def __init__(self) -> None:
        self._logged_at = time.monotonic()
        self._line = ""

    def __call__(self, snapshot: progress.Snapshot, *, is_last: bool) -> None:
        is_due = is_last or time.monotonic() - self._logged_at >= _LOG_SECONDS
        if is_due and (line := describe(snapshot)) != self._line:
            self._logged_at, self._line = time.monotonic(), line
            logger.info(line, extra={"is_progress": True})
