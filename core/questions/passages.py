"""Choose the passages to ask about: a collection's own prose, without boilerplate."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import regex
from more_itertools import interleave_longest

from langgap.core.documents.document import Document, Passage
from langgap.core.text.prose import prose
from langgap.core.text.segments import sentences

# In UTF-8 bytes, which follow the amount said across scripts better than letters do.
_SMALLEST, _LARGEST = 300, 900
_FEWEST_LETTER_BYTES, _FEWEST_IN_A_TEMPLATE = 60, 20
_FEWEST_IN_A_STATEMENT = 8
GOLDEN_RATIO = 0.6180339887
_FEWEST_PAGES = 3  # That a line must stand on to be boilerplate.

_FENCE = r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+$(?s:.*?)(?:^[ \t]*+(?P=fence)[`~]*+[ \t]*+$|\Z)"
_NOTICE = r"""
    ©\ ?\d | copyright\ (?:©|\(c\)|\d{4}) | all\ rights\ reserved | alle\ rechte\ vorbehalten
  | tous\ droits\ réservés | todos\ l?os\ d\w+\ reservados | 無断転載 | 版权所有 | spdx-license
  | licen[sc]ed\ under | permission\ is\ hereby\ granted | provided\ .as\ is\b | above\ copyright
  | (?:we|site|wir|\w*seite|nous)\ (?:use|verwende|nutz|utilis)\w*\ (?:des\ )?cookies
  | (?:usa|utiliza)(?:mos)?\ cookies | accept\ (?:all\ )?cookies
  | (?:cookie|クッキー)を(?:使用|利用)
"""
_CODE_OR_NOTICE = re.compile(rf"(?mx){_FENCE} | ^.*?(?i:{_NOTICE}).*(?:(?<![.。])\n.+){{0,9}}")
_UNASKED = re.compile(rf"(?m){_FENCE}|^#+ .*")
_LINK = re.compile(r"(?m)^- [^\d\n.:।。]{1,30}$")  # All that is left of one in a list of links.
# Beside the end of a sentence: a line that starts anew, a semicolon, or a full stop after a number.
_BORDER = regex.compile(r"\n(?![ \t]*+\p{Ll})|(?<=[;；])|(?<=\S \d\d?\.) (?=\p{Lu})")
_LEGAL_FILE = re.compile(r"(?i)licen[cs]e(?:-\w+)?|copying")
# Capitals within a sentence. Sie and Ihr are German for "you" and "your".
_NAME = regex.compile(
    r"(?<=[\p{Ll},] |[\p{Lo}、。] ?)(?!Sie\b|Ih[rn])\p{Lu}[\p{LC}\d]{2,}(?: \p{Lu}[\p{LC}\d]+)*"
)


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    passage: Passage


class Product(NamedTuple):
    name: str
    is_sure: bool  # A title has it too. Otherwise it may be a weekday, say, or a country.


class Passages:
    """The stretches of some documents that are worth a question. Each is an exact quotation."""

    def __init__(self, documents: list[Document]) -> None:
        self._documents = [each for each in documents if not _LEGAL_FILE.fullmatch(each.path.stem)]
        texts = {page.text for each in self._documents for page in each.pages}
        counts = Counter(line for text in texts for line in _standing_lines(text))
        # A manual in a few versions repeats every line, but each on a small share of its pages.
        least = max(_FEWEST_PAGES, len(texts) / 10)
        self._repeated = {line for line, n_pages in counts.items() if n_pages >= least}
        self._spans = {text: list(_own_spans(text, self._repeated)) for text in texts}

    def spread(self, count: int) -> Iterator[Source]:
        """Yield passages so that those so far are always spread evenly over every document."""
        each_count = count / max(1, len(self._documents))
        return interleave_longest(*(self._scattered(each, each_count) for each in self._documents))

    def product(self) -> Product | None:
        """Return the name that the most pages use, if a third of them have it."""
        counts = Counter(name for text in self._spans for name in set(_NAME.findall(_body(text))))
        name = max(sorted(counts), key=counts.__getitem__, default="")
        if not name or sum(name in text for text in self._spans) < max(2, len(self._spans) / 3):
            return None
        titles = (title for each in self._documents for title in each.pages[0].headings[:1])
        return Product(name, any(name in title for title in titles))

    def _scattered(self, document: Document, count: float) -> list[Source]:
        n_bytes = sum(_size(page.text) for page in document.pages)
        limit = int(min(_LARGEST, max(_SMALLEST, n_bytes / count / 2)))
        sources = [
            Source(document.path, piece.stripped())
            for page in document.pages
            for piece in self._pieces(page, limit)
        ]
        order = []
        for step in range(len(sources)):
            order.append(sources.pop(int((0.5 + step * GOLDEN_RATIO) % 1 * len(sources))))
        return order

    def _pieces(self, page: Passage, limit: int) -> list[Passage]:
        def with_prose(least: int) -> list[Passage]:
            stretches = (page.part(*span) for span in self._spans[page.text])
            return [piece for each in stretches for piece in _with_prose(each, limit, least)]

        pieces = with_prose(_FEWEST_LETTER_BYTES)
        # Pages made from one template may each have a single short sentence of their own.
        is_template = not pieces and self._repeated.intersection(page.text.split("\n"))
        return with_prose(_FEWEST_IN_A_TEMPLATE) if is_template else pieces


@lru_cache(maxsize=2**16)  # Each of a passage's drafts asks.
def statements(text: str) -> list[str]:
    """Return the sentences, list items and table rows of a text that may each hold a fact."""
    parts = (each.strip() for part in _BORDER.split(_body(text)) for each in sentences(part))
    said = (each for each in parts if not each.endswith((":", "：", "?", "？", "؟")))
    return [
        each
        for each in dict.fromkeys(said)
        if _size(re.sub(r"\W+", "", each)) >= _FEWEST_IN_A_STATEMENT
    ]


def _standing_lines(text: str) -> set[str]:
    """Return the lines that are boilerplate if other pages have them: long ones, or at an edge."""
    lines = [line for line in _body(text).split("\n") if line.strip()]
    long = (line for line in lines if _size(line) >= _FEWEST_LETTER_BYTES and line[0] != "|")
    return {*lines[:1], *lines[-1:], *long}


def _own_spans(text: str, repeated: set[str]) -> Iterator[tuple[int, int]]:
    """Yield where a page's text starts and stops between its notices and its boilerplate."""
    text = text.replace("\0", " ")
    text = _CODE_OR_NOTICE.sub(lambda found: found[0] if found["fence"] else _blank(found[0]), text)
    lines = zip(text.split("\n"), _body(text).split("\n"), strict=True)
    masked = "\n".join(_blank(line) if body in repeated else line for line, body in lines)
    return (each.span() for each in re.finditer(r"[^\0\s][^\0]*", masked))


def _with_prose(stretch: Passage, limit: int, least: int) -> Iterator[Passage]:
    """Yield the pieces that say something outside their code, headings and links."""
    rest = _body(stretch.text)
    for piece in stretch.split(limit, _size):
        own, rest = rest[: len(piece.text)], rest[len(piece.text) :]
        said = prose(_LINK.sub("", own))
        sizes = accumulate(_size("".join(filter(str.isalpha, each))) for each in said)
        if any(size >= least for size in sizes):
            is_in_code = piece.lead.endswith(("```\n", "~~~\n"))
            yield piece.part(len(own) - len(own.lstrip()), len(own)) if is_in_code else piece


def _body(text: str) -> str:
    """Return a text with spaces in place of its code blocks and headings."""
    return _UNASKED.sub(lambda match: _blank(match[0], " "), text)


def _blank(text: str, mark: str = "\0") -> str:
    return "\n".join(mark * len(line) for line in text.split("\n"))


def _size(text: str) -> int:
    return len(text.encode())
