"""Tell which language a text, or a set of short texts, is in, or that it cannot be told."""

import heapq
import threading
from collections import Counter
from collections.abc import Iterable
from copy import copy
from functools import cache
from statistics import fmean
from typing import Any
from zlib import crc32

import langcodes
import regex

from langgap.core.errors import RunStopped
from langgap.core.text.languages import ENGLISH, base_language
from langgap.core.text.scripts import (
    accepted_scripts,
    han_script,
    is_romanised,
    is_written_in,
    length,
    letters_in,
    scripts_of,
)

_SAMPLE = 4000  # Characters.
_SURE = 0.8
_LIKELY = 0.5  # Enough when the script already rules out the expected language.
_RULED_OUT = 0.1  # The identifier leaves a neighbouring language some hundredths.
NO_LANGUAGE = "zxx"
_LOADING = threading.Lock()
_UNLIKELY = 0.05
_FAR_AHEAD = 5  # Times as likely.
_FEWEST_LETTERS = 15
_FEWEST_WORDS = 3
# The identifier takes these for one another even in long texts.
_ALIKE = ({"bs", "hr", "sr"}, {"id", "ms"}, {"xh", "zu"}, {"nso", "st"})
_NO_RIVALS = (NO_LANGUAGE, "la", "sa")  # Learned terms pass for Latin or Sanskrit.
_SAME = {
    "tl": "fil",
    "nb": "no",
    "nn": "no",
    "bcl": "bik",
    "fuv": "ff",
    "gom": "kok",
    "gug": "gn",
    "kik": "ki",
}
# These take short texts from a far larger neighbour, so each counts only where it is expected.
_DIALECTS = regex.compile("ary|arz|crh|ext|gcf|gcr|grc|hbo|lij|ltg|pcm|sdh|uzs|vec|wuu|yue")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_LOWER_CASE_WORD = regex.compile(r"(?<![^\s(])\p{Ll}[\p{Ll}\p{M}'’]*(?=\p{P}*(?:\s|$))")

_MOST_TEXTS = 24
_MOST_CHARS = 250  # Of each.
_FEWEST = 2  # Votes.
_CLEAR = 0.75  # Of the votes.
_NEGLIGIBLE = 0.1


def detect_language(text: str) -> str | None:
    """Return the code of a text's main language, or None when unsure."""
    if len(text) > _SAMPLE:
        # A cover page or an abstract is often in another language than the rest.
        starts = range(0, len(text), len(text) // 20)
        text = " ".join(text[start : start + _SAMPLE // 20] for start in starts)
    if length("".join(_WORD.findall(text))) < 15:
        return None
    language, chance = next(iter(_chances(text).items()))
    return language if chance >= _SURE and language != NO_LANGUAGE else None


def other_language(text: str, expected: str) -> str | None:
    """Return the language that a text is clearly in, if that is not the expected one."""
    text = text[:_SAMPLE]
    scripts = scripts_of(expected)
    code = _label(expected)
    letters = "".join(_WORD.findall(text))
    own, latin = length(letters_in(letters, *scripts)), length(letters_in(letters, "Latn"))
    foreign = length(letters) - own - (0 if "Latn" in scripts else latin)
    # Japanese shares much of its text with Chinese, so less of it is foreign.
    weight = 0.5 if letters_in(letters, "Hira") else 2
    if foreign >= max(3, weight * own, latin) and len(letters) > 1:
        language = by_script(text)
    elif is_romanised(expected):
        return None  # The identifier knows the language only in its usual script.
    elif "Latn" in scripts or own >= latin:
        language = _by_words(text, code, _SURE, n_words=3) if own else None
    else:
        # Names and terms in Latin letters are at home in every script.
        language = None if own else _by_words(text, code, _LIKELY, n_words=2)
    return None if language in (code, NO_LANGUAGE) else language


def rival_language(words: str, expected: str, *, whole: str) -> str | None:
    """Return the language that some words of a translation are in, if not the expected one.

    Unlike an answer, a translation is mostly ordinary words, so less of it is enough to tell.
    """
    code = _label(expected)
    if code == "zh" and letters_in(whole, "Hani"):
        return None  # Its character sets tell more than the identifier does.
    if "Latn" not in scripts_of(expected) and letters_in(whole, *scripts_of(expected)):
        words, whole = (regex.sub(r"\p{Latin}+", " ", text) for text in (words, whole))
    common = " ".join(word for word in _WORD.findall(words[:_SAMPLE]) if word.lower() == word)
    if length(common) < _FEWEST_LETTERS or len(common.split()) < _FEWEST_WORDS:
        return None
    rankings = [_chances(text) for text in (whole[:_SAMPLE], common)]
    if code not in rankings[0] or is_romanised(expected):
        return None  # A language that the identifier lacks passes for its neighbour.
    language = next(iter(rankings[0]))
    if language in _NO_RIVALS or not letters_in(common, *accepted_scripts(language)):
        return None
    is_likely = all(_chance_of(language, ranking) >= _LIKELY for ranking in rankings)
    is_ruled_out = fmean(_chance_of(code, ranking) for ranking in rankings) < _UNLIKELY
    return language if is_likely and is_ruled_out else None


@cache
def can_identify(language: str) -> bool:
    """Return whether the identifier knows a language, in the script that its tag names."""
    is_usual = scripts_of(language) == scripts_of(base_language(language))
    return is_usual and _label(language) in _chances("")


def is_taken_for(language: str, found: str) -> bool:
    """Return whether the identifier may give `found` for a long text in a language."""
    label = _label(language)
    return label == found or any({label, found} <= group for group in _ALIKE)


def _label(language: str) -> str:
    return _SAME.get(base_language(language), base_language(language))


def _chance_of(language: str, chances: dict[str, float]) -> float:
    return sum(chance for each, chance in chances.items() if is_taken_for(language, each))


def by_script(text: str) -> str | None:
    """Name a text in a foreign script: by its words if they tell, or else by the script."""
    text = regex.sub(r"\p{Latin}+", " ", text)
    for language, chance in _chances(text).items():
        script = scripts_of(language)[0]
        if script != "Latn" and letters_in(text, *scripts_of(language)):
            main = "zh" if script == "Hani" else langcodes.get(f"und-{script}").maximize().language
            return language if chance >= _SURE else main
    return None


def _by_words(text: str, expected: str, least_chance: float, n_words: int) -> str | None:
    if text.lower() != text.upper() and not regex.search(r"\p{Lo}", text):
        common = _LOWER_CASE_WORD.findall(text)
        if len(common) < max(n_words, len(text.split()) / 2):
            return None  # A name or a title.
        # The names in a sentence may come from any language.
        texts = [text, " ".join(common)]
    elif length(text) >= 25:
        texts = [regex.sub(r"\p{Latin}+", " ", text)]
    else:
        return None
    ranking = _chances(texts[0])
    language, chance = next(iter(ranking.items()))
    if chance < least_chance or is_taken_for(expected, language):
        return None
    if expected not in ranking and scripts_of(language) == scripts_of(expected):
        return None  # A language that the identifier lacks passes for its neighbour.
    rankings = [ranking, *map(_chances, texts[1:])]
    return language if all(each.get(expected, 0) < _RULED_OUT for each in rankings) else None


def english_chance(text: str, rival: str = "") -> float:
    """Return the probability of English, or 0 unless it is far ahead of a rival.

    Where the identifier lacks the rival, English must be at least half as likely as the leader.
    """
    label = _label(rival)
    chances = _chances(text, also=label)
    least = _FAR_AHEAD * chances[label] if label in chances else max(chances.values()) / 2
    return chances[ENGLISH] if chances[ENGLISH] >= least else 0


def _chances(text: str, also: str = "") -> dict[str, float]:
    """Return each language's probability, the highest first. `also` may name a dialect."""
    with _LOADING:
        identifier = _identifier(also if _DIALECTS.fullmatch(also) else "")
    chances: dict[str, float] = {}
    for label, chance in identifier.rank(text):
        language = _SAME.get(label, label)
        chances[language] = chances.get(language, 0) + chance
    return chances


def word_chances(word: str) -> dict[str, float]:
    """Return each language's probability for one word, in no order.

    Of two standards the likelier counts, since their sum would gain on every word of a text.
    """
    with _LOADING:
        identifier = _identifier("")
    chances = dict(identifier.rank(f" {word} " if word else ""))
    for label, language in _SAME.items():
        chances[language] = max(chances.pop(label, 0), chances.get(language, 0))
    return chances


@cache
def _identifier(also: str) -> Any:
    """Load the identifier. That takes most of a second, so it waits until a text needs it."""
    model = copy(_whole_model())
    model.set_languages([x for x in model.labels if x == also or not _DIALECTS.fullmatch(x)])
    return model


@cache
def _whole_model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    try:
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    except OSError as error:  # It is unpacked into a temporary file.
        raise RunStopped(
            f"Cannot unpack the language identifier: {error.strerror}. "
            "Free some space, or set TMPDIR."
        ) from None


class Votes:
    """The language of many short texts. Each has a vote, so an odd one decides nothing."""

    def __init__(self, texts: Iterable[str]) -> None:
        # Every nth text could miss a language, if a file's rows take turns.
        starts = dict.fromkeys(each[:_MOST_CHARS] for each in texts)
        chosen = heapq.nsmallest(_MOST_TEXTS, starts, key=lambda each: crc32(each.encode()))
        self._text = " ".join(chosen)
        self._votes = _count(chosen)
        if self._votes.total() < _FEWEST and len(chosen) > 1:  # Each is too short to tell.
            self._votes = _count([self._text, " ".join(chosen[::2]), " ".join(chosen[1::2])])
        self.count = self._votes.total()

    def leaders(self) -> list[str]:
        """Return the languages with the most votes, the first first."""
        return [language for language, _ in self._votes.most_common(2)]

    def share(self, language: str) -> float:
        n_votes = sum(n for each, n in self._votes.items() if is_taken_for(language, each))
        return n_votes / max(1, self.count)

    def winner(self) -> str | None:
        """Return the language that the texts are clearly in, if there is one."""
        if self.count < _FEWEST or self.share(language := self.leaders()[0]) < _CLEAR:
            return None
        return "zh-Hant" if language == "zh" and han_script(self._text) == "Hant" else language

    def instead_of(self, stated: str) -> str | None:
        """Return the language that the texts are clearly in, if it cannot be the stated one."""
        if not (found := self.winner()):
            return None
        if can_identify(stated):
            return found if self.share(stated) < _NEGLIGIBLE else None
        # A language that the identifier lacks passes for its neighbour, so only its script tells.
        return None if is_written_in(self._text, *accepted_scripts(stated)) else found


def _count(texts: list[str]) -> Counter[str]:
    return Counter(filter(None, map(detect_language, texts)))
