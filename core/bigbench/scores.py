"""BIG-bench's scores: their names and ranges, their aggregates, and their stored rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import isfinite, nan
from statistics import fmean
from typing import NamedTuple

from langgap.core.bigbench.api import ScoreData
from langgap.core.store.writer import Record

GRADE = "multiple_choice_grade"
BRIER = "calibration_multiple_choice_brier_score"
ECE = "expected_calibration_error"
NUMERIC = "numeric_match_with_0_1_relative_error"
NORMALIZED = "normalized_aggregate_score"
ROUGES = ("rouge1", "rouge2", "rougeLsum")

CHOICE_METRICS = frozenset(
    {GRADE, BRIER, ECE, "weighted_log_probabilities", "weighted_probabilities", "macro_f1"}
)
TEXT_METRICS = frozenset(
    {
        "exact_str_match",
        "case_insensitive_str_match",
        NUMERIC,
        "sequence_f1",
        "bleu",
        "rouge",
        "bleurt",
    }
)
TARGET_METRICS = TEXT_METRICS | {"log_likelihood"}

_LIKELIHOODS = ("log_likelihood", "log_likelihood_per_word", "log_likelihood_per_char")
_SCORES = {GRADE: (GRADE, BRIER, ECE), "rouge": ROUGES, "log_likelihood": _LIKELIHOODS}

# The low score of multiple_choice_grade is chance, which depends on the examples.
RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(
        CHOICE_METRICS | {"exact_str_match", "case_insensitive_str_match", NUMERIC}, (0, 1)
    ),
    **dict.fromkeys(("sequence_f1", "bleu", *ROUGES), (0, 100)),
    **dict.fromkeys(("weighted_log_probabilities", *_LIKELIHOODS), (-10, 0)),
    "weighted_probabilities": (-1, 1),
    "bleurt": (-0.1, 1.1),
}


class Examples(NamedTuple):
    """The examples behind a score."""

    n_examples: int
    n_scored: int
    n_chopped_rows: int


Counts = Mapping[tuple[str, int], Examples]  # By the name of a task or subtask, and shots.


def score_names(metrics: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for each in metrics for name in _SCORES.get(each, (each,))))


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


def score_rows(task: str, records: list[ScoreData], counts: Counts) -> Iterator[Record]:
    """Yield a row per score. A preferred score that is missing has a row, without a value."""
    for record in records:
        name, shots = record.subtask_description, record.number_of_shots
        examples = counts.get((name, shots))  # A program or a published file has none.
        for metric in dict.fromkeys([*record.score_dict, record.preferred_score]):
            is_preferred = metric == record.preferred_score
            value = record.score_dict.get(metric, nan)  # Stored as null, since NaN ranks highest.
            yield {
                "subtask": None if name == task else name,
                "shots": shots,
                "metric": metric,
                "value": value if isfinite(value) else None,
                "is_preferred": is_preferred,
                "low_score": record.low_score if is_preferred else None,
                "high_score": record.high_score if is_preferred else None,
                **(examples._asdict() if examples else {}),
            }
