"""What makes a function a stage, and the Secret blocks that stages read keys from."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import httpx
from prefect import Task
from prefect.blocks.system import Secret
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State, TaskRun
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.utilities.annotations import quote

from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.runs.run import Run
from langgap.core.runs.study import Options
from langgap.core.text.personal import masked_message

P = ParamSpec("P")
R = TypeVar("R")


class _Stage(Task[P, R]):
    """Outside a flow run, as in a plan with no Prefect server, it is a plain function."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if FlowRunContext.get():
            return super().__call__(*arguments, **keywords)
        plain = (each.unquote() if isinstance(each, quote) else each for each in arguments)
        return cast(Any, self.fn)(*plain, **keywords)


def stage(name: str, function: Callable[P, R]) -> Task[P, R]:
    """Make a task that retries. It replays its finished work from langgap's own cache.

    Prefect's cache would pickle results, miss edited files, and lose a shard's finished calls
    when one of them fails.
    """

    def run_name(parameters: dict[str, Any]) -> str:
        return f"{name} {parameters.get('shard', '')}".strip()

    @wraps(function)
    def masking(*arguments: P.args, **keywords: P.kwargs) -> R:
        """Prefect keeps a failed task's error, which may quote a log, before the flow sees it."""
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            if (context := FlowRunContext.get()) and context.flow:
                mask_error(context.flow.name, error)
            raise

    return _Stage(
        masking,
        name=name,
        task_run_name=cast(Any, run_name),  # Prefect's protocol for it fits no plain function.
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=[1.0, 3.0],
        retry_condition_fn=_may_pass,
    )


def mask_error(flow: str, error: BaseException) -> None:
    error.args = tuple(masked_message(flow, e) if isinstance(e, str) else e for e in error.args)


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
