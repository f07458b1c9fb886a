"""Keep track of a run's calls: those that it makes, or under --plan would make."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple, Protocol

from langgap.core.calls.money import Usage
from langgap.core.calls.reply import Reply
from langgap.core.store.writer import Record, RunWriter
from langgap.core.summary import Cell, Table

_HEADER = ["Stage", "Model", "Calls", "Cached", "To make", "Tokens in", "Tokens out", "Characters"]


class Journal(Protocol):
    """Records a run's calls. Any thread may use it."""

    def together(self) -> AbstractContextManager[object]:
        """Have other processes see all of a block's writes to the journal and cache, or none."""

    def record(self, calls: Sequence[Record]) -> None:
        """Add rows to the run's `calls`. The first for each `call_id` is kept."""

    def keep_failure(self, key: str, reply: Reply) -> None:
        """Hold a failure until the run ends: the cache does not, and a run sends nothing twice."""

    def failures(self, keys: Collection[str]) -> dict[str, Reply]: ...


class LocalJournal:
    """Implements `Journal` in the process that stores the run."""

    def __init__(self, writer: RunWriter) -> None:
        self._writer = writer
        self._lock = threading.Lock()
        self._recorded: set[int] = set()  # As numbers, the ids take half the memory.
        self._unwritten: list[Record] = []
        self._failures: dict[str, Reply] = {}
        self.meter = Meter()
        self.n_new_calls = 0
        self.has_new_replies = False
        self.oldest_cached: Record | None = None

    def together(self) -> AbstractContextManager[object]:
        return nullcontext()

    def record(self, calls: Sequence[Record]) -> None:
        with self._lock:
            for call in calls:
                if (number := int(call["call_id"], 16)) not in self._recorded:
                    self._recorded.add(number)
                    self._unwritten.append(call)
                    self._count(call)

    def write(self) -> None:
        """Hand the rows to the writer. From an endpoint's loop, that would stall all its calls."""
        with self._lock:
            calls, self._unwritten = self._unwritten, []
        if calls:
            self._writer.add("calls", calls)

    def keep_failure(self, key: str, reply: Reply) -> None:
        self._failures[key] = reply

    def failures(self, keys: Collection[str]) -> dict[str, Reply]:
        return {key: self._failures[key] for key in keys if key in self._failures}

    def _count(self, call: Record) -> None:
        self.meter.add(call)
        if not call["is_cached"]:
            self.n_new_calls += 1
            self.has_new_replies |= call["finish"] != "error"
        else:
            self.oldest_cached = min(
                self.oldest_cached or call, call, key=lambda each: each["received_at"] or 0
            )


@dataclass
class Mean:
    """The running mean of the values that are known."""

    total: float = 0
    n: int = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += value
            self.n += 1

    def value_or(self, default: float) -> float:
        return self.total / self.n if self.n else default


@dataclass
class Readings:
    """What one model's replies have used in one stage."""

    output_tokens: Mean = field(default_factory=Mean)
    list_price: Mean = field(default_factory=Mean)
    longest_prompt: dict[str, int] = field(default_factory=dict)  # In tokens, by language.


class Meter:
    """Keeps what a run's replies have used so far, for estimates that go by them."""

    def __init__(self) -> None:
        self._readings: dict[tuple[str, str], Readings] = defaultdict(Readings)

    def of(self, stage: str, model: str) -> Readings:
        return self._readings[stage, model]

    def add(self, call: Record) -> None:
        """Take in a row of `calls`."""
        if call["finish"] in ("stop", "length"):
            own, language = self.of(call["stage"], call["model"]), call["language"]
            own.output_tokens.add(call["output_tokens"])
            own.list_price.add(call["list_price"])
            if (call["input_tokens"] or 0) > own.longest_prompt.get(language, 0):
                own.longest_prompt[language] = call["input_tokens"]


class _Tally(NamedTuple):
    """A line of the plan, in the order of its columns."""

    n_calls: int = 0
    n_cached: int = 0
    n_to_make: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    characters: int = 0
    cost: float | None = 0.0  # None if any call has no price.

    def plus(self, other: "_Tally") -> "_Tally":
        pairs: Iterable[tuple[Any, Any]] = zip(self, other, strict=True)
        return _Tally._make(None if None in pair else sum(pair) for pair in pairs)

    def cells(self) -> list[Cell]:
        cost = "no price" if self.cost is None else f"{self.cost:,.4f}"
        return [*(Cell(f"{n:,}") for n in self[:-1]), Cell(cost)]


class Plan:
    """Adds up the calls that a run would make, by stage and model."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cached: set[str] = set()
        self._tallies: dict[tuple[str, str], _Tally] = defaultdict(_Tally)
        self._least: _Tally | None = None

    def mark_least(self) -> None:
        """Take the calls so far as certain, and all later ones as the most that may follow."""
        self._least = self._least or self._total()

    def add_cached(self, key: str, stage: str, model: str) -> None:
        with self._lock:
            if key not in self._cached:
                self._cached.add(key)
                self._add(stage, model, _Tally(n_calls=1, n_cached=1))

    def add(
        self, stage: str, model: str, usage: Usage, characters: int, cost: float | None
    ) -> None:
        n_in, n_out = usage.input_tokens or 0, usage.output_tokens or 0
        with self._lock:
            self._add(stage, model, _Tally(1, 0, 1, n_in, n_out, characters, cost))

    def table(self, stages: list[str], currency: str | None = None) -> Table:
        """Return one row per stage and model, in the order of the stages."""
        keys = sorted(self._tallies, key=lambda key: ([*stages, key[0]].index(key[0]), key))
        lines = {key: self._tallies[key] for key in keys}
        lines["at most" if self._least else "total", ""] = self._total()
        notes = [
            "Tokens, characters and cost are estimates for the calls to make, without reasoning."
        ]
        if self._least:
            lines["at least", ""] = self._least
            notes += ["The stages are given at their most. The least is one round, and the audit."]
        rows = [[*map(Cell, key), *tally.cells()] for key, tally in lines.items()]
        cost_title = f"Cost in {currency}" if currency else "Cost"
        return Table("Plan: no call was made", [*_HEADER, cost_title], rows, notes)

    def _add(self, stage: str, model: str, tally: _Tally) -> None:
        self._tallies[stage, model] = self._tallies[stage, model].plus(tally)

    def _total(self) -> _Tally:
        return reduce(_Tally.plus, self._tallies.values(), _Tally())
