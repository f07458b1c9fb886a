"""Find a team's terms in a text, however they are inflected or written."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import regex
from more_itertools import ilen, longest_common_prefix

from langgap.core.files.digest import fingerprint
from langgap.core.settings import Config
from langgap.core.text.languages import base_language
from langgap.core.text.spelling import fold, new_stemmer, one_spelling

BREAK = "|"  # Stands among a text's words for its ends and its punctuation.
# Each of these letters counts as a word. Korean has spaces, but joins particles to its words.
UNSPACED = r"[\p{Han}\p{Hira}\p{Kana}ーｰ\p{Hang}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"""(?V1x)
    (?:https?://|www\.|[a-z0-9.+-]{{1,64}}@)[!-~]+  # An address is no word.
    | (?P<word>{UNSPACED}[\p{{M}}ﾞﾟ]* | [\p{{Latin}}\d][\p{{Latin}}\d\p{{M}}\xad]* | [+\#]
        | [[\p{{L}}\p{{M}}]--\p{{Latin}}--{UNSPACED}]+)
    | (?P<stop>[\p{{Term}}\n](?<!\.(?=[a-z0-9])))
"""
_COMPOUNDING = {"af", "da", "de", "et", "fi", "hu", "is", "nb", "nl", "nn", "no", "sv"}
_AGGLUTINATING = {"az", "eu", "ka", "kk", "kn", "ml", "mr", "ta", "te", "tr", "uz"}
_DECLINING_NAMES = {"bs", "cs", "et", "eu", "fi", "hr", "hu", "lt", "lv", "pl", "sk", "sl", "sr"}
_PREFIXES = {"ar": "[وف]?[بكل]?(?:ا?ل)?", "he": "[ובכלמשה]{0,3}"}
_ENDINGS = {"en": "(?:[eys]|i?e[sd]|ing)?", **dict.fromkeys(("es", "fr", "it", "pt"), r"\S{0,2}")}

_compiled = cache(regex.compile)


class Words(NamedTuple):
    """A text's words in one spelling, and where each stands."""

    text: str
    folded: list[str]
    spans: list[tuple[int, int]]

    def quote(self, start: int, end: int) -> str:
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]


@lru_cache(maxsize=4096)
def words_of(text: str, language: str) -> Words:
    found = [each for each in _compiled(_WORD).finditer(text) if each.lastgroup]
    folded = [(each["word"] and _folded(each[0], language)) or BREAK for each in found]
    spans = [(0, 0), *(each.span() for each in found), (len(text), len(text))]
    return Words(text, [BREAK, *folded, BREAK], spans)


@lru_cache(maxsize=65536)
def _folded(word: str, language: str) -> str:
    word = one_spelling(fold(word, base_language(language)), language).replace(" ", "")
    # A German plural may take an umlaut.
    return regex.sub("(?<=[aou])e", "", word) if base_language(language) == "de" else word


class Term(NamedTuple):
    form: str  # As it is written in `language`.
    language: str
    wanted: str  # Its wording in the target language.
    is_name: bool  # Whether it is kept in every language.


class Hit(NamedTuple):
    term: Term
    start: int  # Among the text's `Words`.
    end: int


class Terms:
    """The terms that have a wording in a target language, as some languages write them."""

    def __init__(self, config: Config, sources: Sequence[str], target: str, home: str) -> None:
        wordings = {each: config.style_in(each, home).terms for each in (*sources, target)}
        self.formality = config.style_in(target, home).formality
        self._by_form: dict[str, Term] = {}
        for source in sources:
            for key, wanted in wordings[target].items():
                form, is_name = wordings[source].get(key, key), not config.terms[key]
                language = source if key in wordings[source] else home
                self._by_form.setdefault(form, Term(form, language, wanted, is_name))
        self.names = {term.wanted for term in self._by_form.values() if term.is_name}
        self.pairs = {form: term.wanted for form, term in self._by_form.items()}
        # One for all pairs of languages, unless a region or a script has wordings of its own.
        own = [t for t in wordings if wordings[t] != config.style_in(base_language(t), home).terms]
        self.edition = fingerprint(config.terms, home, sorted(own))[:16]
        self._patterns = cache(self._patterns_in)
        self.find = lru_cache(maxsize=4096)(self._find)

    def pairs_in(self, text: str, language: str) -> dict[str, str]:
        """Return the wanted wording of each term that a text holds."""
        found = self.find(text, language) if self.pairs else []
        return dict(sorted((hit.term.form, hit.term.wanted) for hit in found))

    def named_in(self, text: str, language: str) -> dict[str, str]:
        """Return a text's words for each wanted term: not in a longer one, nor "pro" for Pro."""
        found, reached = dict[str, str](), 0
        for term, start, end in self.find(text, language):
            words = words_of(text, language).quote(start, end)
            is_capital = term.is_name and term.form.istitle() and end == start + 1
            if end > reached and not (is_capital and words.islower()):
                found[term.wanted], reached = words, end
        return found

    def _find(self, text: str, language: str) -> list[Hit]:
        """Return all occurrences in order, the longest first."""
        line = " ".join(words_of(text, language).folded)
        hits = [
            Hit(term, line.count(" ", 0, match.start()), line.count(" ", 0, match.end()) + 1)
            for term, needle, pattern in self._patterns(language)
            if needle in line
            for match in _compiled(pattern).finditer(line)
        ]
        return sorted(hits, key=lambda hit: (hit.start, -hit.end, -len(hit.term.form)))

    def _patterns_in(self, language: str) -> list[tuple[Term, str, str]]:
        """Return each term with letters that it cannot lack, which are quick to look for."""
        found = []
        for term in self._by_form.values():
            words = " ".join(words_of(term.form, language).folded).strip("| ").split()
            parts = [_inflected(word, term, language) for word in words]
            pattern = " ?".join(each for _, each in parts)
            if parts:
                needle = max((stem for stem, _ in parts), key=len)
                found.append((term, needle, rf"(?<= ){pattern}(?= )"))
        return found


def _inflected(word: str, term: Term, text_language: str) -> tuple[str, str]:
    """Return the part of a term's word that stays, and a pattern for all its forms."""
    language = base_language(text_language if term.is_name else term.language)
    if len(word) < 3 or not _compiled(r"[\p{L}\p{M}]+").fullmatch(word):
        return word, regex.escape(word)
    if term.is_name:
        is_declined = language in _DECLINING_NAMES and len(term.form) > 4
        return word, word + (r"\S{0,4}" if is_declined else "s?" * (len(term.form) > 3))
    if language in _PREFIXES:
        stem = regex.sub(r"^ال(?=...)|(?<=..)[ةهהתםןךףץ]$", "", word)
        return stem, rf"{_PREFIXES[language]}{stem}\S{{0,4}}"
    stemmer = new_stemmer(language)
    n_kept = ilen(longest_common_prefix([word, stemmer.stemWord(word) if stemmer else word[:-1]]))
    stem = word[: max(n_kept, len(word) - 2, 3)]
    if language in _COMPOUNDING and len(word) > 4:
        return stem, rf"\S*{stem}\S*"
    ending = r"\S*" if language in _AGGLUTINATING else _ENDINGS.get(language, r"\S{0,3}")
    return stem, f"(?:{word}|{stem}){ending}"
