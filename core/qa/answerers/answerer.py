"""What the stages need of whatever answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from langgap.core.calls.progress import Job
from langgap.core.datasets.items import Item
from langgap.core.documents.document import Passage
from langgap.core.qa.conditions import Condition, Way
from langgap.core.qa.forms import Form
from langgap.core.qa.library import Library
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import QaShard, Row
from langgap.core.runs.outcome import Step
from langgap.core.runs.run import Run
from langgap.core.text.languages import own_name
from langgap.core.text.scripts import length

_REPLY_BEYOND_GOLD = 250  # By `length`: three or four sentences around the gold answer.


@dataclass
class Answerer(ABC):
    """Part of a study, and so fit to pickle. Making one checks it."""

    run: Run
    options: QaOptions
    form: Form
    name: str

    reads_documents = False  # Whether it is given the text of a question's document.
    abstains_in_words = True  # False if it can abstain by an empty answer, as SQuAD expects.
    states_sources = False  # Whether it says what it retrieved.
    takes_prompts = False  # Whether --prompts words what it is asked.
    scoring = "generation"  # How it picks among choices: by writing a letter, or by likelihood.

    def serves(self, wanted: list[Way]) -> list[Way]:
        """Return the ways in which it takes part, given those that the run asks for."""
        return wanted

    def within_reach(self, drawn_ids: list[str]) -> list[str]:
        """Return the questions that rounds may go on to, of these in the order of their draw."""
        return drawn_ids

    def writes_at_length(self, condition: Condition) -> bool:
        """Return whether to expect whole replies of it, and not short answers or letters."""
        return not condition.scoring

    def expect(self, texts: Iterable[str]) -> None:  # noqa: B027
        """Take note of a sample of each language that the run's passages are read in."""

    def takes_whole(self, condition: Condition, row: Row, library: Library) -> bool:
        """Return whether it reads all of a question's document, so that no search is made."""
        return bool(row.passages)

    def retrieve(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        """Keep only the passages that it will read."""
        return shard

    @abstractmethod
    def answer(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        """Give each `ok` row an answer, or another status."""

    def unreadable_share(self, text: str) -> float | None:
        """Return the share of a text's letters that it cannot read, if that can be known."""
        return None


def usual_reply(item: Item, language: str) -> str:
    """Return a text in a language's script, as long as a whole reply to a question tends to be."""
    size, word = _REPLY_BEYOND_GOLD + length("".join(item.answers[:1])), own_name(language)
    return " ".join([word] * (size // length(word)))


def with_passages(row: Row, passages: Sequence[Passage], ranked: Sequence[Passage]) -> Row:
    """Give a row the passages that a search found. `ranked` has the same ones, best first."""
    sources = tuple(dict.fromkeys(each.source for each in ranked if each.file))
    pages = tuple(dict.fromkeys(each.page for each in ranked))
    found = "\n".join(sources or (f"page {page}" for page in pages))
    return replace(
        row.after(Step("retrieve", row.query, found or None)),
        passages=tuple(each.framed() for each in passages),
        ranked_pages=pages,
        sources=sources or None,
        retrieved_text=None,
    )


def with_sources(row: Row, sources: tuple[str, ...] | None) -> Row:
    """Keep what an answerer says that it retrieved, if it says so."""
    if sources is None:
        return row
    return replace(row, sources=sources, retrieved_text="\n\n".join(sources))
