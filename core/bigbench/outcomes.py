"""What a model made of a query."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from langgap.core.bigbench.metric_names import CHOICE_METRICS, TARGET_METRICS
from langgap.core.bigbench.queries import Query, Wording
from langgap.core.models.model import Status


@dataclass(frozen=True, slots=True)
class Outcome:
    """A query as it was worded, and the replies that its subtask's metrics need."""

    query: Query
    prompt: str
    choices: tuple[str, ...]
    targets: tuple[str, ...]
    is_translated: bool = False
    status: Status = "ok"
    detail: str | None = None
    response: str | None = None
    is_chopped: bool = False  # The token limit ended the response, and no rule of the task did.
    choice: int | None = None
    choice_log_probs: tuple[float, ...] | None = None  # Not normalised. None if chosen in words.
    target_log_probs: tuple[float, ...] | None = None
    call_ids: tuple[str, ...] = ()

    @classmethod
    def of(cls, query: Query, worded: Wording = str) -> Self:
        """Return the outcome of a query yet to be put."""
        example = query.example
        targets = example.targets if query.subtask.metrics & TARGET_METRICS else ()
        choices = example.choices if query.subtask.metrics & CHOICE_METRICS else ()
        return cls(query, query.prompt(worded), (*map(worded, choices),), (*map(worded, targets),))


def log_sum_exp(values: Sequence[float]) -> float:
    # Written out, since ties depend on the last bit, and SciPy's has changed.
    top = max(values) if np.isfinite(max(values)) else 0.0
    return float(np.log(np.sum(np.exp(np.asarray(values) - top))) + top)


def normalised(log_probs: Sequence[float]) -> NDArray[np.float64]:
    return np.asarray(log_probs, np.float64) - log_sum_exp(log_probs)


def likeliest(log_probs: Sequence[float], absolute_normalization: bool) -> int:
    """Return the best choice. A hash of all the values breaks a tie."""
    values = np.asarray(log_probs, np.float64) if absolute_normalization else normalised(log_probs)
    best = np.flatnonzero(values == values.max())
    digest = int.from_bytes(hashlib.sha256(values.tobytes()).digest())
    return int(best[digest % len(best)]) if len(best) else 0
