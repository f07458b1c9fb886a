"""The documents of a run, and their search indexes."""

import threading
from collections.abc import Callable, Sequence
from copy import copy
from itertools import chain
from pathlib import Path

from langgap.core.documents.document import Passage
from langgap.core.models.local.encoder import DEFAULT_ENCODER, Encoder
from langgap.core.retrieval import Index, choose_retrieval, split_pages
from langgap.core.runs.inputs import read_folder, read_inputs
from langgap.core.runs.run import Run
from langgap.core.text.languages import base_language


class Library:
    """Documents cut into passages. A folder counts as one, whose passages know their files."""

    def __init__(
        self, run: Run, paths: Sequence[Path], retrieval: str, folder: Path | None = None
    ) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._indexes: dict[tuple[Path, bool], Index] = {}
        self._translations: dict[tuple[str, str], Library] = {}
        self.originals: dict[Passage, Passage] = {}  # In a translation: of each passage.
        self.untranslated: list[str] = []  # And the texts that stand as they were.
        if folder:
            self.documents = {folder: read_folder(run, folder)}
        else:
            self.documents = read_inputs(run, paths) if paths else {}
        self.languages = {path: each.language for path, each in self.documents.items()}
        self._passages = {
            path: tuple(split_pages(document.pages)) for path, document in self.documents.items()
        }
        chosen = choose_retrieval(retrieval)
        self.retrieval = chosen if self.documents else None
        self.encoder = None
        if self.retrieval == "hybrid":
            self.encoder = Encoder(DEFAULT_ENCODER, run.cache, run.providers.halt)

    def passages(self, path: Path) -> tuple[Passage, ...]:
        """Return a whole document, cut the same way for every question and model."""
        return self._passages[path]

    def texts(self) -> list[str]:
        return list(dict.fromkeys(each.text for own in self._passages.values() for each in own))

    def translated(
        self, language: str, translator: str, translate: Callable[[list[str]], list[str | None]]
    ) -> "Library":
        """Return the same documents in another language, made once for each translator."""
        with self._lock:
            if (language, translator) not in self._translations:
                done = dict(zip(self.texts(), translate(self.texts()), strict=True))
                self._translations[language, translator] = self._copy_with(language, done)
            return self._translations[language, translator]

    def _copy_with(self, language: str, texts: dict[str, str | None]) -> "Library":
        passages = {
            path: tuple(
                each.translated(text, language) if (text := texts[each.text]) else each
                for each in own
            )
            for path, own in self._passages.items()
        }
        originals = list(chain(*self._passages.values()))
        library = copy(self)
        vars(library).update(_indexes={}, _passages=passages)
        library.languages = dict.fromkeys(self.languages, base_language(language))
        library.originals = dict(zip(chain(*passages.values()), originals, strict=True))
        library.untranslated = [each.text for each in originals if not texts[each.text]]
        return library

    def is_in(self, path: Path, language: str) -> bool:
        return self.languages[path] in (None, language, base_language(language))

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
        own_language = self.languages[path] or language
        if self.retrieval == "lexical" and not self.is_in(path, language):
            self._run.note(
                f"{path.name} seems to be in '{own_language}', and lexical search finds little "
                f"there for a question in '{language}'. Use --retrieval hybrid."
            )
        encoder = None if by_words else self.encoder
        key = path, encoder is None
        with self._lock:
            if key not in self._indexes:
                index = Index(self._passages[path], own_language, encoder, self._run.cache)
                self._indexes[key] = index
        return self._indexes[key].rank(question, language, limit)
