"""The documents of a run, their translations and their search indexes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import chain
from pathlib import Path

from langgap.core.documents.document import Document, Passage
from langgap.core.documents.folder_languages import version_in
from langgap.core.retrieval import Ranks, split_pages
from langgap.core.runs.inputs import read_folder, read_inputs
from langgap.core.runs.run import Run
from langgap.core.runs.searcher import Searcher, is_one_language
from langgap.core.text.languages import base_language

Text = tuple[str, str | None]  # With its language, if that is not the documents' own.


class Library:
    """Documents cut into passages. A folder counts as one, whose passages know their files."""

    def __init__(
        self,
        run: Run,
        paths: Sequence[Path],
        searcher: Searcher,
        folder: Path | None = None,
        language: str | None = None,
    ) -> None:
        """`language` is that of the documents, if the user has named it."""
        self._run, self.searcher = run, searcher
        self._lock = threading.Lock()
        self._indexes: dict[tuple[Path, str | None], Ranks] = {}
        self._translations: dict[tuple[str, str], Library] = {}
        self.originals: dict[Passage, str] = {}  # In a translation: the text of each passage's.
        self.untranslated: list[str] = []  # And the texts that stand as they were.
        self.folder = read_folder(run, folder, language) if folder else None
        if self.folder:
            self.documents = {self.folder.path: self.folder.as_one()}
        else:
            self.documents = read_inputs(run, paths) if paths else {}
        self.languages = {path: each.language for path, each in self.documents.items()}
        self._passages = {
            path: tuple(split_pages(document.pages)) for path, document in self.documents.items()
        }
        self.retrieval = searcher.retrieval if self.documents else None

    def passages(self, path: Path) -> tuple[Passage, ...]:
        """Return a whole document, cut the same way for every question and model."""
        return self._passages[path]

    def texts(self) -> list[str]:
        return list(dict.fromkeys(each.text for own in self._passages.values() for each in own))

    def to_translate(self, language: str) -> list[Text]:
        """Return the passages that the team does not have in a language."""
        lacking = chain(*self._lacking(language).values())
        return list(dict.fromkeys(map(self._text, lacking)))

    def translated(
        self, language: str, translator: str, translate: Callable[[list[Text]], list[str | None]]
    ) -> "Library":
        """Return the same documents in another language, made once for each translator."""
        with self._lock:
            if (language, translator) not in self._translations:
                texts = self.to_translate(language)
                done = dict(zip(texts, translate(texts), strict=True))
                self._translations[language, translator] = self._copy_with(language, done)
            return self._translations[language, translator]

    def _text(self, passage: Passage) -> Text:
        is_other = self.folder and passage.language != self.folder.language
        return passage.text, passage.language if is_other else None

    def _lacking(self, language: str) -> dict[Path, list[Passage]]:
        files: set[str | None] = {None}
        if folder := self.folder:
            pages = (page for page in folder.pages if not version_in(page, language))
            files = {each.pages[0].file for page in pages for each in folder.searched(page)}
        return {
            path: [each.framed() for each in own if each.file in files]
            for path, own in self._passages.items()
        }

    def _copy_with(self, language: str, texts: dict[Text, str | None]) -> "Library":
        library = copy(self)
        library.languages = dict.fromkeys(self.languages, base_language(language))
        library.originals = {}
        library.untranslated = [text for (text, _), done in texts.items() if not done]
        passages = {}
        for path, lacking in self._lacking(language).items():
            pairs = list(self._own_passages(language))
            for each in lacking:
                text = texts[self._text(each)]
                pairs.append((each.translated(text, language) if text else each, each.text))
            passages[path] = tuple(passage for passage, _ in pairs)
            library.originals |= pairs
        vars(library).update(_indexes={}, _passages=passages)
        return library

    def _own_passages(self, language: str) -> Iterator[tuple[Passage, str]]:
        """Yield the team's passages in a language, each with about its part of the original."""
        if not (folder := self.folder):
            return
        for page in folder.pages:
            if not (version := version_in(page, language)):
                continue
            own, original = split_pages(version.pages), paragraphs(page.get(folder.language or ""))
            n_own, start = sum(len(each.text.split("\n\n")) for each in own), 0
            for each in own:
                stop = start + len(each.text.split("\n\n"))
                part = original[start * len(original) // n_own : -(-stop * len(original) // n_own)]
                yield each.framed(), "\n\n".join(part) or each.text
                start = stop

    def is_in(self, path: Path, language: str) -> bool:
        return is_one_language(language, self.languages[path] or language)

    def index(self, passages: Sequence[Passage], path: Path, language: str) -> Ranks:
        """Return an index of some of a document's passages, for questions in a language."""
        written = self.languages[path] or language
        encoder = self.searcher.encoder_for(language, written)
        return self.searcher.index(passages, written, encoder, keep=False)

    def rank(
        self,
        path: Path,
        question: str,
        language: str,
        limit: int | None = None,
        *,
        by_words: bool = False,
    ) -> list[Passage]:
        """Return a document's passages, or so many, best first. `by_words` spares the encoder."""
        written = self.languages[path] or language
        if self.retrieval == "lexical" and not self.is_in(path, language):
            self._run.note(
                f"{path.name} seems to be in '{written}', and lexical search finds little "
                f"there for a question in '{language}'. Use --retrieval hybrid."
            )
        encoder = None if by_words else self.searcher.encoder_for(language, written)
        with self._lock:
            if (path, encoder) not in self._indexes:
                index = self.searcher.index(self._passages[path], written, encoder)
                self._indexes[path, encoder] = index
        return self._indexes[path, encoder].rank(question, language, limit)


def paragraphs(document: Document | None) -> list[str]:
    pages = document.pages if document else ()
    return [each for page in pages for each in page.text.split("\n\n")]
