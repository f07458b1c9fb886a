"""What passes through the stages of the tracklist flow."""

from dataclasses import dataclass
from typing import Literal

from langgap.core.models.model import Status
from langgap.core.runs.study import PlainCondition, Shard

Band = Literal["head", "tail"]


@dataclass(frozen=True, slots=True)
class Row:
    """A term and its reference, and what becomes of them. The views describe the fields."""

    item_id: str
    term: str
    reference: str
    type: str | None = None
    audience: str | None = None
    source_term: str | None = None
    source_reference: str | None = None
    is_type_model_labelled: bool = False
    count: int | None = None
    band: Band | None = None
    question: str | None = None
    answer: str | None = None
    is_chopped: bool | None = None
    is_echo: bool | None = None
    is_unasked_definition: bool | None = None
    score: float | None = None
    score_precision: float | None = None
    score_recall: float | None = None
    is_judged_hallucination: bool | None = None
    ngrams: tuple[tuple[str, float], ...] = ()  # Each with its similarity to the term.
    status: Status = "ok"
    detail: str | None = None
    call_ids: tuple[str, ...] = ()


TermShard = Shard[PlainCondition, Row]  # Without a model while the terms are being prepared.
