"""What passes through the stages of the vocabulary flow."""

from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Literal

from langgap.core.models.model import Status
from langgap.core.runs.study import Shard
from langgap.core.vocab.items import Item, Test


@dataclass(frozen=True, eq=False)
class Condition:
    """A test, a model and a way of asking."""

    test: Test
    model: str
    scoring: str = "generation"
    is_rotated: bool = False
    judge: str | None = None

    @property
    def language(self) -> str:
        return self.test.language

    def __str__(self) -> str:
        return f"{self.model} {self.test.name} {self.test.language}"


@dataclass(frozen=True, slots=True)
class Row:
    item: Item  # With its options in the order shown.
    rotation: int = 0
    status: Status = "ok"
    detail: str | None = None
    reply: str | None = None
    is_chopped: bool = False
    likelihoods: tuple[float, ...] | None = None
    answer: str | None = None
    read_by: Literal["parser", "judge", "likelihood"] | None = None
    meaning: str | None = None
    call_ids: tuple[str, ...] = ()


VocabShard = Shard[Condition, Row]


def answers_to(item: Item) -> list[str]:
    """Return the names of an item's possible answers."""
    return list(ascii_lowercase[: len(item.options)]) or ["yes", "no"]


def key_of(item: Item) -> str:
    return answers_to(item)[int(not item.is_word) if item.key is None else item.key]


def rotated(item: Item, places: int) -> Item:
    if item.key is None:
        return item
    options = item.options[places:] + item.options[:places]
    return replace(item, options=options, key=(item.key - places) % len(options))
