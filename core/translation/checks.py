"""Find what is wrong with a translation: its length, language or numbers. In doubt, nothing is."""

from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

import langcodes
import regex

from langgap.core.text.language_id import detect_language, other_language, rival_language
from langgap.core.text.languages import base_language, language_name
from langgap.core.text.prose import prose
from langgap.core.text.scripts import (
    accepted_scripts,
    han_script,
    is_encodable,
    length,
    letters_in,
    scripts_of,
    stated_script,
)
from langgap.core.translation.numbers import lost_numbers, misscaled

Fault = Literal[
    "chopped", "empty", "untranslated", "wrong_language", "chatter", "numbers_lost", "call_failed"
]

# From this length of source, a translation is at least this share of it. Short texts vary more.
_LEAST_SHARES = ((300, 0.6), (150, 0.5), (60, 0.33), (30, 0.2))
_LEAST_SHARE_IF_UNFINISHED = 0.7
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal};:…][\W_]*$")
_WITHOUT_FULL_STOPS = {"Thai", "Laoo", "Tibt"}
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_COMMON_WORD = regex.compile(r"(?<!\S)\p{Ll}[\p{Ll}\p{M}]{3,}(?=\p{P}*(?:\s|$))")

_WORD_OR_HAN = regex.compile(r"\p{Han}|[[\p{L}\p{M}]--\p{Han}]+", regex.V1)
_FUNCTION_WORD = regex.compile(
    r"\b(?:the|an?|of|to|in|on|at|by|for|with|and|or|is|are|was|be|can|not|it|that|we|your?)\b"
)
_LATIN_NAME = regex.compile(r"(?<!\p{L})\p{Latin}*(?=\p{Latin})\p{Lu}[\p{Latin}\p{M}]*")
_CLAUSE_MARK = regex.compile(r"[。，？！]")
_SOME, _MOST = 0.3, 0.6  # Of the original's words.
_FEWEST_WORDS = 4  # Fewer may be a term.
_FEWEST_LETTERS = 4  # By `length`. Fewer may be a symbol or a unit.
_FEWEST_LATIN_LETTERS = 20  # Terms and abbreviations in Latin letters are at home anywhere.
_FEWEST_HAN_IN_A_SENTENCE = 6
_VOWEL_SHARE = 0.35  # Speech in Latin letters has at least this; codes and identifiers have less.


@dataclass(frozen=True, slots=True)
class Flaw:
    fault: Fault
    detail: str


def find_flaw(original: str, text: str, source: str, target: str) -> Flaw | None:
    """Return the first thing that is wrong with `text` as a translation of `original`."""
    if not length(text):
        return Flaw("empty", "The translation is empty.")
    if _is_too_short(original, text, target):
        share = length(text) / length(original)
        return Flaw("chopped", f"The translation is only {share:.0%} of the expected length.")
    if _is_untranslated(original, text, source, target):
        return Flaw("untranslated", "The text came back untranslated, or nearly so.")
    if found := wrong_language(original, text, target):
        return Flaw("wrong_language", f"The reply is in {found}, not in {language_name(target)}.")
    if lost := lost_numbers(original, text):
        return Flaw("numbers_lost", f"The translation lacks {', '.join(lost[:5])}.")
    if amounts := misscaled(original, text, source, target):
        return Flaw("numbers_lost", "The translation turns {} into {}.".format(*amounts))
    return None


def _is_too_short(original: str, text: str, target: str) -> bool:
    n_expected = length(original)
    least = next((share for size, share in _LEAST_SHARES if n_expected >= size), 0.0)
    if (
        n_expected >= 150
        and _SENTENCE_END.search(original[-20:])
        and not _SENTENCE_END.search(text[-20:])
        and _WITHOUT_FULL_STOPS.isdisjoint(scripts_of(target))
    ):
        least = _LEAST_SHARE_IF_UNFINISHED
    return length(text) < least * n_expected


def _is_untranslated(original: str, text: str, source: str, target: str) -> bool:
    """Say whether a text that had to change is still the original, but for some of its words."""
    scripts = accepted_scripts(target)
    is_across = set(scripts).isdisjoint(scripts_of(source))
    lacks_script = is_across and not letters_in(text, *scripts)
    is_copy = _is_copy(original, text)
    if not (lacks_script or is_copy or _keeps(original, text, source, _SOME)):
        return False
    # Code, addresses, labels and quoted messages rightly stay as they are.
    before, after = "\n".join(prose(original)), "\n".join(prose(text))
    if is_copy:
        return _must_change(before, source, target)
    if lacks_script:
        is_kept = _keeps(before, after, source, _SOME)
        is_kept = is_kept or detect_language(after) == base_language(source)
    else:
        is_kept = _keeps(before, after, source, _MOST, _FEWEST_WORDS)
        if is_across:
            is_kept = is_kept and _is_speech(" ".join(_words(before) & _words(after)), source)
        else:  # Neighbouring languages share most of their words, so the identifier must agree.
            is_kept = is_kept and other_language(after, target) is not None
    return is_kept and _must_change(before, source, target)


def _is_speech(words: str, source: str) -> bool:
    """Say whether kept words are more than a command or a list of values, which are English."""
    if base_language(source) == "en":
        return bool(_FUNCTION_WORD.search(words))
    return "Latn" not in scripts_of(source) or detect_language(words) not in (None, "en")


def _words(text: str) -> Counter[str]:
    return Counter(word for word in _WORD_OR_HAN.findall(text) if word == word.lower())


def _keeps(original: str, text: str, source: str, share: float, n_words: int = 1) -> bool:
    """Say whether a text holds a share, by their letters, of the original's ordinary words."""
    before = _words(original)
    kept, scripts = before & _words(text), scripts_of(source)
    n_kept, n_all = (len(letters_in("".join(c.elements()), *scripts)) for c in (kept, before))
    return kept.total() >= n_words and n_kept >= share * max(1, n_all)


def _is_copy(original: str, text: str) -> bool:
    """Say whether the text is the original, but for punctuation and a few dropped words."""
    before, after = _WORD.findall(original), _WORD.findall(text)
    if sum(map(len, after)) > sum(map(len, before)):
        return False
    matcher = SequenceMatcher(None, before, after, autojunk=len(before) > 2000)
    return matcher.quick_ratio() >= 0.95 and matcher.ratio() >= 0.95


def _must_change(text: str, source: str, target: str) -> bool:
    """Say whether a text is more than a name, a title or a quotation from another language."""
    if base_language(source) == base_language(target):
        return False
    own = letters_in(text, *scripts_of(source))
    if len(own) < max(2, sum(map(len, _WORD.findall(text))) / 2):
        return False
    # Latin names and terms are kept in every script, but no other script is kept in Latin text.
    if "Latn" not in scripts_of(source) and not letters_in(own, *scripts_of(target)):
        return True
    n_words = len(text.split())
    if own.lower() == own.upper():
        is_prose = length(own) >= 40
    else:
        is_question = text.endswith("?") and n_words >= 3 and not text.istitle()
        is_prose = is_question or len(_COMMON_WORD.findall(text)) >= max(3, n_words / 5)
    return is_prose and other_language(text, source) is None


def wrong_language(original: str, text: str, target: str) -> str | None:
    """Return what a text is clearly written in, if that is not the target."""
    # Names, terms and quotations that were carried over show nothing.
    kept = {word.casefold() for word in _WORD_OR_HAN.findall(original)}
    own = _WORD_OR_HAN.sub(lambda word: "" if word[0].casefold() in kept else word[0], text)
    if found := _wrong_han(own, text, target):
        return found
    if rival := rival_language(own, target, whole=text):
        return language_name(rival)
    return "another script" if _is_in_another_script(own, text, target) else None


def _is_in_another_script(own: str, text: str, target: str) -> bool:
    scripts = accepted_scripts(target)
    letters = "".join(_WORD_OR_HAN.findall(own))
    n_right = length(letters_in(text, *scripts))
    n_foreign = length(letters) - length(letters_in(letters, "Latn", *scripts))
    if n_foreign >= max(_FEWEST_LETTERS, 2 * n_right) and len(letters) > 1:
        return True
    latin = letters_in(_LATIN_NAME.sub("", own), "Latn")
    if n_right or len(latin) < _FEWEST_LATIN_LETTERS:
        return False
    return len(regex.findall(r"[aeiouà-åè-ïò-öù-üāēěīōūǎ-ǜ]", latin)) >= _VOWEL_SHARE * len(latin)


def _wrong_han(own: str, text: str, target: str) -> str | None:
    """Name the language or script of Han text that is not the target's, by character sets."""
    han, language = letters_in(own, "Hani"), base_language(target)
    if language == "zh":
        if len(letters_in(own, "Hira")) > len(letters_in(text, "Hani")) / 5:
            return "Japanese"
        found, wanted = han_script(han), stated_script(target)
        is_other = found and wanted and found != wanted
        return (
            f"{langcodes.Language.make(script=found).script_name()} Chinese" if is_other else None
        )
    if language == "ko" and letters_in(own, "Hira") and not letters_in(text, "Hang"):
        return "Japanese"
    if language in ("ja", "ko") and han and not letters_in(text, "Hira", "Kana", "Hang"):
        is_sentence = len(han) >= _FEWEST_HAN_IN_A_SENTENCE and _CLAUSE_MARK.search(text)
        is_simplified = any(
            is_encodable(each, "gb2312") and not is_encodable(each, "shift_jis_2004")
            for each in han
        )
        return "Chinese" if is_sentence or is_simplified else None
    return None


def chrf(hypothesis: str, reference: str) -> float:
    """Return sacreBLEU's default chrF, from 0 to 1."""
    from sacrebleu.metrics.chrf import CHRF

    return float(CHRF().sentence_score(hypothesis, [reference]).score) / 100
