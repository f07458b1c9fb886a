"""What passes from stage to stage."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from langgap.core.datasets.items import Item
from langgap.core.documents.document import Passage
from langgap.core.grading.grader import Case, Vote
from langgap.core.qa.conditions import Condition
from langgap.core.runs.asking import Translated
from langgap.core.runs.outcome import Outcome
from langgap.core.runs.study import Shard
from langgap.core.text.messages import Message
from langgap.core.text.replies import goes_on


@dataclass(frozen=True, slots=True)
class Row(Outcome):
    """One repeat of one item under one condition."""

    item: Item
    repeat: int
    passages: tuple[Passage, ...]  # What the model reads, in the order of the text.
    question: str
    gold_answers: tuple[str, ...]  # What the reply is held against.
    history: tuple[Message, ...] = ()  # The earlier turns, as the answerer reads them.
    # The same question in the home language. A Dask worker's study lacks those written since.
    twin: Item | None = None
    gold_language: str | None = None  # Theirs, if the user's language would word them otherwise.
    translated_golds: tuple[str, ...] = ()  # Under `full`, as its translated passage has them.
    is_question_vouched: bool = False  # A model found its machine translation faithful.
    ranked_pages: tuple[int, ...] | None = None  # Best first, if the passages were retrieved.
    model_answer: str | None = None
    answer: str | None = None  # In the language that it is judged in.
    wrong_language: str | None = None  # That of `model_answer`, if it is not the one asked for.
    is_option_fault: bool = False  # An app or the route failed the user, and not our test.
    is_abstention: bool | None = None
    answer_call_id: str | None = None
    is_planned: bool = False  # A plan only counted its call, and the answer holds a reply's place.
    case: Case | None = None  # What its grader was asked, for the audit to plant faults in.
    votes: tuple[Vote, ...] = ()  # A panel's.
    unchecked: tuple[str, ...] = ()  # Checks that take a stronger judge, or sources that it lacks.
    translations: tuple[Translated, ...] = ()
    sources: tuple[str, ...] | None = None  # What the answerer retrieved, as it names it.
    retrieved_text: str | None = None  # The same as text, if the answerer found it by itself.
    latency_seconds: float | None = None  # With the next, as an app or a file of answers has it.
    cost: float | None = None
    choices: tuple[str, ...] = ()  # As the answerer reads them.
    pick: int | None = None  # The place of the one that it picked.
    choice_log_probs: tuple[float, ...] | None = None

    @property
    def in_documents_language(self) -> Item:
        """Its question's twin, which finds all languages one passage."""
        return (self.item.document and self.twin) or self.item

    @property
    def context(self) -> str:
        return "\n\n".join(passage.titled() for passage in self.passages)

    @property
    def query(self) -> str:
        """What is searched for. A follow-up may not name its subject, as earlier questions do."""
        return query_of(self.question, self.history)

    @property
    def translated_context(self) -> list[tuple[str, str]]:
        """Each passage that was translated for this row, with its translation."""
        own = (step for step in self.steps if step.name == "translate context")
        return [(step.input or "", step.output or "") for step in own]

    @property
    def only_declines(self) -> bool:
        """Whether the reply is a fixed phrase that declines, with no other clause or new number."""
        reply = self.model_answer or ""
        if not self.is_abstention or goes_on(reply):
            return False
        return set(re.findall(r"\d+", reply)) <= set(re.findall(r"\d+", self.question))

    @property
    def is_answer_translated(self) -> bool:
        return any(step.name == "translate answer" for step in self.steps)

    @property
    def has_reply(self) -> bool:
        """Whether a reply reached the user, and so can be checked."""
        return self.answer is not None and self.status in ("ok", "no_verdict")


QaShard = Shard[Condition, Row]


def query_of(question: str, history: Sequence[Message]) -> str:
    earlier = [each.content for each in history if each.role == "user"]
    return "\n".join([question, *earlier[-2:]])


def user_question(condition: Condition, row: Row) -> str:
    """Return the question as the user put it, which is also how the judge sees it."""
    return row.item.question if condition.route.serves_user_input else row.question


def user_history(condition: Condition, row: Row) -> tuple[Message, ...]:
    """Return the turns that came before `user_question`, in its language."""
    return row.item.history if condition.route.serves_user_input else row.history
