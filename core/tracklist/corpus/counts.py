"""What a corpus is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from langgap.core.calls.progress import Job

Unit = Literal["documents", "occurrences"]


@dataclass(frozen=True, slots=True)
class Count:
    value: int | None  # None is unknown, and `detail` says why.
    is_approximate: bool = False
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class Trace:
    document_id: str
    snippet: str


NO_WORDS = Count(None, detail="The phrase has no letter or digit.")


class Corpus(Protocol):
    """Answers in the order asked. A call may read the whole corpus, so ask for all at once."""

    name: str
    unit: Unit
    edition: str  # Follows the content. A remote index is taken not to change.

    def count(self, terms: Sequence[str], job: Job) -> list[Count]:
        """Count each term, in the corpus's unit."""

    def count_together(self, pairs: Sequence[tuple[str, str]], job: Job) -> list[Count]:
        """Count the documents with both phrases or, in occurrences, the places with both near."""

    def trace(self, terms: Sequence[str], limit: int, job: Job) -> list[list[Trace]]:
        """Return up to `limit` documents that hold each term."""
