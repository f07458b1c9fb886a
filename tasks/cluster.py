"""Run stages on Dask."""

import logging
import math
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar

import dask.config
import distributed
from prefect import Task
from prefect.client.schemas.objects import RunInput, TaskRunResult
from prefect.futures import PrefectFuture
from prefect.settings import get_current_settings
from prefect_dask.task_runners import DaskTaskRunner

from langgap.core.cluster.board import Board
from langgap.core.cluster.outpost import Briefing, code_version
from langgap.core.cluster.parcel import Parcel, pack_study
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.progress import Step
from langgap.core.run import Run
from langgap.tasks.runners import SHARDS_IN_FLIGHT, Job
from langgap.tasks.stage import stage as make_stage
from langgap.tasks.worker import Errand, find_fault, work_on

logger = logging.getLogger(__name__)

S = TypeVar("S")

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2
_PATIENCE_SECONDS = 10  # A stopped run waits this long for its workers' last replies.
# Ctrl-C reaches every process of a terminal, but a worker must live to store its calls in flight.
_DEAF_TO_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"


class Cluster:
    """Implements `Runner`. Shards travel through Dask, and the study through PostgreSQL."""

    def __init__(self, run: Run, board: Board, runner: DaskTaskRunner) -> None:
        self._run = run
        self._board = board
        self._runner = runner
        self._shipped: dict[int, tuple[Parcel, Briefing]] = {}
        self._n_threads = 0
        self._counted_at = -math.inf

    def capacity(self) -> int:
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            with _reaching_scheduler():
                self._n_threads = sum(_client(self._runner).nthreads().values())
            self._counted_at = time.monotonic()
            if not self._n_threads:
                self._run.note("The Dask cluster has no worker at the moment. Waiting for one.")
        return max(SHARDS_IN_FLIGHT, self._n_threads)

    def submit(
        self, stage: Task[..., S], study: object, shard: S, step: Step, after: Job[S] | None
    ) -> Job[S]:
        parcel, briefing = self._ship(study)
        errand = Errand(stage.fn, briefing, parcel.pack(shard), step)
        # As `wait_for`, the earlier task would be held in memory and redone if its worker died.
        earlier: set[RunInput] = {TaskRunResult(id=after.task_run.task_run_id)} if after else set()
        with _reaching_scheduler():
            future = self._runner.submit(
                _remote(stage.name),
                {"shard": str(shard), "errand": errand},
                dependencies={"errand": earlier},
            )
        ended: Future[None] = Future()
        future.wrapped_future.add_done_callback(lambda _: ended.set_result(None))
        return Job(future, ended, partial(_result, future, parcel))

    def stop(self, active: list[Future[Any]]) -> None:
        self._run.providers.stop()
        with suppress(LanggapError):
            self._board.stop()
            wait(active, _PATIENCE_SECONDS)
            self._run.read_mail()

    def _ship(self, study: object) -> tuple[Parcel, Briefing]:
        if id(study) not in self._shipped:
            run = self._run
            parcel, content = pack_study(study, run)
            briefing = Briefing(
                run.id,
                code_version(),
                run.settings.config,
                run.options,
                run.namespace,
                run.providers.identities(),
                self._board.put_parcel(content),
            )
            self._shipped[id(study)] = (parcel, briefing)
        return self._shipped[id(study)]


@contextmanager
def open_cluster(run: Run, board: Board) -> Iterator[Cluster]:
    """Start local workers, or connect to a scheduler and check its workers."""
    wanted = run.settings.dask
    with ExitStack() as resources:
        resources.enter_context(_without_dask_logs())
        if isinstance(wanted, int):
            runner = DaskTaskRunner(cluster=resources.enter_context(_local_cluster(wanted)))
        else:
            runner = DaskTaskRunner(address=wanted, client_kwargs={"timeout": _CONNECT_SECONDS})
        resources.enter_context(runner)
        try:
            client = _client(runner)
        except (OSError, RuntimeError):
            raise InputError(
                f"No Dask scheduler answers at {wanted}. Start it, or correct LANGGAP_DASK."
            ) from None
        _check_workers(client)
        yield Cluster(run, board, runner)


def _client(runner: DaskTaskRunner) -> distributed.Client:
    return runner.client


def _local_cluster(n_workers: int) -> distributed.LocalCluster:
    # Only the endpoints' limits should bound a worker, and a local model may fill the memory.
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=max(2, math.ceil(SHARDS_IN_FLIGHT / n_workers)),
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        preload=[_DEAF_TO_CTRL_C],
    )


def _check_workers(client: distributed.Client) -> None:
    found = client.run(
        find_fault, code_version(), get_current_settings().api.url, on_error="return"
    )
    for address, fault in found.items():
        if isinstance(fault, BaseException):
            fault = "It cannot load langgap. Install the flow's langgap there, with the dask extra."
        if fault:
            raise InputError(f"The Dask worker at {address} cannot take part. {fault}")


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """A fault that matters reaches the user as langgap's own message."""
    dask_logger = logging.getLogger("distributed")
    level = dask_logger.level
    dask_logger.setLevel(logging.CRITICAL)
    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            yield
    finally:
        dask_logger.setLevel(level)


@cache
def _remote(name: str) -> Task[..., bytes]:
    return make_stage(name, work_on)


def _result(future: PrefectFuture[bytes], parcel: Parcel) -> Any:
    with _reaching_scheduler():
        return parcel.unpack(future.result())


@contextmanager
def _reaching_scheduler() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise RunStopped(
            "Several Dask workers died on the same shard. Check their memory and their logs, "
            "and run again. Finished calls are kept."
        ) from None
    except (OSError, distributed.CancelledError, distributed.client.ClosedClientError):
        raise RunStopped(
            "The Dask scheduler is gone. Start it, and run again. Finished calls are kept."
        ) from None
