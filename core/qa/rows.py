"""What passes from stage to stage."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from langgap.core.datasets.items import Item
from langgap.core.documents.document import Passage
from langgap.core.grading.grader import Vote
from langgap.core.models.model import Status
from langgap.core.qa.conditions import Condition
from langgap.core.runs.study import Shard
from langgap.core.translation.translator import Source, Translation

Kind = Literal[
    "context",
    "document",
    "question",
    "gold_answer",
    "answer",
    "test_question",
    "test_answer",
    "choice",
    "test_choice",
]


class Untranslated(NamedTuple):
    kind: Kind
    source: Source
    source_language: str
    target_language: str


@dataclass(frozen=True, slots=True)
class Translated:
    original: Untranslated
    translation: Translation


@dataclass(frozen=True, slots=True)
class Row:
    """One repeat of one item under one condition. Stages pass over a row that is not `ok`."""

    item: Item
    repeat: int
    passages: tuple[Passage, ...]  # What the model reads, in the order of the text.
    question: str
    gold_answers: tuple[str, ...]
    status: Status = "ok"
    detail: str | None = None
    ranked_pages: tuple[int, ...] | None = None  # Best first, if the passages were retrieved.
    model_answer: str | None = None
    answer: str | None = None  # In the language that it is judged in.
    is_chopped: bool = False
    is_abstention: bool | None = None
    is_correct: bool | None = None
    answer_call_id: str | None = None
    judge_call_ids: tuple[str, ...] = ()
    votes: tuple[Vote, ...] = ()  # With the next, a panel's.
    decline_votes: tuple[Vote, ...] = ()
    translations: tuple[Translated, ...] = ()
    sources: tuple[str, ...] | None = None  # What the answerer retrieved, as it names it.
    retrieved_text: str | None = None  # The same as text, if the answerer found it by itself.
    latency_seconds: float | None = None  # With the next, as an app or a file of answers has it.
    cost: float | None = None
    choices: tuple[str, ...] = ()  # As the answerer reads them.
    pick: int | None = None  # The place of the one that it picked.
    choice_log_probs: tuple[float, ...] | None = None

    @property
    def context(self) -> str:
        return "\n\n".join(passage.text.strip() for passage in self.passages)


QaShard = Shard[Condition, Row]
