"""What makes a function a stage, and the Secret blocks that stages read keys from."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import httpx
from prefect import Task, task
from prefect.blocks.system import Secret
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State, TaskRun
from prefect.exceptions import ObjectNotFound
from prefect.utilities.annotations import quote

from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.runs.run import Run
from langgap.core.runs.study import Options

P = ParamSpec("P")
R = TypeVar("R")


def stage(name: str, function: Callable[P, R]) -> Task[P, R]:
    """Make a task that retries. It replays its finished work from langgap's own cache.

    Prefect's cache would pickle results, miss edited files, and lose a shard's finished calls
    when one of them fails.
    """

    def run_name(parameters: dict[str, Any]) -> str:
        return f"{name} {parameters.get('shard', '')}".strip()

    return task(
        name=name,
        task_run_name=cast(Any, run_name),  # Prefect's protocol for it fits no plain function.
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=[1.0, 3.0],
        retry_condition_fn=_may_pass,
    )(function)


def ingestion(kind: Callable[[Run, Options], R]) -> Task[[Run, Options], R]:
    """Make the first stage of a flow, which checks its inputs and returns its study."""

    def ingest(run: Run, options: Options) -> R:
        return kind(run, options)

    return stage("ingest", ingest)


def whole(argument: object) -> Any:
    """Keep Prefect from walking every row of a stage's argument in search of futures."""
    return quote(argument)


def _may_pass(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return not isinstance(state.data, LanggapError)


def read_secret(name: str) -> str | None:
    """Return what the Secret block of this name holds, if there is one."""
    try:
        block = Secret.load(name)
    except httpx.HTTPError:
        raise RunStopped(
            f"Prefect did not answer when asked for the Secret block {name}. Check the server."
        ) from None
    except ValueError as error:
        if isinstance(error.__cause__, ObjectNotFound):
            return None
        block = None  # Pydantic's own message may quote the value.
    key = block.get() if isinstance(block, Secret) else None
    if not isinstance(key, str | int):
        raise InputError(f"The Secret block {name} must hold the key alone, as text.")
    return str(key)
