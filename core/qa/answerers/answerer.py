"""What the stages need of whatever answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Passage
from langgap.core.qa.conditions import Way
from langgap.core.qa.library import Library
from langgap.core.qa.rows import QaShard, Row
from langgap.core.runs.outcome import Step


class Answerer(Protocol):
    """Part of a study, and so fit to pickle. Making one checks it."""

    @property
    def reads_documents(self) -> bool:
        """Whether it is given the text of a question's document."""

    @property
    def abstains_in_words(self) -> bool:
        """False if it can abstain as SQuAD's script expects, by an empty answer."""

    @property
    def takes_prompts(self) -> bool:
        """Whether --prompts words what it is asked."""

    @property
    def scoring(self) -> str:
        """How it picks among choices: by likelihood, or by generation of a letter."""

    def serves(self, wanted: list[Way]) -> list[Way]:
        """Return the ways in which it takes part, given those that the run asks for."""

    def retrieve(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        """Keep only the passages that it will read."""

    def answer(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        """Give each `ok` row an answer, or another status."""

    def unreadable_share(self, text: str) -> float | None:
        """Return the share of a text's letters that it cannot read, if that can be known."""


def with_passages(row: Row, passages: Sequence[Passage], ranked: Sequence[Passage]) -> Row:
    """Give a row the passages that a search found. `ranked` has the same ones, best first."""
    sources = tuple(dict.fromkeys(each.source for each in ranked if each.file))
    pages = tuple(dict.fromkeys(each.page for each in ranked))
    found = "\n".join(sources or (f"page {page}" for page in pages))
    return replace(
        row.after(Step("retrieve", row.question, found or None)),
        passages=tuple(passages),
        ranked_pages=pages,
        sources=sources or None,
        retrieved_text=None,
    )


def with_sources(row: Row, sources: tuple[str, ...] | None) -> Row:
    """Keep what an answerer says that it retrieved, if it says so."""
    if sources is None:
        return row
    return replace(row, sources=sources, retrieved_text="\n\n".join(sources))
