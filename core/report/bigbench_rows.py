"""The typed rows of BIG-bench's report, with their flags, and why a task has no score."""

from dataclasses import dataclass, replace
from typing import Annotated

from langgap.core.bigbench.scores import BRIER, ECE, NORMALIZED
from langgap.core.report.blocks import Finding
from langgap.core.report.cells import chop_flags, count_flags, gap_bar, gap_cell
from langgap.core.report.figures import counted, decimal, points, sample_size
from langgap.core.report.findings import SideGap, gap_size
from langgap.core.report.qa.failures import cause_of
from langgap.core.report.rows import Estimate, fetch_as
from langgap.core.report.styled import name, say, strong
from langgap.core.summary import Cell, Flag
from langgap.core.text.languages import language_name
from langgap.core.warehouse.engine import Snapshot

Column = tuple[str, int | None, int, int | None]  # A model, and its three settings of sampling.

_TASKS = """
    select bigbench_tasks.*, low_score
    from bigbench_tasks
    left join (
        select attempt_id, shots, low_score from bigbench_scores
        where subtask is null and is_preferred
    ) using (attempt_id, shots)
    where run_id = coalesce(?, run_id)
    order by task, language nulls first, translator, shots, model, max_examples, seed, max_tokens
"""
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
_REMEDIES = {
    "no_verdict": "No reply named exactly one of the choices. Try a model that follows "
    "instructions, or one that gives probabilities.",
    "cut_off": "The replies were cut off. Raise --max-tokens.",
}


@dataclass(frozen=True, kw_only=True)
class Asked:
    """What a row is about: a task, or what stands for several, and how a model was asked."""

    task: str
    shots: int  # Negative for a task that sets its own.
    model: str
    max_examples: int | None
    seed: int
    max_tokens: int | None
    is_outdated: bool
    language: str | None = None
    translator: str | None = None

    @property
    def column(self) -> Column:
        return self.model, self.max_examples, self.seed, self.max_tokens

    @property
    def edit_flags(self) -> list[Flag]:
        return [Flag("task edited since")] if self.is_outdated else []

    @property
    def in_language(self) -> str:
        return f" in {language_name(self.language)}" if self.language else ""

    @property
    def in_words(self) -> str:
        shots = f" ({counted(self.shots, 'shot')})" if self.shots > 0 else ""
        return say("{}{}{}", name(self.task), shots, self.in_language)


@dataclass(frozen=True, kw_only=True)
class Score(Asked):
    """A row of bigbench_lite or bigbench_keywords, or the like part of a task's."""

    normalized_score: float | None
    n_examples: int | None
    n_scored: int | None
    n_chopped_rows: int | None
    is_by_generation: bool
    is_mixed: bool = False
    is_partial: bool = False
    n_tasks: int = 1
    cause: str = "none of these tasks has a score"

    @property
    def doubts(self) -> list[Flag]:
        flags = [Flag(self.cause)] if self.normalized_score is None else []
        n_unscored = (self.n_examples or 0) - (self.n_scored or 0)
        flags += count_flags(n_unscored, "unscored", is_doubt=True)
        flags += chop_flags(self.n_chopped_rows, is_doubt=True) + self.edit_flags
        if self.is_mixed:
            flags.append(Flag("tasks run with different settings"))
        if self.is_by_generation:
            flags.append(Flag("chosen in words"))
        return flags

    @property
    def cell(self) -> Cell:
        size = sample_size(self.n_scored or 0) if self.n_examples else ""
        return Cell(strong(figure(self.normalized_score)), size, flags=self.doubts)


@dataclass(frozen=True, kw_only=True)
class Task(Score):
    """A row of bigbench_tasks."""

    run_id: str
    attempt_id: str
    grade: float | None
    calibration_error: float | None
    total_params: int | None
    low_score: float | None
    remedy: str = ""


@dataclass(frozen=True, kw_only=True)
class Gap(Asked, SideGap):
    """A row of bigbench_gaps."""

    change: Annotated[Estimate, "difference ci_low ci_high n_pairs"]

    @property
    def is_clear(self) -> bool:
        return self.change.n > 1 and super().is_clear

    @property
    def cell(self) -> Cell:
        if self.change.n < 2:
            return Cell(strong(points(self.change.value)), flags=self.floor_flags)
        bar = gap_bar(self.change, reach=1, is_sure=self.is_clear)
        return gap_cell(self.change, self.floor_flags, bar)

    def finding(self) -> Finding:
        text = "{} scores {} on {} than on the original."
        detail = "On the same {}; {} The gap includes any faults of the translator, {}."
        examples = counted(self.change.n, "example")
        return Finding(
            say(text, name(self.model), gap_size(self.change.value), self.in_words),
            say(detail, examples, self.interval, name(self.translator or "")),
            self.edit_flags + self.floor_flags,
            kind="Gap",
        )


def figure(score: float | None) -> str:
    return "no score" if score is None else decimal(score, 1)


def read_tasks(db: Snapshot, run_id: str | None) -> list[Task]:
    """Return a run's tasks, or the latest of all. One without a score has a cause and a remedy."""
    db.keep("bigbench_scores")
    tasks = []
    for task in fetch_as(db, Task, _TASKS, run_id):
        cause, remedy = _cause(db, task) if task.normalized_score is None else ("", "")
        # Only a task with choices can have had them picked in words.
        in_words = task.is_by_generation and task.grade is not None
        tasks.append(replace(task, cause=cause, remedy=remedy, is_by_generation=in_words))
    return tasks


def _cause(db: Snapshot, task: Task) -> tuple[str, str]:
    if not (part := db.execute(_UNSCORED_PART, [task.attempt_id, task.shots]).fetchone()):
        return "the task gave no usable score", "The view bigbench_scores has what it gave."
    subtask, metric, value, n_scored, is_by_generation = part
    if value is not None:
        return "the task's high score is not above its low one", "Correct them in the task."
    if metric == "bleurt":
        return "langgap does not compute its metric, BLEURT", "Give it another preferred_score."
    if is_by_generation and (
        metric in (BRIER, ECE) or metric.startswith(("log_likelihood", "weighted_"))
    ):
        return (
            f"its metric, {metric}, needs probabilities that this model does not give",
            "Use an hf: model, or an endpoint with log_likelihood = true in langgap.toml.",
        )
    if n_scored == 0:
        subtask = subtask if task.n_scored else None
        keys = [task.run_id, task.attempt_id, task.shots, subtask]
        with db.rows_of([task.run_id]):
            [(status,)] = db.execute(_COMMONEST_STATUS, keys).fetchall()
        remedy = _REMEDIES.get(status, "The view bigbench_results has each one's detail.")
        where = f" of the subtask {subtask}" if subtask else ""
        said = f"The commonest reason is “{cause_of(status).title.lower()}”. {remedy}"
        return f"no example{where} could be scored", said
    return f"the task gave no value for its metric, {metric}", "See the view bigbench_scores."
