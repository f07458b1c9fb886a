"""Exact match and F1 that hold in any script, and by SQuAD's official English rules."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

import regex

from langgap.core.text.languages import base_language
from langgap.core.text.spelling import fold, one_spelling

# These write no spaces, or (Korean) attach particles and vary in spacing, so count characters.
_BY_CHARACTER = (
    r"[[\p{L}\p{Nl}]&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}"
    r"\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
)
_TOKEN = regex.compile(
    rf"""(?V1x)
    (?P<minus>  # Not the dash of 1990-95, 5%-10%, F-16 or 1990年-1995年.
        (?<=^|[\s\p{{Ps}}\p{{Pi}}\p{{Sc}}"*_`=:;,~<>≈]|{_BY_CHARACTER})
        (?<!\d{_BY_CHARACTER}{{1,2}}|\d[ ]?\p{{Sc}})
        -(?P<currency>\p{{Sc}})?
    )?
    (?P<number>
        (?:[1-9][0-9]{{0,2}}(?:[ '٬][0-9]{{3}}(?![0-9]))+ | [0-9]+ | (?<![\w.])(?=\.[0-9]))
        (?:[.,٫][0-9]+)*
    )
    | {_BY_CHARACTER}\p{{M}}*
    | (?:[[\p{{L}}\p{{M}}\p{{Nl}}]--{_BY_CHARACTER}]++(?:(?<=[a-z])[0-9]+)?)+
      (?:\+\+|(?<=[a-z])[+\#](?!\w))?  # C++, C# and A+ are not C and A.
    | [[\p{{Sc}}\p{{Sm}}%‰°]--[|~]]
    """
)
_GROUPED = regex.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[.,])(?:\d{2,3}(?P=mark))*\d{3})"
    r"(?:(?!(?P=mark))[.,٫](?P<fraction>\d+))?"
)
# One mark before three digits is the only case that needs the language: 1.500 or 1,500.
_DECIMAL_COMMA = regex.compile(
    r"(?!es-(?:MX|US|PR|DO|GT|HN|NI|PA|PE|SV|419)|(?:de|it)-(?:CH|LI))"
    r"(?:af|az|be|bg|bs|ca|cs|da|de|el|es|et|eu|fi|fr|gl|hr|hu|hy|id|is|it|ka|kk|lt|lv|mk"
    r"|nb|nl|nn|no|pl|pt|ro|ru|sk|sl|sq|sr|sv|tr|uk|uz|vi)\b"
)
# Python 3.10 is not Python 3.1, nor § 4.20 the same as § 4.2.
_VERSION = regex.compile(r"(?<=[\p{Latin}§] ?)[0-9]+\.[12]0(?=\W*$)")
_INSIDE_WORD = regex.compile(
    r"""(?x)
    \.(?<=(?<![\w'])\p{Ll}\.)(?:(?=\p{Ll}(?!\w))|[ ](?=\p{Ll}\.))  # U.S.A. and J. K.
    | ["']+(?<=\p{Hebrew}["']+)(?=\p{Hebrew})
    """
)
_ARTICLES = {
    "ca": "el la els les un una l'",
    "da": "en et",
    "de": "der die das des dem den ein eine einer eines einem einen",
    "el": "ο η το οι τα τον την τη ενασ εναν μια ενα",
    "en": "a an the",
    "es": "el la los las un una unos unas",
    "fr": "le la les un une des du l'",
    "hu": "a az egy",
    "it": "il lo la i gli le un uno una l' un'",
    "nl": "de het een",
    "no": "en ei et",
    "pt": "o a os as um uma uns umas",
    "ro": "un o",
    "sv": "en ett",
}
_AFFIXES = {
    "ar": r"\b(?:ال)+(?=\p{L}{2})",
    # Persian writes these affixes joined, after a half space or after a space.
    "fa": r"(?<=\bن?مي) | (?=(?:ها|هاي|تر|ترين)\b)",
}

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
# The official scripts use `re`, whose word borders differ from `regex`'s at combining marks.
_SQUAD_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def exact_match(answer: str, golds: Sequence[str], language: str) -> bool:
    """Say whether the answer has the same tokens as any gold answer."""
    found = tokens(answer, language)
    return any(
        found == tokens(gold, language) and not _differ_in_version(answer, gold) for gold in golds
    )


def f1(answer: str, golds: Sequence[str], language: str) -> float:
    """Return the answer's best token F1 against any gold answer."""
    found = tokens(answer, language)
    return max((_token_f1(found, tokens(gold, language)) for gold in golds), default=0.0)


def contains(text: str, phrase: str, language: str) -> bool:
    """Say whether the phrase's tokens occur in the text, in a row."""
    wanted = tokens(phrase, language)
    # The last word of "vitamin A" looks like an article in the middle of a sentence.
    readings = (tokens(text, language), _split(_folded(text, language), language))
    return bool(wanted) and any(
        f" {' '.join(wanted)} " in f" {' '.join(reading)} " for reading in readings
    )


def tokens(text: str, language: str) -> list[str]:
    """Return the normalised words, numbers and symbols of a text, without its articles."""
    text = _folded(text, language)
    skipped = _skipped(base_language(language))
    found = _split(skipped.sub("", text) if skipped else text, language)
    # Otherwise a gold answer of "?" would equal "!" and the empty answer.
    return list(found or "".join(text.split()))


def spaced(text: str) -> str:
    """Put spaces around the characters that count as words, and change nothing else."""
    return regex.sub(rf"(?V1){_BY_CHARACTER}\p{{M}}*", r" \g<0> ", text)


def _token_f1(found: Sequence[str], wanted: Sequence[str]) -> float:
    """Return the harmonic mean of precision and recall over two bags of tokens."""
    if not found and not wanted:
        return 1.0
    shared = (Counter(found) & Counter(wanted)).total()
    return 2 * shared / (len(found) + len(wanted))


@lru_cache(maxsize=16)  # A long text is searched for several phrases in a row.
def _folded(text: str, language: str) -> str:
    text = one_spelling(fold(text, base_language(language)), language)
    return _INSIDE_WORD.sub("", " ".join(text.split()))


@cache
def _skipped(language: str) -> regex.Pattern[str] | None:
    """Return the pattern of a language's articles and optional joins, if it has any."""
    if language in _AFFIXES:
        return regex.compile(_AFFIXES[language])
    if language not in _ARTICLES:
        return None
    forms = (word if word.endswith("'") else f"{word} " for word in _ARTICLES[language].split())
    # An article needs a word after it: "vitamin A", "A, B" and "The" keep theirs.
    return regex.compile(
        rf"(?<![^\W_]|\w['-])(?:{'|'.join(forms)})(?=[\p{{Ps}}\p{{Pi}}\p{{Sc}}\"'*_` ]*[^\W_])"
    )


@lru_cache(maxsize=16)
def _split(text: str, language: str) -> tuple[str, ...]:
    found: list[str] = []
    for match in _TOKEN.finditer(text):
        if match["number"] is None:
            found.append(match[0])
            continue
        first, *rest = _numbers(match["number"], language)
        if match["currency"]:
            found.append(match["currency"])
        found += [f"-{first}" if match["minus"] else first, *rest]
    return tuple(found)


def _numbers(written: str, language: str) -> list[str]:
    """Return a number as 1234.5, or the parts of a date or list such as 14.05.1931."""
    if written.isdigit():
        return [written]
    decimal = "," if _DECIMAL_COMMA.match(language) else "."
    grouped = _GROUPED.fullmatch(written)
    if grouped and (grouped["mark"] != decimal or len(regex.findall(r"\D", written)) > 1):
        whole = grouped["whole"].replace(grouped["mark"], "")
        return [_decimal(whole, grouped["fraction"] or "")]
    parts = regex.split(r"[.,٫]", regex.sub(r"[ '٬]", "", written))
    if len(parts) != 2:
        return [part for part in parts if part]
    # In German, 5,000 is more likely five thousand written the English way than five.
    return [".".join(parts) if grouped and parts[1] == "000" else _decimal(*parts)]


def _decimal(whole: str, fraction: str) -> str:
    return f"{whole or 0}.{fraction.rstrip('0')}".removesuffix(".")


def _differ_in_version(one: str, other: str) -> bool:
    versions = (match[0] for text in (one, other) if (match := _VERSION.search(text)))
    return any(each not in text.replace(",", ".") for each in versions for text in (one, other))


def squad_em(answer: str, golds: Sequence[str]) -> bool:
    """Say whether the answer equals a gold answer. With no gold answer, only "" is right."""
    return _squad_words(answer) in _squad_golds(golds)


def squad_f1(answer: str, golds: Sequence[str]) -> float:
    """Return the answer's best word F1. With no gold answer, only "" scores."""
    found = _squad_words(answer)
    return max(_token_f1(found, wanted) for wanted in _squad_golds(golds))


def _squad_words(text: str) -> list[str]:
    return _SQUAD_ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _squad_golds(golds: Sequence[str]) -> list[list[str]]:
    # As in the v2.0 script. The v1.1 script keeps a gold answer of ".", which "" then equals.
    return [words for gold in golds if (words := _squad_words(gold))] or [[]]
