"""The last stages of every flow."""

from langgap.core.report.build import write_report
from langgap.core.run import Run
from langgap.tasks.stage import stage


@stage
def publish(run: Run) -> None:
    run.publish()


@stage
def report(run: Run) -> None:
    write_report(run.store, run.store.report_path)
