"""What passes through the stages of any flow: its study, and its rows in shards and rounds."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, Self, TypeVar

from more_itertools import chunked, interleave_longest

from langgap.core.models.model import Status
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import Run

Options = TypeVar("Options", bound=RunOptions)

_ROWS_PER_SHARD = 256
_BATCH_SHARD_FACTOR = 40  # Each shard may wait a day for each stage.


class AnyCondition(Hashable, Protocol):
    """What a shard's rows have in common. `str` names the shard among Prefect's task runs."""

    @property
    def language(self) -> str:
        """The language that its calls are booked under."""


class AnyRow(Protocol):
    @property
    def status(self) -> Status: ...


C = TypeVar("C", bound=AnyCondition)
R = TypeVar("R", bound=AnyRow)


@dataclass(frozen=True)
class PlainCondition:
    """The condition of a flow that varies nothing else."""

    language: str
    model: str = ""  # Empty if all shards have the same.

    def __str__(self) -> str:
        return f"{self.model} {self.language}".strip()


def is_ok(row: AnyRow) -> bool:
    return row.status == "ok"


@dataclass(frozen=True)
class Shard(Generic[C, R]):
    """Up to a few hundred rows of one condition."""

    condition: C
    rows: list[R]
    n_alike: int = 1  # In a plan, each of its rows may stand for so many.

    def __str__(self) -> str:
        return str(self.condition)

    def update(
        self, work: Callable[[list[R]], list[R]], where: Callable[[R], object] = is_ok
    ) -> Self:
        """Have `work` replace some rows: by default, those that no stage has failed."""
        return replace(self, rows=update_where(self.rows, where, work))

    def map(self, change: Callable[[R], R], where: Callable[[R], object] = is_ok) -> Self:
        """Do as `update` does, a row at a time."""
        return replace(self, rows=[change(row) if where(row) else row for row in self.rows])


@dataclass(frozen=True)
class Round(Generic[C, R]):
    """Shards that may all be under way at once. They are made as they are needed.

    A round may grow with its own results. It then has no `n_rows`, and gives None for a shard
    while it waits for those under way. It ends when it has none to give and none is under way.
    """

    shards: Iterable[Shard[C, R] | None]
    n_rows: int | None
    is_tallied: bool = True  # Whether its rows count towards --max-error-rate.


def update_where(
    rows: Sequence[R], is_chosen: Callable[[R], object], work: Callable[[list[R]], list[R]]
) -> list[R]:
    """Pass some rows through `work` as one batch, and put them back in their places."""
    marks = [bool(is_chosen(row)) for row in rows]
    chosen = [row for row, mark in zip(rows, marks, strict=True) if mark]
    done = iter(work(chosen) if chosen else [])
    return [next(done) if mark else row for row, mark in zip(rows, marks, strict=True)]


class Study(Generic[Options]):
    """A flow's checked inputs: all that its stages read. Making one is the ingest stage.

    It is pickled for Dask's workers, so it holds models by name.
    """

    def __init__(self, run: Run, options: Options) -> None:
        self.run = run
        self.options = options

    def round_of(self, rows: Mapping[C, Sequence[R]], *, is_tallied: bool = True) -> Round[C, R]:
        shards = in_turn(self.cut(condition, own) for condition, own in rows.items())
        return Round(shards, sum(map(len, rows.values())), is_tallied)

    def cut(
        self, condition: C, rows: Iterable[R], size: int | None = None
    ) -> Iterator[Shard[C, R]]:
        """Cut rows into shards large enough that a few keep every endpoint busy."""
        size = max(size or _ROWS_PER_SHARD, self.options.concurrency)
        if self.options.batch:
            size *= _BATCH_SHARD_FACTOR
        return (Shard(condition, some) for some in chunked(rows, size))


def in_turn(piles: Iterable[Iterable[Shard[C, R]]]) -> Iterator[Shard[C, R]]:
    """Deal from each pile in turn, so that all of a run's endpoints work at once."""
    return interleave_longest(*piles)
