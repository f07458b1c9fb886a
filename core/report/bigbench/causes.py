"""Why a task has no score."""

from langgap.core.bigbench.scores import BRIER, ECE, NORMALIZED
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

# A task lacks a score if any of its subtasks does, so those come first.
_UNSCORED_PART = f"""
    select subtask, metric, value, n_scored, is_by_generation from bigbench_scores
    where attempt_id = ? and shots = ? and is_preferred and metric <> '{NORMALIZED}'
        and (value is null or high_score <= low_score)
    order by subtask nulls last
    limit 1
"""
_COMMONEST_STATUS = """
    select mode(status order by status) from bigbench_results
    where run_id = $1 and attempt_id = $2 and shots = $3 and status <> 'ok'
        and ($4::varchar is null or subtask = $4)
"""
_STATUSES = {
    "no_verdict": "No reply named exactly one of the choices. Try a model that follows "
    "instructions, or one that gives probabilities.",
    "cut_off": "The replies were cut off. Raise --max-tokens.",
}


def with_causes(db: Snapshot, tasks: list[ViewRow]) -> list[ViewRow]:
    """Give each row of bigbench_tasks a short `cause` and a `remedy`, or None if it has a score."""
    causes = (
        _cause(db, task) if task["normalized_score"] is None else (None, None) for task in tasks
    )
    return [task | {"cause": a, "remedy": b} for task, (a, b) in zip(tasks, causes, strict=True)]


def _cause(db: Snapshot, task: ViewRow) -> tuple[str, str]:
    parts = fetch(db, _UNSCORED_PART, task["attempt_id"], task["shots"])
    if not parts:
        return "the task gave no usable score", "The view bigbench_scores has what it gave."
    [part], metric = parts, parts[0]["metric"]
    if part["value"] is not None:
        return "the task's high score is not above its low one", "Correct them in the task."
    if metric == "bleurt":
        return "langgap does not compute its metric, BLEURT", "Give it another preferred_score."
    if part["is_by_generation"] and (
        metric in (BRIER, ECE) or metric.startswith(("log_likelihood", "weighted_"))
    ):
        return (
            f"its metric, {metric}, needs probabilities that this model does not give",
            "Use an hf: model, or an endpoint with log_likelihood = true in langgap.toml.",
        )
    if part["n_scored"] == 0:
        subtask = part["subtask"] if task["n_scored"] else None
        keys = [task["run_id"], task["attempt_id"], task["shots"], subtask]
        with db.rows_of([task["run_id"]]):
            [(status,)] = db.execute(_COMMONEST_STATUS, keys).fetchall()
        remedy = _STATUSES.get(status, "The view bigbench_results has each one's detail.")
        where = f" of the subtask {subtask}" if subtask else ""
        return f"no example{where} could be scored", f"The commonest status is {status}. {remedy}"
    return f"the task gave no value for its metric, {metric}", "See the view bigbench_scores."
