"""Pass shards through stages, as Prefect's futures in a bounded window."""

import logging
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from prefect import Task
from prefect.futures import PrefectConcurrentFuture, PrefectFuture

from langgap.core.calls import progress
from langgap.core.calls.plan import Plan
from langgap.core.calls.progress import Job
from langgap.core.runs.run import Run
from langgap.core.runs.study import C, R, Round, Shard, Study
from langgap.core.store.interrupts import uninterrupted
from langgap.tasks.stage import whole

logger = logging.getLogger(__name__)

S = TypeVar("S")
Stages = Sequence[Task[..., Shard[C, R]]]
Thin = Callable[[Shard[C, R], str], Iterable[Shard[C, R]]]  # Given the next stage's name.

# Enough to keep calls flowing across shard borders, and few enough to bound memory.
SHARDS_IN_FLIGHT = 8
MOST_SHARDS = 64  # With those that are small, or wait for a few slow calls.
# An endpoint takes calls in turn, so once a job's replies have begun, they follow closely.
_PATIENCE_SECONDS = 0.5
_TICK_SECONDS = 0.2
_LOG_SECONDS = 10


@dataclass(frozen=True)
class StageRun(Generic[S]):
    """One stage's task run on one shard."""

    task_run: PrefectFuture[Any]
    ended: Future[Any]
    result: Callable[[], S]


class Runner:
    """Runs stages in threads, with the flow's own task runner. `Cluster` runs them on Dask."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def capacity(self) -> int:
        """Return how many shards to keep in flight."""
        return SHARDS_IN_FLIGHT

    def submit(
        self, stage: Task[..., S], study: object, shard: S, job: Job, after: StageRun[S] | None
    ) -> StageRun[S]:
        arguments = map(whole, (study, shard, job))
        future = stage.submit(*arguments, wait_for=[after.task_run] if after else [])
        assert isinstance(future, PrefectConcurrentFuture)
        return StageRun(future, future.wrapped_future, future.result)

    def stop(self, active: list[Future[Any]]) -> None:
        """End the run's calls, and wait for its tasks."""
        self.run.providers.stop()
        wait(active)


current_cluster: ContextVar[Runner | None] = ContextVar("cluster", default=None)


def run_stages(
    study: Study[Any],
    rounds: Iterable[Round[C, R]],
    stages: Stages[C, R],
    *,
    here: bool = False,
    thin: Thin[C, R] = lambda shard, stage: [shard],
) -> Iterator[Shard[C, R]]:
    """Call each stage with the study, a shard and a job, and yield shards as they finish.

    A round is asked for only when all shards before it have been taken, so a study may look at
    the results so far. With `here`, the stages stay in this process even if the run has a cluster.
    A plan calls them with no task runs, and has `thin` leave out rows ahead of each.
    """
    run = study.run
    runner = (None if here else current_cluster.get()) or Runner(run)
    for each in rounds:
        if run.plan:
            for stage in stages:
                run.progress.expect(stage.name, 0)  # For the order of its lines.
            for shard in filter(None, each.shards):
                yield from _planned(study, run.plan, shard, stages, thin)
            continue
        with closing(_run_round(runner, study, _counted(run, each, stages), stages)) as finished:
            for shard in finished:
                if each.is_tallied:
                    n_expected = run.progress.snapshot()[stages[-1].name][1]
                    run.tally.add(shard.condition, (row.status for row in shard.rows), n_expected)
                yield shard


def _planned(
    study: Study[Any], plan: Plan, shard: Shard[C, R], stages: Stages[C, R], thin: Thin[C, R]
) -> Iterator[Shard[C, R]]:
    if not stages:
        yield shard
        return
    stage, *rest = stages
    for part in thin(shard, stage.name):
        with plan.standing_for(part.n_alike):
            done = stage.fn(study, part, Job(stage.name, part.condition.language, len(part.rows)))
        yield from _planned(study, plan, done, rest, thin)


def _counted(run: Run, each: Round[C, R], stages: Stages[C, R]) -> Iterator[Shard[C, R] | None]:
    """Yield a round's shards, and have the run's progress expect their rows once they are known."""

    def expect(n_rows: int) -> None:
        for stage in stages:
            run.progress.expect(stage.name, n_rows)

    expect(each.n_rows or 0)
    for shard in each.shards:
        if shard and each.n_rows is None:
            expect(len(shard.rows))
        yield shard


class _Underway(NamedTuple, Generic[S]):
    """A shard in one of the stages."""

    stage_number: int
    job: Job
    stage_run: StageRun[S]


def _run_round(
    runner: Runner, study: Study[Any], waiting: Iterator[Shard[C, R] | None], stages: Stages[C, R]
) -> Generator[Shard[C, R], None, None]:
    """Start shards while the window has room, and submit each to its next stage as one ends."""
    run, show = study.run, _ProgressDisplay()
    active: dict[Future[Any], _Underway[Shard[C, R]]] = {}

    def submit(number: int, shard: Shard[C, R], after: StageRun[Shard[C, R]] | None) -> None:
        job = run.progress.begin(stages[number].name, shard.condition.language, len(shard.rows))
        stage_run = runner.submit(stages[number], study, shard, job, after)
        active[stage_run.ended] = _Underway(number, job, stage_run)

    has_worked = False
    try:
        while True:
            while _has_room(runner, active.values()) and (shard := next(waiting, None)):
                submit(0, shard, None)
                has_worked = True
            run.collect_calls()
            show(run.progress.snapshot(), is_last=has_worked and not active)
            if not active:
                return
            for ended in wait(active, _TICK_SECONDS, FIRST_COMPLETED).done:
                number, job, stage_run = active.pop(ended)
                shard = stage_run.result()
                run.progress.finish(job)
                if number + 1 == len(stages):
                    yield shard
                else:
                    submit(number + 1, shard, stage_run)
    except BaseException:
        # Leaving on a second Ctrl-C would close the endpoints, and strand their waiting tasks.
        uninterrupted(partial(runner.stop, list(active)))
        raise


def _has_room(runner: Runner, active: Collection[_Underway[S]]) -> bool:
    """Return whether another shard may start.

    One that only waits for a few slow calls holds no place, and widens the window by one. The last
    shards then start while others still have work to do, which hides their own slow calls.
    """
    run, capacity, jobs = runner.run, runner.capacity(), [each.job for each in active]
    if run.providers.is_calling and not run.options.batch:
        lately = time.monotonic() - _PATIENCE_SECONDS
        jobs = [job for job in jobs if job.replied_at is None or job.replied_at > lately]
    n_waiting, n_rows = len(active) - len(jobs), sum(job.n_rows for job in jobs)
    is_short = len(jobs) < capacity + n_waiting or n_rows < 2 * run.options.concurrency
    return is_short and len(active) < max(capacity, MOST_SHARDS)


def describe(snapshot: progress.Snapshot) -> str:
    return ", ".join(f"{name} {done:,}/{total:,}" for name, (done, total) in snapshot.items())


class _ProgressDisplay:
    """Updates a terminal's bars, and logs the counts now and then and at the end."""

    def __init__(self) -> None:
        self._logged_at = time.monotonic()
        self._line = ""

    def __call__(self, snapshot: progress.Snapshot, *, is_last: bool) -> None:
        is_due = is_last or time.monotonic() - self._logged_at >= _LOG_SECONDS
        if is_due and (line := describe(snapshot)) != self._line:
            self._logged_at, self._line = time.monotonic(), line
            logger.info(line, extra={"is_progress": True})
        if update_bars := progress.display.get():
            update_bars(snapshot)
