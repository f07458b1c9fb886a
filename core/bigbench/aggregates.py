"""Normalise subtasks' scores, and add the task's own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from langgap.core.bigbench.api import ScoreData
from langgap.core.bigbench.metric_names import GRADE, NORMALIZED


def with_aggregates(task: str, records: Sequence[ScoreData]) -> list[ScoreData]:
    """Return the subtasks' records, then one for the task per shot count, made afresh."""
    records = _numbered(
        [replace(r, subtask_description=r.subtask_description or task) for r in records]
    )
    parts = [_with_normalised(record) for record in records if record.subtask_description != task]
    aggregates = []
    for shots in sorted({record.number_of_shots for record in records}):
        own = [record for record in records if record.number_of_shots == shots]
        subtasks = [record for record in own if record.subtask_description != task]
        aggregates.append(_aggregate(task, subtasks or own, has_subtasks=bool(subtasks)))
    return parts + aggregates


def normalised_score(record: ScoreData) -> float | None:
    """Return the preferred score on a scale where low is 0 and high is 100. It is not clipped."""
    score = record.score_dict.get(record.preferred_score)
    if score is None or record.high_score <= record.low_score:
        return None
    return 100 * (score - record.low_score) / (record.high_score - record.low_score)


def _with_normalised(record: ScoreData) -> ScoreData:
    score = normalised_score(record)
    more = {} if score is None else {NORMALIZED: score}
    return replace(record, score_dict=record.score_dict | more)


def _aggregate(task: str, records: list[ScoreData], has_subtasks: bool) -> ScoreData:
    names = dict.fromkeys(name for r in records for name in r.score_dict if name != NORMALIZED)
    scores = {n: fmean(r.score_dict[n] for r in records if n in r.score_dict) for n in names}
    normalised = [value for value in map(normalised_score, records) if value is not None]
    if len(normalised) == len(records):
        scores[NORMALIZED] = fmean(normalised)
    whole = replace(records[0], score_dict=scores, subtask_description=task)
    if all(record.preferred_score == GRADE for record in records):
        return replace(
            whole, low_score=fmean(record.low_score for record in records), high_score=1.0
        )
    if has_subtasks:
        return replace(whole, preferred_score=NORMALIZED, low_score=0.0, high_score=100.0)
    return whole


def _numbered(records: list[ScoreData]) -> list[ScoreData]:
    """Tell apart records that share a description and a shot count."""
    keys = [(record.subtask_description, record.number_of_shots) for record in records]
    counts, seen = Counter(keys), Counter[tuple[str, int]]()
    numbered = []
    for key, record in zip(keys, records, strict=True):
        name = f"{key[0]}:trial_{seen[key]}" if counts[key] > 1 else key[0]
        numbered.append(replace(record, subtask_description=name))
        seen[key] += 1
    return numbered
