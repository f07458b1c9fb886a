"""Keep track of the calls that a run makes."""

import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from langgap.core.calls.reply import Reply
from langgap.core.store.writer import Record, RunWriter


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
        self.meter: dict[tuple[str, str], Readings] = defaultdict(Readings)  # By stage and model.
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
        self.meter[call["stage"], call["model"]].add(call)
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
    """What one model's replies have used in one stage so far, for estimates that go by them."""

    output_tokens: Mean = field(default_factory=Mean)
    list_price: Mean = field(default_factory=Mean)
    longest_prompt: dict[str, int] = field(default_factory=dict)  # In tokens, by language.

    def add(self, call: Record) -> None:
        """Take in a row of `calls`."""
        if call["finish"] in ("stop", "length"):
            self.output_tokens.add(call["output_tokens"])
            self.list_price.add(call["list_price"])
            if (call["input_tokens"] or 0) > self.longest_prompt.get(call["language"], 0):
                self.longest_prompt[call["language"]] = call["input_tokens"]
