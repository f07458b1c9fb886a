"""Ranking a document's passages for a question."""

from collections.abc import Sequence
from itertools import groupby

from langgap.core.calls.cache import Cache
from langgap.core.documents.document import Passage
from langgap.core.models.local.encoder import Encoder
from langgap.core.models.local.loading import has_extra, require_extra

PASSAGE_CHARACTERS = 3000


def choose_retrieval(asked: str) -> str:
    """Return lexical or hybrid for a value of --retrieval."""
    if asked == "hybrid":
        require_extra("--retrieval hybrid")
    return "hybrid" if asked != "lexical" and has_extra() else "lexical"


def split_pages(pages: Sequence[Passage], limit: int = PASSAGE_CHARACTERS) -> list[Passage]:
    """Cut pages into passages of at most `limit` characters, in order. None is blank."""
    return [piece.stripped() for page in pages for piece in page.split(limit) if piece.text.strip()]


class Index:
    """Passages in one language, searched by their words and, given an encoder, their meaning."""

    def __init__(
        self,
        passages: Sequence[Passage],
        language: str,
        encoder: Encoder | None = None,
        cache: Cache | None = None,
    ) -> None:
        """Index the passages. They are cached by file, so editing one leaves the rest cached."""
        from langgap.core.retrieval.scores import MeaningScores, WordScores

        self._passages = tuple(passages)
        by_file = groupby(self._passages, lambda passage: passage.file)
        files = [[passage.text for passage in own] for _, own in by_file]
        self._words = WordScores(files, language, cache)
        self._meaning = MeaningScores(files, encoder) if encoder and files else None

    def rank(self, question: str, language: str, limit: int | None = None) -> list[Passage]:
        """Return all the passages, or so many, best first. Equals keep their order."""
        scores = self._words.score(question, language)
        if self._meaning:
            scores = scores + self._meaning.score(question)
        return [self._passages[index] for index in (-scores).argsort(kind="stable")[:limit]]
