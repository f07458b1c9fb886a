"""The last stage of every flow."""

from langgap.core.run import Run
from langgap.tasks.stage import stage


@stage
def publish(run: Run) -> None:
    run.publish()
