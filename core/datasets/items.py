"""What every data set is read into."""

from dataclasses import dataclass
from pathlib import Path

from langgap.core.text.messages import Message

POINT = "- "  # Opens each line of a gold answer that is a list of points.


def points_of(gold: str) -> list[str]:
    """Return what a right reply must give: each point of a list, or else the whole gold answer."""
    return gold.removeprefix(POINT).split(f"\n{POINT}") if gold.startswith(POINT) else [gold]


@dataclass(frozen=True, slots=True)
class Item:
    """One question in one language. Its translations share its `id` and `passage_id`."""

    id: str
    language: str
    passage_id: str  # Questions on one passage are not independent evidence.
    question: str
    answers: tuple[str, ...]  # Distinct gold answers; empty if there is none, or none is known.
    context: str | None = None  # Never set with `document`. A question may have neither.
    document: Path | None = None
    context_language: str | None = None  # If the passage keeps one language for all users.
    context_answers: tuple[str, ...] = ()  # The gold answers in that language, if known.
    evidence: str | None = None  # The passage that answers it, which no answerer is given.
    choices: tuple[str, ...] = ()  # If any, `answers` holds the right one's text alone.
    right_choice: int | None = None  # Its place among them, from 0. Two may read alike.
    history: tuple[Message, ...] = ()  # The turns before the question, oldest first.
    has_gold: bool = True  # False if nobody has said what the answer is, or that there is none.
    writer: str | None = None  # The model that wrote it, if nobody has edited it since.

    @property
    def is_unanswerable(self) -> bool:
        """Whether the question is known to have no answer, so that declining is right."""
        return self.has_gold and not self.answers


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file that a run read."""

    path: Path
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Contents:
    """The questions of a data set. The source language comes first in each field."""

    languages: tuple[str, ...]  # All that the data set has, loaded or not.
    default_languages: tuple[str, ...]
    items: dict[str, list[Item]]  # By language, in file order.
    files: tuple[SourceFile, ...]
    edition: str | None = None  # A hash of a user's file and its documents. A public set is fixed.
    context_language: str | None = None  # As the file states it.
    found_language: str | None = None  # If a file names none, and its text is not English.
    remarks: tuple[str, ...] = ()  # For the user, on the language of their file.
    is_parallel: bool = True  # Whether an id's passages are translations of one another.
    n_unwritten: int = 0  # At most how many more `advise` could write, to be drawn after these.

    @property
    def source_language(self) -> str:
        return self.languages[0]

    def gold_answers(self, item: Item) -> tuple[str, ...]:
        """Return the answers that count as right, those in the user's language first.

        MLQA's pairs take the passage's too.
        """
        if self.is_parallel:
            return item.answers
        return tuple(dict.fromkeys(item.answers + item.context_answers))


@dataclass(frozen=True, kw_only=True)
class Dataset(Contents):
    """The sampled questions of a data set."""

    split: str | None
    n_questions: int  # In the source language, before sampling.
    n_unanswerable: int  # Among `n_questions`, whether or not they were left out.
    drawn_for: tuple[str, ...]  # The languages, if the sample would be another without them.
    drawn_ids: tuple[str, ...]  # Of all languages, in the order in which they were drawn.
    is_whole: bool  # Whether a larger sample would hold no more.
    writers: dict[str, str]  # Of the model-written questions, drawn or not, by their ids.
    has_twins: bool = False  # Whether the context language also holds other languages' questions.
