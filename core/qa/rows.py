"""What passes from stage to stage."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from langgap.core.datasets.items import Item
from langgap.core.models.model import Status


@dataclass(frozen=True)
class Condition:
    """One way of putting the questions: one cell of the result table."""

    model: str
    language: str
    translation: str
    judge: str | None
    given_answers: Mapping[str, str] | None = None  # By item id, in place of a model's.

    def __str__(self) -> str:
        mode = "" if self.translation == "none" else f" {self.translation}"
        return f"{self.model} {self.language}{mode}"


@dataclass(frozen=True, slots=True)
class Row:
    """One repeat of one item under one condition. Stages pass over a row that is not `ok`."""

    item: Item
    repeat: int
    context: str
    question: str
    gold_answers: tuple[str, ...]
    answer: str | None = None
    status: Status = "ok"
    detail: str | None = None
    is_abstention: bool | None = None
    is_correct: bool | None = None
    answer_call_id: str | None = None
    judge_call_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shard:
    """Up to a few hundred rows of one condition."""

    condition: Condition
    rows: Sequence[Row]

    def update(self, stage: Callable[[list[Row]], list[Row]]) -> Self:
        """Return the shard with its `ok` rows replaced by what the stage makes of them."""
        updated = iter(stage([row for row in self.rows if row.status == "ok"]))
        return replace(self, rows=[next(updated) if r.status == "ok" else r for r in self.rows])
