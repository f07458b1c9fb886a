"""Run stages on Dask."""

import logging
import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from inspect import unwrap
from typing import Any

import dask.config
import distributed
from prefect import Task
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import RunInput, TaskRunResult
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_dask.task_runners import DaskTaskRunner, PrefectDaskFuture

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.files.digest import code_version
from langgap.core.runs.run import Run
from langgap.core.runs.shared_run import SharedRun
from langgap.core.runs.worker_run import PackedStudy, RunDescription, pack_study, without_keys
from langgap.core.store.interrupts import STOP_SIGNALS
from langgap.tasks.pipeline import SHARDS_IN_FLIGHT, Runner, S, StageRun, current_cluster
from langgap.tasks.stage import stage as make_stage
from langgap.tasks.worker import WorkerTask, find_fault, work_on

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2
_PATIENCE_SECONDS = 10  # A stopped run waits this long for its workers' last replies.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# A terminal's signals reach all its processes, but a worker must live to store its calls in flight.
_DEAF_TO_TERMINAL = "import signal\n" + "".join(
    f"signal.signal({each:d}, signal.SIG_IGN)\n" for each in STOP_SIGNALS if each.name != "SIGTERM"
)


class Cluster(Runner):
    """Runs stages on Dask. Shards travel through Dask, and the study through PostgreSQL."""

    def __init__(self, run: Run, shared: SharedRun, runner: DaskTaskRunner) -> None:
        super().__init__(run)
        self._shared = shared
        self._runner = runner
        self._client: distributed.Client = runner.client
        self._shipped: dict[int, tuple[PackedStudy, RunDescription]] = {}
        self._n_threads = 0
        self._counted_at = -math.inf

    def capacity(self) -> int:
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            with _reaching_scheduler():
                self._n_threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
            if not self._n_threads:
                self.run.note("The Dask cluster has no worker at the moment. Waiting for one.")
        return max(SHARDS_IN_FLIGHT, self._n_threads)

    def submit(
        self, stage: Task[..., S], study: object, shard: S, job: Job, after: StageRun[S] | None
    ) -> StageRun[S]:
        packed_study, description = self._ship(study)
        work = WorkerTask(unwrap(stage.fn), description, packed_study.pack(shard), job)
        # As `wait_for`, the earlier task would be held in memory and redone if its worker died.
        earlier: set[RunInput] = {TaskRunResult(id=after.task_run.task_run_id)} if after else set()
        with _reaching_scheduler():
            future = self._runner.submit(
                _remote(stage.name),
                {"shard": str(shard), "work": work},
                dependencies={"work": earlier},
            )
        ended: Future[None] = Future()
        future.wrapped_future.add_done_callback(lambda _: ended.set_result(None))
        return StageRun(future, ended, partial(_result, future, packed_study))

    def stop(self, active: list[Future[Any]]) -> None:
        self.run.providers.stop()
        with suppress(LanggapError):
            self._shared.stop()
            wait(active, _PATIENCE_SECONDS)
            self.run.collect_calls()

    def _ship(self, study: object) -> tuple[PackedStudy, RunDescription]:
        if id(study) not in self._shipped:
            run = self.run
            packed_study, content = pack_study(study, run)
            description = RunDescription(
                run.id,
                code_version(),
                without_keys(run.settings.config),
                run.options,
                run.namespace,
                run.attempt,
                run.providers.identities(),
                run.providers.windows,
                self._shared.put_study(content),
            )
            self._shipped[id(study)] = (packed_study, description)
            if run.providers.has_local_models:
                run.note("Each Dask worker loads its own copy of every hf: model.")
        return self._shipped[id(study)]


@contextmanager
def using_cluster(run: Run, shared: SharedRun) -> Iterator[None]:
    """Have the block's stages run on Dask: on new local workers, or on a scheduler's."""
    wanted = run.settings.dask
    # Given no address, each worker would start a temporary Prefect server of its own.
    api_url = str(get_client(sync_client=True).api_url).rstrip("/")
    with ExitStack() as resources:
        resources.enter_context(temporary_settings({PREFECT_API_URL: api_url}))
        resources.enter_context(_without_dask_logs())
        if isinstance(wanted, int):
            runner = DaskTaskRunner(cluster=resources.enter_context(_local_cluster(wanted)))
        else:
            runner = DaskTaskRunner(address=wanted, client_kwargs={"timeout": _CONNECT_SECONDS})
        resources.enter_context(runner)
        try:
            client = runner.client
        except (OSError, RuntimeError, TypeError, ValueError):
            tls = " Check Dask's TLS settings too." if str(wanted).startswith("tls:") else ""
            raise InputError(
                f"No Dask scheduler answers at {wanted}. Start it, or correct LANGGAP_DASK.{tls}"
            ) from None
        _check_workers(client, api_url)
        resources.callback(current_cluster.reset, current_cluster.set(Cluster(run, shared, runner)))
        yield


@contextmanager
def _local_cluster(n_workers: int) -> Iterator[distributed.LocalCluster]:
    # By default Dask gives each worker's local model one core.
    cores = dict.fromkeys(_THREAD_VARIABLES, max(1, (os.cpu_count() or 1) // n_workers))
    with (
        dask.config.set({"distributed.nanny.pre-spawn-environ": cores}),
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=max(2, math.ceil(SHARDS_IN_FLIGHT / n_workers)),
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # Dask can spill nothing of a model, and would only kill its worker.
            silence_logs=logging.CRITICAL,
            preload=[_DEAF_TO_TERMINAL],
        ) as cluster,
    ):
        yield cluster


def _check_workers(client: distributed.Client, api_url: str) -> None:
    with _reaching_scheduler():
        found = client.run(find_fault, code_version(), api_url, on_error="return")
    for address, fault in found.items():
        if isinstance(fault, BaseException):
            fault = "It cannot load langgap. Install the flow's langgap there, with the dask extra."
        if fault:
            raise InputError(f"The Dask worker at {address} cannot take part. {fault}")


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Silence Dask. A fault that matters reaches the user as langgap's own message."""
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


def _result(future: PrefectDaskFuture[bytes], packed_study: PackedStudy) -> Any:
    # A stage's own fault comes inside its state, so whatever this raises is Dask's.
    with _reaching_scheduler():
        state = future.wrapped_future.result()
    return packed_study.unpack(state.result())


@contextmanager
def _reaching_scheduler() -> Iterator[None]:
    """Turn a fault of Dask's into a stopped run, with its remedy."""
    try:
        yield
    except distributed.KilledWorker:
        fault = "Several Dask workers died on the same shard. Check their memory and their logs"
    except (OSError, distributed.CancelledError, distributed.client.ClosedClientError):
        fault = "The Dask scheduler is gone. Start it"
    except Exception as error:
        fault = (
            f"Dask could not run a task ({type(error).__name__}). Check the logs of the scheduler "
            "and the workers, and that all have the flow's langgap"
        )
    else:
        return
    raise RunStopped(f"{fault}, and run again. Finished calls are kept.")
