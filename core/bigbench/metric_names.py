"""BIG-bench's metrics: what each needs, the scores that it gives, and their ranges."""

from collections.abc import Iterable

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


def score_names(metrics: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for each in metrics for name in _SCORES.get(each, (each,))))
