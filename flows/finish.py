"""How every flow ends."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context

from langgap.core.errors import LanggapError, RunFailed
from langgap.core.run import Run
from langgap.core.store import warehouse
from langgap.core.summary import Summary, Table
from langgap.flows.artifacts import show_tables
from langgap.tasks.publish import publish, report

_PREPARE_AFTER_SECONDS = 1.5  # By then bad input has been refused, and the first calls are out.


def finish(run: Run, tables: Callable[[], list[Table]]) -> Summary:
    """Publish the run and return its summary, or its plan. A failed run raises its summary."""
    if run.plan:
        return Summary(None, _shown(run, [run.plan.table(list(run.progress.snapshot()))]))
    publish(run)
    # Both mostly wait for DuckDB or for Prefect, so they overlap.
    with ThreadPoolExecutor(1) as beside:
        shown = beside.submit(copy_context().run, lambda: _shown(run, tables()))
        report(run)
    summary = Summary(run.id, shown.result())
    if run.failure:
        raise RunFailed(run.failure, summary)
    return summary


@contextmanager
def preparing_to_finish(run: Run) -> Iterator[None]:
    """Build a new folder's warehouse while the run waits for its models."""

    def prepare() -> None:
        with suppress(LanggapError):  # Publishing meets the same fault, and reports it.
            if not (run.plan or warehouse.is_built(run.store)):
                warehouse.rebuild(run.store)

    timer = threading.Timer(_PREPARE_AFTER_SECONDS, prepare)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _shown(run: Run, tables: list[Table]) -> list[Table]:
    show_tables(run.flow, tables)
    return tables
