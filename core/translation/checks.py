"""Find what is wrong with a translation: its length, language or numbers. In doubt, nothing is."""

import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Literal

import langcodes
import regex

from langgap.core.text.language_id import other_language, rival_language
from langgap.core.text.languages import base_language, language_name
from langgap.core.text.scripts import (
    accepted_scripts,
    han_script,
    is_encodable,
    length,
    letters_in,
    scripts_of,
    stated_script,
)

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
_LATIN_NAME = regex.compile(r"(?<!\p{L})\p{Latin}*(?=\p{Latin})\p{Lu}[\p{Latin}\p{M}]*")
_CLAUSE_MARK = regex.compile(r"[。，？！]")
_FEWEST_LETTERS = 4  # By `length`. Fewer may be a symbol or a unit.
_FEWEST_LATIN_LETTERS = 20  # Terms and abbreviations in Latin letters are at home anywhere.
_FEWEST_HAN_IN_A_SENTENCE = 6
_VOWEL_SHARE = 0.35  # Speech in Latin letters has at least this; codes and identifiers have less.

_DIGIT = regex.compile(r"[^\D0-9]")
_SEPARATOR = regex.compile(r"[.,'’٫٬]")
_NUMBER = regex.compile(rf"\d+(?:{_SEPARATOR.pattern}\d+|\p{{Zs}}\d{{3}}\b)*")
_JOINT = regex.compile(rf"(?<=\d)(?:{_SEPARATOR.pattern} ?|\p{{Zs}})(?=\d)")
_PERCENT = regex.compile(r" ?[%％٪]")
_DECADE = regex.compile(r"\d{3}0(?:['’-]?[\p{Latin}\p{Cyrillic}]| ?年代|년대)")
_TIME = regex.compile(r"(?i)\b\d\d?(?:[:.h]\d\d)? ?(?:[ap]\.?m\b|uhr\b)|\b\d\d?[:h]\d\d\b")
_UNITS = {
    unit: 10**power
    for units, power in [
        ("十", 1),
        ("百백", 2),
        ("千천", 3),
        ("万萬만", 4),
        ("亿億억", 8),
        ("兆조", 12),
    ]
    for unit in units
}
_HAN_DIGITS = str.maketrans("〇零一二两兩三四五六七八九点點", "0012223456789..")
_COUNTED = regex.compile(rf"(?:(?:\d{{1,20}}(?:\.\d+)?)? ?[{''.join(_UNITS)}]){{1,12}}\d{{0,4}}")
_BUDDHIST_ERA = 543
_MANY = 4  # Small numbers may be written as words, but not this many with no digit left.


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
    if _is_copy(original, text) and _must_change(original, source, target):
        return Flaw("untranslated", "The text came back untranslated.")
    if found := wrong_language(original, text, target):
        return Flaw("wrong_language", f"The reply is in {found}, not in {language_name(target)}.")
    if lost := lost_numbers(original, text):
        return Flaw("numbers_lost", f"The translation lacks {', '.join(lost[:5])}.")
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


def lost_numbers(original: str, text: str) -> list[str]:
    """Return the original's numbers that the text has really lost, however each writes them."""
    original = _TIME.sub(" ", _western(original))  # 5 pm is 17:00.
    if not (numbers := list(_NUMBER.finditer(original))):
        return []
    text = _western(text)
    written = " ".join([_JOINT.sub("", text), *_counted(text.translate(_HAN_DIGITS))])
    # 1万500 is one number, whose parts do not show in 10,500.
    counted = [
        m.span()
        for m in _COUNTED.finditer(original)
        if _significant(_counted_value(m[0])) in written
    ]
    missing = [
        number
        for number in numbers
        if not _is_written(number[0], written)
        and not any(start <= number.start() < end for start, end in counted)
    ]
    if len({number[0] for number in missing}) >= _MANY and not regex.search(r"\d", written):
        return list(dict.fromkeys(number[0] for number in missing))
    return list(dict.fromkeys(number[0] for number in missing if _needs_digits(number)))


def _western(text: str) -> str:
    return _DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)


def _significant(number: str) -> str:
    """Return the digits that stay the same in 1,200,000, 1.2 million, 12 lakh and 120万."""
    return regex.sub(r"\D", "", number).strip("0")


def _needs_digits(number: regex.Match[str]) -> bool:
    """Say whether a number is one that nobody writes in words or Roman numerals."""
    if _DECADE.match(number.string, number.start()):
        return False
    is_percentage = bool(_PERCENT.match(number.string, number.end()))
    return len(_significant(number[0])) >= (2 if is_percentage or not number[0].isdigit() else 3)


def _is_written(number: str, written: str) -> bool:
    if _significant(number) in written:
        return True
    if len(number) == 4 and number.isdigit():
        year = int(number)
        if str(year + _BUDDHIST_ERA) in written or str(year - _BUDDHIST_ERA) in written:
            return True
        # The 1960s are "die 60er", and 1996–1997 is 1996–97.
        short = rf"(?<!\d){number[2:]}(?!\d)" if year % 10 == 0 else rf"\d[-–/]{number[2:]}(?!\d)"
        return 1000 < year < 2100 and bool(regex.search(short, written))
    # A date or a list falls apart into its groups, and a month may become a word.
    groups = regex.findall(r"\d+", number)
    is_date = len(groups) == 3 and max(map(len, groups[1:])) != 3
    long = [group for group in groups if len(group) > 2]
    return len(groups) > 1 and all(
        _significant(g) in written for g in (long if is_date else groups)
    )


def _counted(text: str) -> list[str]:
    """Return the numbers that a text writes with 十, 万, 亿 and the like, or in Han digits."""
    if text.isascii():
        return []
    return [*map(_counted_value, _COUNTED.findall(text)), *_NUMBER.findall(_JOINT.sub("", text))]


def _counted_value(counted: str) -> str:
    terms: list[Decimal] = []
    for digits, unit in regex.findall(r"([\d.]*) ?([^\d. ]?)", counted):
        size = _UNITS.get(unit, 1)
        value = Decimal(digits or 0)
        # A unit multiplies all the smaller terms before it, as in 三千五百万.
        while terms and terms[-1] < size:
            value += terms.pop()
        if value or unit:
            terms.append((value or Decimal(1)) * size)
    return _significant(f"{sum(terms):f}")


def chrf(hypothesis: str, reference: str) -> float:
    """Return sacreBLEU's default chrF, from 0 to 1."""
    from sacrebleu.metrics.chrf import CHRF

    return float(CHRF().sentence_score(hypothesis, [reference]).score) / 100
