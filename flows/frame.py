"""What every flow does around its stages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec

from prefect import Flow, flow
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from langgap.core.errors import RunFailed
from langgap.core.options import RunOptions
from langgap.core.run import Run, open_run
from langgap.core.settings import load_settings
from langgap.core.summary import Summary, Table
from langgap.tasks.pipeline import SHARDS_IN_FLIGHT

P = ParamSpec("P")

Names = str | list[str] | None  # A list, or the same as comma-separated text.
Text = str | int | None  # `prefect deployment run -p name=2024` sends a number.


def langgap_flow(name: str) -> Callable[[Callable[P, Summary]], Flow[P, Summary]]:
    runner = ThreadPoolTaskRunner[object](max_workers=SHARDS_IN_FLIGHT)
    return flow(name=name, task_runner=runner, persist_result=False)


@contextmanager
def start(options: RunOptions) -> Iterator[Run]:
    with open_run(flow_run.get_flow_name() or "", options, load_settings()) as run:
        yield run


def conclude(run: Run, tables: list[Table]) -> Summary:
    """Return a published run's summary, or raise it if the run failed."""
    summary = Summary(run.id, tables)
    if run.failure:
        raise RunFailed(run.failure, summary)
    return summary
