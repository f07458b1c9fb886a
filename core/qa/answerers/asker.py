"""Word a model's prompts, cutting a text that does not fit its window down to its best parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Passage
from langgap.core.grading.prompts import Prompts
from langgap.core.models.backend import Request
from langgap.core.models.model import Model
from langgap.core.qa.forms.form import Form, generated
from langgap.core.qa.library import Library
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import Row
from langgap.core.retrieval.index import Index
from langgap.core.text.segments import split_text

_ANSWER_TOKENS = 128
_TINY_WINDOW = 256  # The usual room for an answer would leave none for the passage.
_FEWEST_USEFUL_TOKENS = 48
_MOST_CHARACTERS_PER_TOKEN = 16
_PASSAGES_TO_CUT_FINER = 3


@dataclass(frozen=True)
class Asker:
    """Puts rows to one model, in one language, within its window."""

    options: QaOptions
    prompts: Prompts
    library: Library
    model: Model
    language: str
    form: Form

    def request(self, row: Row) -> Request:
        options, prompts = self.options, self.prompts
        window = self.model.backend.window
        n_tokens = window // 4 if window and window <= _TINY_WINDOW else _ANSWER_TOKENS
        return Request(
            self.form.prompt(prompts, row, self.language),
            max_tokens=options.max_tokens or self.model.limit(n_tokens),
            system=prompts.answer_system,
            temperature=options.temperature,
            stop=self.model.line_stop,
            repeat=row.repeat,
        )

    def ask(self, rows: list[Row], job: Job) -> list[Row]:
        replies = self.model.generate(list(map(self.request, rows)), job)
        return [generated(self.form, *each) for each in zip(rows, replies, strict=True)]

    def fit(self, row: Row) -> Row:
        """Return the row as it is if its prompt fits, and otherwise with its best passages.

        A question on a folder starts with no passages, as a folder is always searched.
        """
        if row.item.document is None and not (row.passages and self.model.backend.window):
            return row
        room = self.model.spare_tokens(self.request(replace(row, passages=())))
        n_characters = sum(len(passage.text) for passage in row.passages)
        if row.passages and n_characters <= room * _MOST_CHARACTERS_PER_TOKEN and self._fits(row):
            return row
        if room < _FEWEST_USEFUL_TOKENS:
            return replace(row, status="too_long", detail="The question alone fills the window.")
        return self.narrow(row, room)

    def halve(self, row: Row) -> Row | None:
        """Return the row with the better half of its text, unless too little would be left."""
        room = self.model.backend.count_tokens(row.context) // 2
        smaller = self.narrow(row, room) if room >= _FEWEST_USEFUL_TOKENS else None
        return smaller if smaller and smaller.passages else None

    def narrow(self, row: Row, room: int) -> Row:
        """Return the row with as many of its best passages as take up this many tokens."""
        count = self.model.backend.count_tokens
        passages = list(row.passages)
        ranked = self._rank(row, passages)
        passages = passages or ranked
        if count(ranked[0].text) > room // 2:
            passages = _cut_finer(passages, ranked[:_PASSAGES_TO_CUT_FINER], room // 3, count)
            ranked = self._rank(row, passages)
        chosen = []
        for passage in ranked[: self.options.passages]:
            room -= count(passage.text) + 2
            if room < 0:
                break
            chosen.append(passage)
        return replace(
            row,
            passages=tuple(passage for passage in dict.fromkeys(passages) if passage in chosen),
            ranked_pages=tuple(dict.fromkeys(passage.page for passage in chosen)),
            sources=tuple(dict.fromkeys(each.source for each in chosen if each.file)) or None,
            retrieved_text=None,
        )

    def _fits(self, row: Row) -> bool:
        return self.model.spare_tokens(self.request(row)) >= 0

    def _rank(self, row: Row, passages: list[Passage]) -> list[Passage]:
        library, path = self.library, row.item.document
        # Passages that keep their language are searched after any translation, and others before.
        is_crossed = row.item.context_language is not None
        if path is None or (passages and row.translations and not is_crossed):
            return Index(passages, self.language).rank(row.question, self.language)
        language = self.language if is_crossed else row.item.language
        if not passages or tuple(passages) == library.passages(path):
            limit = max(self.options.passages, _PASSAGES_TO_CUT_FINER)
            return library.rank(path, row.question, language, limit)
        index = Index(passages, library.languages[path] or language, library.encoder)
        return index.rank(row.question, language)


def _cut_finer(
    passages: list[Passage], best: list[Passage], limit: int, count: Callable[[str], int]
) -> list[Passage]:
    return [
        replace(passage, text=piece)
        for passage in passages
        if passage in best
        for piece in split_text(passage.text, limit, count)
    ]
