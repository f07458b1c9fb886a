"""What every vocabulary test is read into."""

from dataclasses import dataclass
from typing import Literal

from langgap.core.datasets.items import SourceFile


@dataclass(frozen=True, slots=True)
class Item:
    """A multiple-choice item has `options` and `key`; a yes/no item has `is_word`."""

    id: str
    text: str  # The word, or the sentence that shows it.
    options: tuple[str, ...] = ()
    key: int | None = None  # The right option's place, from 0.
    is_word: bool | None = None
    band: str | None = None  # The frequency band.
    zipf: float | None = None


@dataclass(frozen=True)
class Test:
    name: str
    language: str
    kind: Literal["multiple_choice", "yes_no"]
    items: tuple[Item, ...]
    files: tuple[SourceFile, ...] = ()
    notes: tuple[str, ...] = ()  # What the user should be told about it.
