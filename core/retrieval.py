"""Rank a document's passages for a question, by their words and by their meaning.

Both scores reach about 1 at best, so they can be added.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain, count, groupby
from typing import Protocol

import numpy as np
import regex
from numpy.typing import NDArray

from langgap.core.calls.cache import Cache
from langgap.core.documents.document import Passage
from langgap.core.files.digest import fingerprint, library_version
from langgap.core.text.languages import base_language
from langgap.core.text.segments import split_text
from langgap.core.text.spelling import fold, new_stemmer

PASSAGE_CHARACTERS = 3000

_WEIGHT_OF_MEANING = 0.5  # Where words match at all, they are the surer sign.
_LEAST_SPREAD = 0.2

# These join words into one, so a stem may stand inside another: Frist in Kündigungsfrist.
_COMPOUNDING = {"da", "de", "et", "fi", "hu", "nb", "nl", "no", "sv"}

# Korean has spaces, but joins particles to its words.
_SYLLABLE = r"[\p{L}&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}]]"
_UNSPACED = r"[[\p{L}\p{M}]&&[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]"
# Compiled when first used, since most runs search nothing.
_RUN = rf"""(?V1x)
    (?P<syllables>{_SYLLABLE}+) | (?P<unspaced>{_UNSPACED}+) | (?P<number>\d+(?:[.,]\d+)*)
    | (?P<prefixed>[[\p{{L}}\p{{M}}]&&[\p{{Hebrew}}\p{{Arabic}}]]+)
    | [[\p{{L}}\p{{M}}\p{{N}}]--{_SYLLABLE}--{_UNSPACED}]+
"""


class Embeds(Protocol):
    """An encoder, local or hosted."""

    window_bytes: int  # How much text to give it at once.

    def fetch(self, texts: Sequence[str], language: str) -> None:
        """Get ready to embed these texts."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32] | None:
        """Return a unit vector for each, unless this run only plans the calls that it takes."""


def split_pages(pages: Sequence[Passage], limit: int = PASSAGE_CHARACTERS) -> list[Passage]:
    """Cut pages into passages of at most `limit` characters, in order. None is blank."""
    return [piece.stripped() for page in pages for piece in page.split(limit) if piece.text.strip()]


def by_file(passages: Sequence[Passage]) -> list[list[Passage]]:
    return [list(own) for _, own in groupby(passages, lambda passage: passage.file)]


class Ranks(Protocol):
    def rank(self, question: str, language: str, limit: int | None = None) -> list[Passage]:
        """Return all the passages, or so many, best first. Equals keep their order."""


class Index:
    """Passages in one language, searched by their words and, given an encoder, their meaning."""

    def __init__(
        self,
        passages: Sequence[Passage],
        language: str,
        encoder: Embeds | None = None,
        cache: Cache | None = None,
    ) -> None:
        """Index the passages. They are cached by file, so editing one leaves the rest cached."""
        self._passages = tuple(passages)
        files = by_file(passages)
        self._words = WordScores([list(map(_searched, own)) for own in files], language, cache)
        self._meaning = MeaningScores(files, language, encoder) if encoder and files else None

    def rank(self, question: str, language: str, limit: int | None = None) -> list[Passage]:
        scores = self._words.score(question, language)
        if self._meaning:
            scores = scores + self._meaning.score(question, language)
        return [self._passages[index] for index in (-scores).argsort(kind="stable")[:limit]]


class WordScores:
    """BM25, as a share of the most that a question with so many terms could score.

    A stray match, as when the question is in another language, then counts for little.
    """

    def __init__(self, files: Sequence[Sequence[str]], language: str, cache: Cache | None) -> None:
        from bm25s import BM25  # type: ignore[import-untyped]

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # The library sets it to DEBUG.
        self._language = language
        self._bm25 = None
        # Numbers, as a string for each use of a term would take most of the memory.
        numbers: dict[str, int] = defaultdict(count().__next__)
        corpus = [
            list(map(numbers.__getitem__, line.split()))
            for texts in files
            for line in _term_lines(texts, language, cache)
        ]
        self._n_texts = len(corpus)
        if any(corpus):
            self._bm25 = BM25()
            self._bm25.index((corpus, dict(numbers)), show_progress=False)

    def score(self, question: str, language: str) -> NDArray[np.float32]:
        # Stemmed as the texts were, so that a name is the same term in both.
        wanted = sorted(set(terms(question, self._language, function_words(language))))
        if not (self._bm25 and wanted):
            return np.zeros(self._n_texts, np.float32)
        scores: NDArray[np.float32] = self._bm25.get_scores(wanted)
        rarest_weight = math.log(1 + (self._n_texts - 0.5) / 1.5)  # BM25's, for a term in one text.
        return scores / (len(wanted) * rarest_weight)


class MeaningScores:
    """The cosine between the question and the nearest few sentences of each passage."""

    def __init__(self, files: Sequence[Sequence[Passage]], language: str, encoder: Embeds) -> None:
        self._encoder = encoder
        windows = [[_windows(each, encoder.window_bytes) for each in own] for own in files]
        texts = [list(chain(*own)) for own in windows]
        encoder.fetch(list(chain(*texts)), language)
        vectors = [each for own in texts if (each := encoder.embed(own)) is not None]
        self._starts = np.cumsum([0, *map(len, chain(*windows))][:-1])
        self._vectors = None
        if len(vectors) == len(files):
            joined = np.concatenate(vectors)
            # Some encoders give any two texts a cosine of 0.7, and so use little of the scale.
            usual_cosine = float(np.square(joined.mean(axis=0)).sum())
            self._vectors = joined * _WEIGHT_OF_MEANING / max(_LEAST_SPREAD, 1 - usual_cosine)

    def score(self, question: str, language: str) -> NDArray[np.float32]:
        self._encoder.fetch([question], language)
        asked = self._encoder.embed([question])
        if self._vectors is None or asked is None:
            return np.zeros(len(self._starts), np.float32)
        return np.maximum.reduceat(self._vectors @ asked[0], self._starts)


def _term_lines(texts: Sequence[str], language: str, cache: Cache | None) -> list[str]:
    def find() -> list[str]:
        return [" ".join(terms(text, language)) for text in texts]

    if cache is None:
        return find()
    key = fingerprint(library_version("pystemmer"), language, texts)
    return list(cache.remember(f"terms:{key}", find))


def _searched(passage: Passage) -> str:
    return f"{passage.title}\n{passage.lead}{passage.text}"


def _windows(passage: Passage, limit: int) -> list[str]:
    """Cut a passage for an encoder. Its file's name would blur its meaning, so is left to words."""
    return split_text(" ".join(passage.framed().text.split()), limit, _n_bytes) or [""]


def _n_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def terms(text: str, language: str, skipped: Collection[str] = ()) -> list[str]:
    """Return the stems of words, and runs of letters where words or stems cannot be told."""
    language = base_language(language)
    stemmer = new_stemmer(language)
    found: list[str] = []
    for run in regex.finditer(_RUN, fold(text, language)):
        word = run[0]
        if word in skipped:
            continue
        if run.lastgroup == "syllables":
            found += [*word, *_grams(word, 2)]
        elif run.lastgroup == "unspaced":
            found += _grams(word, 3) or [word]
        else:
            stem = stemmer.stemWord(word) if stemmer else word
            found.append(stem)
            if run.lastgroup == "prefixed" or not (stemmer or run.lastgroup == "number"):
                found += _grams(f"<{stem}>", 3)
            elif language in _COMPOUNDING and run.lastgroup != "number":
                found += _grams(f"<{word}>", 5)
    return found


@cache
def function_words(language: str) -> frozenset[str]:
    """Return words such as "which" and "does": rare in a document, yet no clue to a page."""
    from bm25s import stopwords

    lists = {
        "da": stopwords.STOPWORDS_DANISH,
        "de": stopwords.STOPWORDS_GERMAN,
        "en": stopwords.STOPWORDS_EN_PLUS,
        "es": stopwords.STOPWORDS_SPANISH,
        "fr": stopwords.STOPWORDS_FRENCH,
        "it": stopwords.STOPWORDS_ITALIAN,
        "nb": stopwords.STOPWORDS_NORWEGIAN,
        "nl": stopwords.STOPWORDS_DUTCH,
        "no": stopwords.STOPWORDS_NORWEGIAN,
        "pt": stopwords.STOPWORDS_PORTUGUESE,
        "ru": stopwords.STOPWORDS_RUSSIAN,
        "sv": stopwords.STOPWORDS_SWEDISH,
        "tr": stopwords.STOPWORDS_TURKISH,
    }
    language = base_language(language)
    return frozenset(fold(word, language) for word in lists.get(language, ()))


def _grams(word: str, length: int) -> list[str]:
    return [word[start : start + length] for start in range(len(word) - length + 1)]
