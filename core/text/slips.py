"""Find the first sentence of a reply that is not in its user's language and script.

English is told by its words as well as by the identifier, which takes a language that it lacks,
or one that borrows from English, for English.
"""

from functools import cache
from typing import NamedTuple

import regex

from langgap.core.text.language_id import by_script, detect_language, english_chance, other_language
from langgap.core.text.languages import ENGLISH, base_language, script_of
from langgap.core.text.prose import GAP, ends_a_sentence, prose
from langgap.core.text.scripts import (
    accepted_scripts,
    han_script,
    is_encodable,
    is_romanised,
    length,
    letters_in,
)

_WORD = regex.compile(r"(?<![\p{Latin}\d])\p{Latin}[\p{Latin}\p{M}]*+(?:'\p{Latin}++)?+(?!\d)")
_NOT_LATIN = regex.compile(r"(?V1)[\p{L}--\p{Latin}][[\p{L}\p{M}]--\p{Latin}]*+")
_CLAUSE_BORDER = regex.compile(r"[,;:–—|，；：、،]|\s-\s")
_AFTER_THAI = regex.compile(r"(?<=[\p{Thai}\p{Lao}]) [ -~]++$")  # Their sentences end unmarked.
_GREETING = regex.compile(r"^\w++(?: \w++)?, ")
# A title leaves these in lower case, so they do not make a sentence of a name.
_MINOR = frozenset("a an and as at by de for from in of on or the to v with".split())  # noqa: SIM905
GRAMMAR = 1e-3  # Of English text, the share of such words as "is" and "you", which no term has.
# By a word's length. One that is short and rare may as well be another language's.
_LEAST_SHARES = {2: 1e-4, 3: 1e-6, 4: 1e-6, 5: 1e-6}
# Each word is a sign of a sentence, and so are its grammar and its final mark. A term has fewer.
_SIGNS = 4
_LONGEST_LABEL = 8  # Words of a button or a message, unquoted within a sentence in another script.
# By `length`: of a sentence that tells its language, and of a line that may be a name or address.
_SHORTEST, _LONGEST_NAME = 25, 80
_LONGEST = 4000  # Characters that are read of a sentence.
_LETTERS_IN_A_WORD, _LONGEST_WORD = 5, 12


class Slip(NamedTuple):
    language: str
    sentence: str


def find_slip(text: str, expected: str) -> Slip | None:
    """Return the first sentence that is clearly in another language or script, if there is one."""
    found = list(dict.fromkeys(each[:_LONGEST] for each in prose(text)))
    # Lines that are each too short to tell may tell together.
    whole = " ".join(found)[:_LONGEST]
    for sentence in [*found, whole] if len(found) > 1 else found:
        if language := _other_than(expected, sentence, is_whole=sentence == whole):
            return Slip(language, sentence.replace(GAP, "…"))
    return None


def _other_than(expected: str, sentence: str, *, is_whole: bool) -> str | None:
    if not is_whole and _is_command(sentence):
        return None
    if base_language(expected) != ENGLISH and _has_english(sentence, expected, is_whole):
        return ENGLISH
    n_letters = length(sentence)
    if not (is_whole or ends_a_sentence(sentence) or n_letters > _LONGEST_NAME):
        return None
    if is_romanised(expected):  # Its usual script takes in English terms just as well.
        n_usual = length(letters_in(sentence, *accepted_scripts(base_language(expected))))
        if n_usual >= max(_LONGEST_WORD, n_letters / 3):
            return base_language(expected)
    if script_of(expected) == "Latn" and 0 < 3 * _n_other_letters(sentence) < 2 * n_letters:
        sentence = _NOT_LATIN.sub(GAP, sentence)  # A name, from which the identifier would judge.
    language = other_language(sentence, expected) if is_whole or n_letters >= _SHORTEST else None
    if language == "zh" and base_language(expected) == "ja" and not _is_chinese(sentence):
        return None
    return language or _other_script(sentence, expected)


def _is_command(line: str) -> bool:
    """Return whether a line has no sign of a sentence but its words, as `git remote update`."""
    is_bare = line.isascii() and line[0].islower() and not ends_a_sentence(line)
    return is_bare and not _has_grammar(_ordinary_words(line))


def _is_chinese(han: str) -> bool:
    """Return whether a text has what a Japanese name or address in Han characters alone lacks."""
    return "，" in han or not all(is_encodable(each, "cp932") for each in letters_in(han, "Hani"))


def _other_script(sentence: str, expected: str) -> str | None:
    script, base = script_of(expected), base_language(expected)
    if script in ("Hans", "Hant") and (found := han_script(sentence)) not in (None, script):
        return "ja" if letters_in(sentence, "Hira") else f"{base}-{found}"
    if letters_in(sentence, *accepted_scripts(expected)):
        return None
    if len(_ordinary_words(sentence)) >= _SIGNS:
        language = detect_language(sentence)
        return f"{base}-Latn" if language in (None, base) else language
    return by_script(sentence) if _n_other_letters(sentence) >= _SHORTEST else None


def _has_english(sentence: str, expected: str, is_whole: bool) -> bool:
    """Return whether a sentence is English, or a clause that could stand for one."""
    if not _WORD.search(sentence):
        return False
    if is_romanised(expected):  # Its writers mix in English phrases and clauses.
        return _is_english(_GREETING.sub("", sentence), expected, _SIGNS + (not is_whole))
    clauses = _CLAUSE_BORDER.split(sentence)
    runs = [run for run in _NOT_LATIN.split(sentence) if len(run.split()) > _LONGEST_LABEL]
    runs += filter(ends_a_sentence, _AFTER_THAI.findall(sentence))
    parts = (each for each in (*clauses, *runs) if each != sentence)
    return _is_english(sentence, expected, _SIGNS) or any(
        _is_english(each, expected, _SIGNS + 1) for each in parts
    )


def _is_english(text: str, expected: str, fewest_signs: int) -> bool:
    words = _ordinary_words(text)
    n_signs = len(words) + ends_a_sentence(text)
    if n_signs + 1 < fewest_signs:
        return False
    has_grammar = _has_grammar(words)
    if not has_grammar and (n_signs < fewest_signs or fewest_signs > _SIGNS):
        return False
    n_other = _n_other_letters(text) / _LETTERS_IN_A_WORD
    unknown = [word for word in words if not is_english_word(word)]
    if 2 * len(unknown) <= len(words):  # The list lacks new words, and British spellings.
        unknown = [word for word in unknown if not english_chance(f" {word} ")]
    if len(unknown) + n_other > (len(words) + n_other) / 3:
        return False
    if "Latn" not in accepted_scripts(expected):
        return has_grammar or not n_other
    spaced = f" {' '.join(words)} "
    if not is_romanised(expected):
        return english_chance(spaced, expected) > 0
    # One short word of the user's own shows their language. A phrase must look English besides.
    n_own = sum(len(word) in _LEAST_SHARES for word in unknown)
    is_sentence = text[0].isupper() and ends_a_sentence(text) and not unknown
    return n_own <= len(words) // 20 and (is_sentence or english_chance(spaced) > 1 / 2)


def is_english_word(word: str) -> bool:
    return word_shares(ENGLISH).get(word, 0) > _LEAST_SHARES.get(len(word), 0)


def _has_grammar(words: list[str]) -> bool:
    return any(word_shares(ENGLISH).get(word, 0) > GRAMMAR for word in words if word not in _MINOR)


def _ordinary_words(text: str) -> list[str]:
    """Return a text's words in Latin letters, in lower case and without names. A title has none."""
    words = _WORD.findall(text.replace("’", "'").replace("'s ", " "))
    words = [word for word in words if len(word) > 1 or word in "aAIàèé"]  # No variable or initial.
    if len(words) > _SIGNS and text.isupper() and ends_a_sentence(text):
        return [word.lower() for word in words]
    rest = [word.lower() for word in words[1:] if word.islower() or word.split("'")[0] == "I"]
    if _MINOR.issuperset(rest) or (3 * len(rest) < len(words) and not ends_a_sentence(text)):
        return []
    return [words[0].lower(), *rest]


def _n_other_letters(text: str) -> int:
    return 0 if text.isascii() else length("".join(_NOT_LATIN.findall(text)))


@cache
def word_shares(language: str) -> dict[str, float]:
    """Return each word's share of a language's running text. They are loaded when first needed."""
    from spellchecker import SpellChecker

    counts = SpellChecker(language).word_frequency
    return {word: n / counts.total_words for word, n in counts.items()}
