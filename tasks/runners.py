"""Where a shard's stages run."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from prefect import Task
from prefect.futures import PrefectConcurrentFuture, PrefectFuture

from langgap.core.calls.progress import Job
from langgap.core.runs.run import Run
from langgap.tasks.stage import whole

S = TypeVar("S")

# Enough to keep calls flowing across shard borders, and few enough to bound memory.
SHARDS_IN_FLIGHT = 8
MOST_SHARDS = 64  # With those that are small, or wait for a few slow calls.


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
