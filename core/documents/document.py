"""What a document is read into."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

from langgap.core.text.language_id import detect_language
from langgap.core.text.segments import split_text

WORD_SUFFIX = ".docx"
_SAMPLED_PAGES, _SAMPLED_CHARS = 20, 5000  # By which a language is told.


class Heading(NamedTuple):
    start: int  # Of its line, in the page's text.
    level: int  # 1 is the outermost.
    title: str


class Section(NamedTuple):
    """From `start` on, a text stands under these headings."""

    start: int
    headings: tuple[str, ...]


class TextLanguage:
    """The language of some pages: as stated, or else told from a sample when it is first read.

    Telling it takes longer than reading a text file, and a search needs only its folder's.
    """

    def __init__(self, pages: Sequence[str] = (), stated: str | None = None) -> None:
        pages = list(filter(None, pages))
        share = _SAMPLED_CHARS // max(1, min(_SAMPLED_PAGES, len(pages)))
        self._sample = [text[:share] for text in pages[:: max(1, len(pages) // _SAMPLED_PAGES)]]
        self._stated = stated

    @cached_property
    def code(self) -> str | None:
        return self._stated or detect_language("\n".join(self._sample))


_UNKNOWN = TextLanguage()


@dataclass(frozen=True, slots=True)
class Passage:
    """A page, or a part of one. Blank lines part its paragraphs.

    Passages are equal if they have one text in one place, so that a repeat is read only once.
    """

    page: int  # From 1, as a PDF viewer counts.
    text: str
    file: str | None = None  # Its file's path within a folder that is taken as one document.
    written_in: TextLanguage = field(default=_UNKNOWN, compare=False, repr=False)  # Its file's.
    # Those that its first line is or stands under, the outermost first.
    headings: tuple[str, ...] = field(default=(), compare=False)
    sections: tuple[Section, ...] = field(default=(), compare=False)  # Those that begin within it.
    original: str | None = field(default=None, compare=False)  # What it is a translation of.

    @property
    def language(self) -> str | None:
        return self.written_in.code

    @property
    def source(self) -> str:
        """Name its file and page. A Word file does not say where its pages end."""
        file = self.file or ""
        return file if file.lower().endswith(WORD_SUFFIX) else f"{file}, page {self.page}"

    def split(self, limit: int, size: Callable[[str], int] = len) -> list[Self]:
        """Cut it as `split_text` does, into pieces that each know their own headings."""
        ends = accumulate(map(len, split_text(self.text, limit, size)), initial=0)
        return [self.part(start, stop) for start, stop in pairwise(ends)]

    def stripped(self) -> Self:
        return self.part(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))

    def translated(self, text: str, language: str) -> Self:
        """Return it with another text. Its headings stay as they were written."""
        written_in, original = TextLanguage(stated=language), self.original or self.text
        return replace(self, text=text, written_in=written_in, sections=(), original=original)

    def part(self, start: int, stop: int) -> Self:
        """Return a stretch of it, which knows its own headings."""
        if (start, stop) == (0, len(self.text)):
            return self
        first, last = (
            bisect_right(self.sections, at, key=attrgetter("start")) for at in (start, stop - 1)
        )
        return replace(
            self,
            text=self.text[start:stop],
            headings=self.sections[first - 1].headings if first else self.headings,
            sections=tuple(Section(at - start, own) for at, own in self.sections[first:last]),
        )


@dataclass(frozen=True)
class Document:
    path: Path
    sha256: str
    pages: tuple[Passage, ...]  # Those with usable text: none if the file cannot be read.
    problems: tuple[str, ...]  # One line each, naming the file, the pages and the remedy.
    written_in: TextLanguage = field(default=_UNKNOWN, compare=False, repr=False)

    @property
    def language(self) -> str | None:
        """That of most of its text, if that can be told."""
        return self.written_in.code


def as_pages(
    texts: Sequence[str], headings: Sequence[Iterable[Heading]], language: TextLanguage
) -> Iterator[Passage]:
    """Yield the pages that have text. A heading holds until one of its level or above."""
    titles: dict[int, str] = {}  # By level, the outermost first.
    for number, (text, own) in enumerate(zip(texts, headings, strict=True), 1):
        starts = {0: tuple(titles.values())}
        for start, level, title in own:
            titles = {above: titles[above] for above in titles if above < level} | {level: title}
            starts[start] = tuple(titles.values())
        opening, *sections = map(Section._make, starts.items())
        if text:
            yield Passage(number, text, None, language, opening.headings, tuple(sections))
