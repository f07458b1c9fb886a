"""Split what a user typed into words, and rate what each word says about their language."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from itertools import repeat
from unicodedata import normalize

import numpy as np
import regex
from numpy.typing import NDArray

from langgap.core.text.language_id import word_chances
from langgap.core.text.languages import ENGLISH
from langgap.core.text.scripts import accepted_scripts, is_encodable, letters_in
from langgap.core.text.slips import GRAMMAR, is_english_word, word_shares

HINGLISH = "hi-Latn"
ROMANISED = "und-Latn"  # Any other language that is typed in Latin letters instead of its own.
# What `rate_word` counts besides each language's evidence.
COUNTS = ("words", "best", "english", "loans", "shared", "ordinary", HINGLISH, ROMANISED)
ENOUGH = 2  # Of the last four counts. A word that leaves some doubt counts 1.

_CODE = re.compile(r"(?s)```.*?(?:```|$)|`[^`\n]*`|<[^<>\n]*>")
# Part of an address, a file's name, an identifier or an order number.
_NOT_A_WORD = re.compile(r"(?a)[@_=\\{}]|://|\w\(|\w\.\w|[a-z][A-Z]|[A-Z]-?\d|\d[A-Z]")
_PRINTABLE = re.compile(r"[!-~]+")
_LATIN = r"a-zA-ZÀ-ÖØ-öø-ʯḀ-ỿ"  # Spelled out, since `re` is faster than `regex`.
_LATIN_WORD = re.compile(
    r"\b(?:[a-z]++[37][a-z]{2,}|[37][a-z]{3,})\b"  # Digits stand for some sounds of Arabic.
    rf"|(?<![\d{_LATIN}])[{_LATIN}][{_LATIN}\u0300-\u036f]*(?:'[{_LATIN}]+)?"
)
_OTHER_WORD = regex.compile(
    r"(?V1)[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
    r"|[\p{L}--\p{Latin}--\p{Common}][[\p{L}\p{M}]--\p{Latin}]*"
)
_QUOTED = re.compile(
    r"""(?x)( ["“”„«»「『] [^"“”„«»」』]*+ ["“”«»」』]? | (?<!\w)['‘] .{1,300}? '(?!\w)
    | :(?!\d) \s*+ [^"“„«「\n]*+ )"""
)
_FOREIGN = r"[^\0-\u036f\u1e00-\u2bff]+"  # Neither Latin letters nor common signs.
_BORDER = re.compile(rf"[\n()]|[.!?]\s|({_FOREIGN}(?: {_FOREIGN})*)")
_MARK = re.compile(r"[^ ,0-9A-Za-zÀ-ɏḀ-ỿ¿-](?!$)")  # A text with none is one part.
_MOST_WORDS = 60
_LONGEST_NAME = 3  # Words.

_HAN_SETS = {"zh": ("gb2312", 0.5), "zh-Hant": ("big5", 0.5), "ja": ("cp932", 0.2)}
_LISTED, _COMMON_ENGLISH, _RARE_ENGLISH, _UNSEEN = 0.5, 0.15, 0.05, 0.01  # A word's chances.
_STRAY = 1e-3  # No one word rules out a language.
_LOAN, _HINGLISH_LOAN = 0.05, 0.8  # How likely an English word is, against in English.
_NAME = 0.4  # The weight of a word with a capital.
_OTHER_SCRIPT = -100


def without_code(text: str) -> str:
    """Return a text without its code, addresses and identifiers."""
    text = normalize("NFKC", text).replace("’", "'")
    if "`" in text or "<" in text:
        text = _CODE.sub(" ", text)
    if _NOT_A_WORD.search(text):
        text = _PRINTABLE.sub(lambda run: " " if _NOT_A_WORD.search(run[0]) else run[0], text)
    return text


def parts_of(text: str) -> list[tuple[str, bool]]:
    """Return each sentence or run of one script, and whether it is quoted or follows a colon."""
    if not _MARK.search(text):
        return [(text, False)]
    return [
        (part, place % 2 == 1)
        for place, span in enumerate(_QUOTED.split(text))
        for part in _BORDER.split(span)
        if part
    ]


def words_of(text: str) -> list[str]:
    """Return a text's words: those in Latin letters or the others, whichever carry the sentence.

    Only a word that may be a name keeps its capital.
    """
    latin: list[str] = _LATIN_WORD.findall(text)
    if text.isupper() or (text.istitle() and len(latin) > _LONGEST_NAME):
        latin = [word.lower() for word in latin]
    elif latin:
        latin[0] = latin[0].lower()
    if not text.isascii() and (other := _OTHER_WORD.findall(lower := text.lower())):
        # Terms in Latin letters are at home in any script, above all in a text that opens in it.
        weight = 2 if lower.lstrip().startswith(other[0]) else 0.5
        letters = "".join(other)
        if weight * len(letters.encode()) >= sum(min(len(w), 4) for w in latin if w.islower()):
            return other[:_MOST_WORDS] if len(letters) > 1 else []
    return latin[:_MOST_WORDS]


@cache
def columns() -> dict[str, int]:
    """Return each language's place in what `rate_word` returns."""
    tags = [*sorted(word_chances("")), "zh-Hant", HINGLISH, ROMANISED]
    return {tag: place for place, tag in enumerate(tags)}


def rate_word(word: str) -> NDArray[np.float16]:
    """Return the log of how much likelier than by chance each language is, and then the COUNTS."""
    at, lower = columns(), word.lower()
    is_name, has_digit = lower != word, "3" in word or "7" in word
    writers = _writers("a" if has_digit else lower[0])
    chances = _chances(lower, writers)
    counts = dict.fromkeys(COUNTS, 0.0)
    if writers[at[ENGLISH]]:
        stem = lower.removesuffix("'s")
        if is_english_word(stem):
            share = word_shares(ENGLISH)[stem]
            least = _COMMON_ENGLISH if share > 1e-5 else _RARE_ENGLISH
            chances[at[ENGLISH]] = max(chances[at[ENGLISH]], least)
            counts["english"] = 1
            if len(stem) > 1 and not is_name:
                is_ordinary = share > (1e-6 if len(stem) > 3 else 1e-4)
                counts["ordinary"] = ENOUGH if share > GRAMMAR else is_ordinary
        elif lower in _listed():
            chances[at[ENGLISH]] = 0
        english = chances[at[ENGLISH]]
        chances += _LOAN * english
        chances[at[HINGLISH]] = max(_HINGLISH_LOAN * english, _UNSEEN)
        chances[at[ROMANISED]] = max(_LOAN * english, _UNSEEN)
    if tag := ROMANISED if has_digit else _listed().get(lower):
        if tag in counts:
            count = "shared" if lower in _lists()["shared"] else tag
            counts[count] = 0 if is_name else ENOUGH - counts["english"]
        else:
            chances[:] = 0
        chances[at[tag]] = max(_LISTED, chances[at[ENGLISH]])
    if not (is_name or tag in counts or len(word) < 2):  # English words, less all others.
        counts["loans"] = 1 if counts["ordinary"] or (counts["english"] and len(word) > 3) else -1
    logs = np.where(writers, np.log((chances + _STRAY) * len(at)), _OTHER_SCRIPT)
    weight = _NAME if is_name else 1
    counts["words"], counts["best"] = 1, logs.max()
    return np.asarray(weight * np.concatenate([logs, list(counts.values())]), np.float16)


def _chances(word: str, writers: NDArray[np.bool_]) -> NDArray[np.float64]:
    if writers[columns()["zh"]]:  # The identifier does not know the two ways to write Chinese.
        found = dict.fromkeys([*_HAN_SETS, "ko"], _UNSEEN)
        found |= {tag: p for tag, (chars, p) in _HAN_SETS.items() if is_encodable(word, chars)}
        return _in_columns(found)
    if np.count_nonzero(writers) < 2:
        return writers.astype(float)
    return _in_columns(word_chances(word)) / (_head_starts() if writers[columns()[ENGLISH]] else 1)


@cache
def _head_starts() -> NDArray[np.float64]:
    """Return each language's lead where a word says nothing. Two scripts double its chance."""
    chances = _in_columns(word_chances(""))
    return np.asarray(np.maximum(chances / np.median(chances), 1))


def _in_columns(chances: dict[str, float]) -> NDArray[np.float64]:
    return np.fromiter(map(chances.get, columns(), repeat(0)), float)


@cache
def _writers(letter: str) -> NDArray[np.bool_]:
    """Return whether each language is written in a letter's script."""
    scripts = list(map(accepted_scripts, columns()))
    own = {script for script in set().union(*scripts) if letters_in(letter, script)}
    return np.array([not own.isdisjoint(each) for each in scripts])


@cache
def _listed() -> dict[str, str]:
    return {word: tag for tag, words in _lists().items() if tag != "shared" for word in words}


@cache
def _lists() -> dict[str, set[str]]:
    lists = tomllib.loads((files("langgap.core.text") / "common_words.toml").read_text("utf-8"))
    return {tag: set(words.split()) for tag, words in lists.items()}
