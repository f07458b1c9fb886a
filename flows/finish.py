"""How every flow ends."""

from collections.abc import Callable

from langgap.core.errors import RunFailed
from langgap.core.run import Run
from langgap.core.summary import Summary, Table
from langgap.flows.artifacts import show_tables
from langgap.tasks.publish import publish, report


def finish(run: Run, tables: Callable[[], list[Table]]) -> Summary:
    """Publish the run and return its summary, or its plan. A failed run raises its summary."""
    if run.plan:
        summary = Summary(None, [run.plan.table(list(run.progress.snapshot()))])
    else:
        publish(run)
        summary = Summary(run.id, tables())
        report(run)
    show_tables(run.flow, summary.tables)
    if run.failure and not run.plan:
        raise RunFailed(run.failure, summary)
    return summary
