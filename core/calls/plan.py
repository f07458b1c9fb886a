"""Add up the calls that a run would make, for --plan.

The real stages do the counting, so a plan cannot drift from a run. It is quick because they see
only the rows that may be in the cache, and a few that stand for all the others.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from statistics import fmean
from typing import Any, TypeVar

from more_itertools import divide, map_reduce

from langgap.core.calls.money import Usage
from langgap.core.store.writer import Record
from langgap.core.summary import Cell, Table

T = TypeVar("T")

# In each text that holds a reply's place. Unicode keeps it for a program's own use, so no call
# whose prompt has it is in the cache.
PLACEHOLDER = "\ufdd0"

_COUNTS = ("Calls", "Cached", "To make", "Tokens in", "Tokens out", "Characters")
_STAND_INS = 3
_ABOUT_EQUAL = 1.1  # Of sizes for which one stand-in is enough.


def stand_ins(alike: Sequence[T], size: Callable[[T], int]) -> Iterator[tuple[T, int]]:
    """Yield a small, a middling and a large one, each with how many it is the most typical of."""
    sizes = list(map(size, alike))
    is_even = max(sizes, default=0) <= _ABOUT_EQUAL * min(sizes, default=0)
    in_order = sorted(range(len(alike)), key=sizes.__getitem__)
    for part in divide(1 if is_even else _STAND_INS, in_order):
        if places := list(part):
            mean = fmean(map(sizes.__getitem__, places))
            _, nearest = min((abs(sizes[place] - mean), place) for place in places)
            yield alike[nearest], len(places)


class Plan:
    """Adds up the calls that a run would make, by stage and model."""

    def __init__(self, *, is_cold: bool) -> None:
        self.is_cold = is_cold  # The cache has no reply at all that the run could use.
        self.needs_search = False  # Which passages are found decides how many calls there are.
        self._n_alike = 1
        self._lock = threading.Lock()
        self._cached: set[str] = set()
        # Each holds the sums of `_COUNTS`, the cost, and how many calls have no price.
        self._tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._least: Counter[str] | None = None

    @property
    def has_calls_to_make(self) -> bool:
        with self._lock:
            return bool(self._total()["To make"])

    def is_new(self, text: str) -> bool:
        """Return whether no call with this text in its prompt can be in the cache."""
        return self.is_cold or PLACEHOLDER in text

    @contextmanager
    def standing_for(self, n_alike: int) -> Iterator[None]:
        """Count each new call of a block so many times. A plan's stages run one at a time."""
        outer, self._n_alike = self._n_alike, n_alike
        try:
            yield
        finally:
            self._n_alike = outer

    def mark_least(self) -> None:
        """Take the calls so far as certain, and all later ones as the most that may follow."""
        if self._least is None:
            self._least = self._total()

    def add_cached(self, key: str, stage: str, model: str) -> None:
        with self._lock:
            if key not in self._cached:
                self._cached.add(key)
                self._tallies[stage, model].update(["Calls", "Cached"])

    def add(
        self, stage: str, model: str, usage: Usage, characters: int, cost: float | None
    ) -> None:
        amounts: dict[str, Any] = {
            "Calls": 1,
            "To make": 1,
            "Tokens in": usage.input_tokens or 0,
            "Tokens out": usage.output_tokens or 0,
            "Characters": characters,
            "cost": cost or 0,
            "unpriced": cost is None,
        }
        with self._lock:
            tally = self._tallies[stage, model]
            for name, amount in amounts.items():
                tally[name] += amount * self._n_alike

    def table(self, stages: list[str], currency: str | None, sources: Sequence[Record]) -> Table:
        """Return one row per stage and model, in the order of the stages."""
        keys = sorted(self._tallies, key=lambda key: ([*stages, key[0]].index(key[0]), key))
        lines = {key: self._tallies[key] for key in keys}
        lines["total" if self._least is None else "at most", ""] = self._total()
        notes = [
            "Tokens, characters and cost are estimates for the calls to make, without reasoning.",
            "Calls that depend on a reply yet to come, such as a judge's, are given at their most.",
        ]
        priced = map_reduce(sources, itemgetter("source"), itemgetter("model"))
        notes += [f"Priced from {source}: {', '.join(own)}." for source, own in priced.items()]
        if self._least is not None:
            lines["at least", ""] = self._least
            notes += ["The stages are given at their most. The least is one round, and the audit."]
        rows = []
        for key, tally in lines.items():
            counts = [f"{tally[name]:,}" for name in _COUNTS]
            cost = "no price" if tally["unpriced"] else f"{tally['cost']:,.4f}"
            rows.append([Cell(text) for text in (*key, *counts, cost)])
        header = ["Stage", "Model", *_COUNTS, f"Cost in {currency}" if currency else "Cost"]
        return Table("Plan: no call was made", header, rows, notes)

    def _total(self) -> Counter[str]:
        return sum(self._tallies.values(), Counter())
