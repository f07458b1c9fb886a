"""Tell the language of each user in a log.

Each distinct word is rated once, and a text's evidence is the sum of its words'. That is faster
than rating whole texts, and limits what one name or English term can decide. The log's own mix of
languages, found by expectation maximisation, is then the prior for each of its texts.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import langcodes
import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray
from scipy.sparse import csr_array  # type: ignore[import-untyped]
from scipy.special import softmax  # type: ignore[import-untyped]

from langgap.core.text.language_id import NO_LANGUAGE, is_taken_for
from langgap.core.text.languages import ENGLISH
from langgap.core.text.slips import is_english_word, word_shares
from langgap.core.text.word_evidence import (
    COUNTS,
    ENOUGH,
    HINGLISH,
    ROMANISED,
    columns,
    parts_of,
    rate_word,
    without_code,
    words_of,
)

_BATCH, _WORDS_KEPT, _CANDIDATES = 10_000, 200_000, 5
_LEAST_EVIDENCE, _LEAST_A_WORD = 4, 1.2  # Logs of how much likelier than by chance.
_ENGLISH_SHARE = 0.6  # Of an English text's words, so many at least are in the word list.
_SLIGHT_LEAD, _CLEAR_LEAD = 0.7, 4  # Of another language over English, in a part of a text.
_LEAST_SHARE = 1e-7  # Of English text.
_END = 3  # Words.
_LATIN_PAIR = re.compile(r" (?<=[a-zA-Z] )[a-zA-Z]")
_ROUNDS = 10
_WORLD_TEXTS = 3  # The world's mix of languages counts as so many texts of the log.
_SURE, _PLAUSIBLE = 0.9, 0.05  # With the log's mix, and by the text alone.
# The most that a language's texts may misfit on average, from few writers to many. The models of
# small languages are vague, and take what fits no other.
_WRITERS, _WORST_MISFITS = (1e7, 5e7), (0.85, 1.2)
_GUESSED_WRITERS = 5e7  # Of a language in its second script.

_Rate = Callable[[str], NDArray[Any]]


class _Part(NamedTuple):
    words: list[str]
    is_quoted: bool


class _Candidates(NamedTuple):
    """Each text's likeliest languages: a row for a text, and a column for a candidate."""

    languages: NDArray[np.uint8]
    chances: NDArray[np.float32]
    is_evident: NDArray[np.bool_]
    misfits: NDArray[np.float32]  # How far its mean word is behind that word's likeliest language.


def identify(texts: Sequence[str]) -> list[str | None]:
    """Return the language of each text of one log, or None where it cannot be told."""
    rate = lru_cache(_WORDS_KEPT)(rate_word)
    said = [_own_words(without_code(text), rate) for text in texts]
    # A suggested question that thousands clicked is one piece of evidence.
    distinct = sorted({words for words, _ in said} - {""})
    if not distinct:
        return [None] * len(texts)
    batches = (_candidates(batch, rate) for batch in chunked(distinct, _BATCH))
    candidates = _Candidates(*map(np.concatenate, zip(*batches, strict=True)))
    found = dict(zip(distinct, _choose(candidates), strict=True))
    tags = ((found.get(words), may_be_english) for words, may_be_english in said)
    return [tag if may_be_english or tag != ENGLISH else None for tag, may_be_english in tags]


def _own_words(text: str, rate: _Rate) -> tuple[str, bool]:
    """Return a text's words without pasted English, and whether its user may be an English one.

    There are no words if an English user may as well have quoted the other language.
    """
    whole = words_of(text)
    spans = parts_of(text) if _LATIN_PAIR.search(text) else []
    if len(spans) < 2:
        return " ".join(whole), not _has_foreign_end(whole, rate)
    parts = [_Part(words_of(span), is_quoted) for span, is_quoted in spans]
    if not (english := [part for part in parts if _is_english(part.words)]):
        return " ".join(whole), True
    if foreign := [part for part in parts if _is_foreign(part.words, rate)]:
        told = [part for part in parts if part in english or part in foreign]
        own = [part for part in told if not part.is_quoted] or told[-1:]
        surplus = sum(len(part.words) * (1 if part in foreign else -1) for part in own)
        kept = foreign if own[0] in foreign or surplus > 0 else []
        return " ".join(word for part in kept for word in part.words), False
    # Words that bring in a message may be too few to tell their language.
    opening = parts[0].words if parts[1].is_quoted or len(parts[0].words) >= _END else []
    is_mixed = _lead(opening, rate) >= _SLIGHT_LEAD or _has_foreign_end(whole, rate)
    return " ".join(whole), not is_mixed


def _has_foreign_end(words: list[str], rate: _Rate) -> bool:
    """Return whether English words open or close in another language, with no mark between."""
    if len(words) < 3 * _END or not _is_english(words):
        return False
    ends = (end for end in (words[:_END], words[-_END:]) if not _english_words().issuperset(end))
    return any(_lead(end, rate) >= 2 * _CLEAR_LEAD for end in ends)


def _is_english(words: list[str]) -> bool:
    n_english = sum(map(_english_words().__contains__, words))
    return n_english > max(1, _ENGLISH_SHARE * len(words))


@cache
def _english_words() -> frozenset[str]:
    """Return the commoner words, which are enough to tell a sentence by."""
    common = (word for word, share in word_shares(ENGLISH).items() if share > _LEAST_SHARE)
    return frozenset(filter(is_english_word, common))


def _is_foreign(words: list[str], rate: _Rate) -> bool:
    return sum(word == word.lower() for word in words) > 1 and _lead(words, rate) >= _CLEAR_LEAD


def _lead(words: list[str], rate: _Rate) -> float:
    """Return the log of how much likelier the likeliest language is than English, names aside."""
    if not (rates := [rate(word) for word in words if word == word.lower()]):
        return 0
    evidence = np.array(rates, np.float32).sum(axis=0)[: len(columns())]
    return float(evidence.max() - evidence[columns()[ENGLISH]])


def _candidates(texts: list[str], rate: _Rate) -> _Candidates:
    rows = [text.split() for text in texts]
    words = list(chain.from_iterable(rows))
    places = {word: place for place, word in enumerate(dict.fromkeys(words))}
    ends = np.cumsum([0, *map(len, rows)])
    uses = csr_array((np.ones(len(words), np.float32), list(map(places.get, words)), ends))
    sums = uses @ np.array(list(map(rate, places)), np.float32)
    at = columns()
    evidence = sums[:, : len(at)]
    counts = dict(zip(COUNTS, sums.T[len(at) :, :, None], strict=True))
    # A word that another language shares, as German does "mein", counts only among English ones.
    shared = counts["shared"] * (counts["loans"] > 0)
    for tag in (HINGLISH, ROMANISED):  # Only its own words tell it from English.
        evidence[(counts[tag] + shared)[:, 0] < ENOUGH, at[tag]] = -np.inf
    languages = np.argpartition(-evidence, _CANDIDATES)[:, :_CANDIDATES]
    evidence, n = np.take_along_axis(evidence, languages, axis=1), counts["words"]
    is_english = (
        (counts["english"] >= _ENGLISH_SHARE * n) & (counts["ordinary"] >= ENOUGH) & (n > 1)
    )
    is_evident = evidence >= np.maximum(_LEAST_EVIDENCE, _LEAST_A_WORD * n)
    return _Candidates(
        languages.astype(np.uint8),
        softmax(evidence, axis=1),
        is_evident & (is_english | (languages != at[ENGLISH])),
        (counts["best"] - evidence) / n,
    )


def _choose(candidates: _Candidates) -> list[str | None]:
    languages, chances, is_evident, misfits = candidates
    # A flatter mix than the world's, since a log may come from anywhere.
    mix = world = _writers() ** 0.75 / (_writers() ** 0.75).sum()
    for _ in range(_ROUNDS):
        beliefs = chances * mix[languages]
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        n_texts = np.bincount(languages[is_evident], beliefs[is_evident], len(mix))
        mix = np.maximum(n_texts - 1, 0) + _WORLD_TEXTS * world  # No text vouches for itself.
    best = np.arange(len(beliefs)), beliefs.argmax(axis=1)
    found = languages[best]
    is_sure = (beliefs * _alike()[found[:, None], languages]).sum(axis=1) >= _SURE
    is_sure &= is_evident[best] & (chances[best] >= _PLAUSIBLE)
    # A language that the identifier lacks passes for some other, which fits its words badly.
    excess = misfits[best] - np.interp(_writers(), _WRITERS, _WORST_MISFITS)[found]
    is_sure &= np.bincount(found, excess * is_sure)[found] <= 0
    tags = [None if tag in (NO_LANGUAGE, ROMANISED) else tag for tag in columns()]
    return [tags[place] if sure else None for place, sure in zip(found, is_sure, strict=True)]


@cache
def _writers() -> NDArray[np.float64]:
    """Return about how many people write each language."""
    counts = [
        _GUESSED_WRITERS if "-" in tag else langcodes.get(tag).writing_population()
        for tag in columns()
    ]
    return np.maximum(counts, 1e5)


@cache
def _alike() -> NDArray[np.bool_]:
    """Return which pairs of languages count as one when it comes to being sure."""
    tags = columns()
    return np.array([[a == b or ("-" not in a and is_taken_for(a, b)) for b in tags] for a in tags])
