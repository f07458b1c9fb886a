"""The last stages of every flow."""

from langgap.core.report.build import write_report
from langgap.core.report.history import failed_reruns
from langgap.core.runs.run import Run
from langgap.core.warehouse.database import snapshot
from langgap.tasks.stage import stage


def _publish(run: Run) -> None:
    run.publish()
    if run.tally.has_failed_rows:
        with snapshot(run.store) as db:
            for text in failed_reruns(db, run.id):
                run.note(text)


def _write_report(run: Run) -> None:
    write_report(run.store, run.store.report_path)


publish = stage("publish", _publish)
report = stage("report", _write_report)
