"""Notices of runs that did not end well, so that older results do not pass for theirs."""

from langgap.core.report.formats import counted
from langgap.core.report.page import Section
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

_FAILED_RERUNS = """
    select run_id, standing_run_id, count(*) as n_conditions
    from (
        from condition_health
        qualify row_number() over (partition by condition_id order by started_at desc) = 1
    )
    where run_id <> standing_run_id and run_id = coalesce(?, run_id)
    group by all
    order by run_id desc, standing_run_id desc
"""


def read_section(db: Snapshot) -> Section:
    query = "select run_id, flow, status, detail from runs order by started_at desc limit 1"
    runs = [run for run in fetch(db, query) if run["status"] in ("failed", "stopped")]
    return Section("last_run.html", {"runs": runs, "notes": [*failed_reruns(db), *db.faults]})


def let_stand(db: Snapshot, run_id: str) -> None:
    """Have a snapshot's summaries show this run's own scores, even where it failed."""
    own = "condition_id in (select condition_id from condition_health where run_id = $1)"
    change = "standing_run_id = $1, is_failed = run_id <> $1, failed_share = null"
    db.execute(f"update condition_health set {change} where {own}", [run_id])


def failed_reruns(db: Snapshot, run_id: str | None = None) -> list[str]:
    """Tell of the conditions whose last run failed, and whose earlier scores stand."""
    return [
        f"Run {row['run_id']} failed for {counted(row['n_conditions'], 'condition')}, so there the "
        f"summaries and the report keep the scores of run {row['standing_run_id']}."
        for row in fetch(db, _FAILED_RERUNS, run_id)
    ]
