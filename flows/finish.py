"""How every flow ends."""

from collections.abc import Callable

from langgap.core.run import Run
from langgap.core.summary import Summary, Table
from langgap.flows.frame import conclude
from langgap.tasks.publish import publish


def finish(run: Run, tables: Callable[[], list[Table]]) -> Summary:
    """Publish the run and summarise it from the warehouse, or show its plan."""
    if run.plan:
        return Summary(None, [run.plan.table(list(run.progress.snapshot()))])
    publish(run)
    return conclude(run, tables())
