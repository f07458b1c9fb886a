"""The ways to put a question to an answerer: the values of --translation."""

from dataclasses import dataclass
from typing import Literal

from langgap.core.text.languages import ENGLISH

# The user's language, the data set's own, or the pivot's: that of the passages, or else English.
Side = Literal["user", "source", "pivot"]


@dataclass(frozen=True)
class Route:
    """Which language a question starts in and is read in. Answers are judged in the user's."""

    name: str
    starts_from: Side  # The language of the data set's text that is taken.
    model_reads: Side
    words: str  # What people read in place of its name.
    translates_documents: bool = False  # Passages that keep their language come to the user's.

    @property
    def serves_user_input(self) -> bool:
        """Whether it starts from what a user would write, and so could be shipped."""
        return self.starts_from == "user"

    @property
    def translates_input(self) -> bool:
        return self.starts_from != self.model_reads or self.translates_documents

    @property
    def translates_passage_with_test(self) -> bool:
        """Whether the model reads a translation of the whole test, as under `full`."""
        return self.translates_input and not self.serves_user_input

    @property
    def translates_answer(self) -> bool:
        return self.model_reads != "user"

    @property
    def is_direct(self) -> bool:
        return not (self.translates_input or self.translates_answer)

    def by(self, translator: str | None) -> str:
        """Name it in plain words, with its translator if it has one."""
        return f"{self.words} by {translator}" if translator else self.words

    def item_language(self, language: str, source_language: str) -> str:
        return language if self.serves_user_input else source_language

    def model_language(
        self, language: str, source_language: str, context_language: str | None
    ) -> str:
        sides = {"user": language, "source": source_language, "pivot": context_language or ENGLISH}
        return sides[self.model_reads]


DIRECT = Route("none", "user", "user", "directly")
ROUTES = {
    route.name: route
    for route in (
        DIRECT,
        Route("pivot", "user", "pivot", "question and answer translated"),
        Route("documents", "user", "user", "documents translated", translates_documents=True),
        Route("full", "source", "user", "fully translated"),
        Route("partial", "source", "source", "answer translated"),
    )
}
SERVING = [name for name, route in ROUTES.items() if route.serves_user_input]
