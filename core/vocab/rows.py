"""What passes through the stages of the vocabulary flow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Literal

from langgap.core.models.model import Status
from langgap.core.vocab.items import Item, Test


@dataclass(frozen=True)
class Condition:
    """A test, a model and a way of asking."""

    test: Test
    model: str
    scoring: str = "generation"
    is_rotated: bool = False
    judge: str | None = None
    given_replies: Mapping[str, str] | None = None  # By item id, in place of a model's.

    def __str__(self) -> str:
        return f"{self.model} {self.test.name} {self.test.language}"


@dataclass(frozen=True, slots=True)
class Row:
    item: Item  # With its options in the order shown.
    rotation: int = 0
    status: Status = "ok"
    detail: str | None = None
    reply: str | None = None
    likelihoods: tuple[float, ...] | None = None
    answer: str | None = None
    read_by: Literal["parser", "judge", "likelihood"] | None = None
    meaning: str | None = None
    call_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shard:
    condition: Condition
    rows: list[Row]

    def update(
        self, where: Callable[[Row], bool], change: Callable[[list[Row]], list[Row]]
    ) -> "Shard":
        """Change some rows in one batch, and keep the order."""
        chosen = [row for row in self.rows if where(row)]
        changed = iter(change(chosen) if chosen else [])
        return replace(self, rows=[next(changed) if where(row) else row for row in self.rows])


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
