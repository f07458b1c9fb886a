"""What a PDF page is read into: glyphs, rules and entries, and from those its lines."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import regex
from more_itertools import consecutive_groups

# The scripts that put no space between words, with their punctuation.
UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
    r"\u3001-\u303f\u30fb\u30fc\uff01-\uff65]"
)

UNKNOWN = "\ufffd"  # Stands for a glyph whose font does not say which letter it is.

MAX_PAGE_GLYPHS = 100_000
MAX_PAGE_BYTES = 16 * 2**20  # Of drawing instructions, counted each time that they are followed.
MAX_STREAM_BYTES = 64 * 2**20  # A Chinese font can take 30 MiB.

Fault = Literal["scanned", "stamped", "unmappable", "gaps", "broken", "oversized"]


@dataclass(slots=True)
class Glyph:
    """A character or a ligature, placed on a page that is turned until it reads upright."""

    text: str
    left: float
    right: float
    baseline: float  # Grows downwards.
    size: float
    is_bold: bool
    turn: int  # In quarters of a circle.
    hidden_at: tuple[float, float] | None = None  # Where on the page it is, if drawn invisibly.


class Rule(NamedTuple):
    """A horizontal line."""

    y: float
    left: float
    right: float


class Entry(NamedTuple):
    """What was filled in on a form, and its box."""

    text: str
    left: float
    top: float
    right: float
    bottom: float


class Line(NamedTuple):
    """A line of a column or of a table's cell, measured in points."""

    text: str
    left: float
    right: float
    baseline: float  # Grows downwards.
    size: float
    is_bold: bool
    turn: int  # In quarters of a circle.
    rule_above: float | None = None  # The height of a rule that runs just over it.

    @property
    def top(self) -> float:
        return self.baseline - 0.7 * self.size

    @property
    def ems(self) -> float:
        return (self.right - self.left) / self.size


class Sheet(NamedTuple):
    """A page whose lines are read, but not yet put in order."""

    lines: list[Line]  # In the order drawn.
    has_picture: bool
    fault: Fault | None


def name_pages(pages: list[int], unit: str = "page") -> str:
    """Return, say, "pages 1-3, 7"."""
    runs = map(list, consecutive_groups(pages))
    spans = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"{unit}s {spans}" if pages[1:] else f"{unit} {spans}"
