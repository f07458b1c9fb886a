"""What a call costs, and how a run keeps within its budget."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple

from langgap.core.calls.reply import Reply, as_count
from langgap.core.errors import RunStopped

BATCH_DISCOUNT = 0.5
_MARGIN = 2  # Reasoning varies from call to call.
_SPARE_TOKENS = 16  # Servers differ in whether the limit covers end marks.
_LONG_REASONING_TOKENS = 16_000


class Usage(NamedTuple):
    input_tokens: int | None = None
    output_tokens: int | None = None
    billed_characters: int = 0
    cached_tokens: int | None = None  # Part of the input.
    hidden_tokens: int = 0  # Part of the output.
    n_questions: int = 1  # More, if an app is asked a conversation's earlier ones first.


@dataclass(frozen=True)
class Price:
    """Money per million tokens or billed characters, in the run's currency."""

    input: float | None = None
    output: float | None = None
    character: float | None = None
    cached_input: float | None = None
    is_batch: bool = False  # Whether new calls go through the Batch API.
    source: str | None = None  # The file or the table that it is from.
    listed_as: str | None = None  # Its entry in that table.

    @property
    def is_known(self) -> bool:
        return self.of_usage(Usage(0, 0)) is not None

    @cached_property
    def direct(self) -> "Price":
        """The price of calls that no batch takes, such as those for log-probabilities."""
        return replace(self, is_batch=False)

    def of(self, reply: Reply, *, at_list_price: bool = False) -> float | None:
        """Return a reply's price, or None without a price list or a token count.

        The list price has no discount, since those follow from how a test is run.
        """
        usage = Usage(
            reply.input_tokens,
            reply.output_tokens,
            as_count(reply.sent.get("billed_characters")) or 0,
            None if at_list_price else reply.cached_tokens,
        )
        if reply.input_tokens is None and reply.finish in ("filtered", "too_long", "error"):
            usage = Usage(0, 0, usage.billed_characters)
        return self._of(usage, bool(reply.sent.get("batch")) and not at_list_price)

    def at_most(self, reply: Reply, most: Usage) -> float | None:
        """As `of`, but a reply that counts only its output had the most input that it could."""
        if reply.input_tokens is None and reply.output_tokens is not None:
            reply = replace(reply, input_tokens=most.input_tokens)
        return self.of(reply)

    def of_usage(self, usage: Usage) -> float | None:
        """Return the price of a call yet to be made."""
        return self._of(usage, self.is_batch)

    def _of(self, usage: Usage, is_batch: bool) -> float | None:
        n_in, n_out, n_characters, n_cached, *_ = usage
        if self.character is not None:
            return n_characters * self.character / 1e6
        if self.input is None or self.output is None or n_in is None or n_out is None:
            return None
        total = n_in * self.input + n_out * self.output
        if n_cached and self.cached_input is not None:
            total -= n_cached * (self.input - self.cached_input)
        return total / 1e6 * (BATCH_DISCOUNT if is_batch else 1)


class Budget:
    """Sets aside the most that a call could cost before it is sent. All endpoints share one."""

    def __init__(self, limit: float | None) -> None:
        self.limit = inf if limit is None else limit
        self._lock = threading.Lock()
        self._spent = 0.0
        self._held = 0.0
        self._n_holds = 0
        self._refusal: str | None = None

    def hold(self, ceiling: float) -> bool:
        """Set money aside. Return False if it must wait for other calls to settle first."""
        with self._lock:
            if not self._refusal and self._spent + self._held + ceiling <= self.limit:
                self._held += ceiling
                self._n_holds += 1
                return True
            if self._n_holds:
                return False
            self._refusal = self._refusal or refusal(self.limit, self._spent, ceiling)
            raise RunStopped(self._refusal)

    def settle(self, ceiling: float, cost: float | None) -> None:
        """Replace a hold by what the call cost. An unknown cost counts in full."""
        with self._lock:
            self._held -= ceiling
            self._n_holds -= 1
            self._spent += ceiling if cost is None else cost


def refusal(limit: float, spent: float, ceiling: float) -> str:
    return (
        f"Stopped within --budget {limit:g}: {spent:.4g} is spent, and the next "
        f"call could cost up to {ceiling:.2g}. Finished calls are kept; run again to go on."
    )


class Overbilling:
    """Learns whether a model is billed for more than its requests allow, as for hidden reasoning.

    What is set aside for a call must cover that too.

    A service can be trusted only as far as it has been seen. So one call goes alone, and each
    that stays within its hold lets one more be in flight.
    """

    def __init__(self, price: Price) -> None:
        self.n_in_flight = 0
        self.has_seen_a_reply = False
        self._surcharge = 0.0
        self._n_within = 0
        self._is_unbounded = False
        self._long_reasoning = price.direct.of_usage(Usage(0, _LONG_REASONING_TOKENS)) or 0.0

    @property
    def has_room(self) -> bool:
        return self.n_in_flight <= self._n_within

    @property
    def surcharge(self) -> float:
        """What to set aside on top of a call's ceiling.

        If no limit binds the model, calls go side by side only while each could reason at length.
        """
        is_risky = self._is_unbounded and self.n_in_flight
        return self._surcharge + (self._long_reasoning if is_risky else 0.0)

    def observe(self, reply: Reply, cost: float | None, ceiling: float, most_output: int) -> None:
        """Learn from a reply's cost and length, beside the most that its request allowed."""
        if reply.output_tokens is None and reply.finish not in ("stop", "length"):
            return
        self.has_seen_a_reply = True
        cost = cost or 0.0
        is_wasted = reply.finish == "length" and not reply.text  # And so may the next ones be.
        is_within = cost <= ceiling + self._surcharge and not is_wasted
        self._n_within = self._n_within + 1 if is_within else 0
        is_beyond = (reply.output_tokens or 0) > most_output + _SPARE_TOKENS
        self._is_unbounded |= is_beyond or bool(reply.hidden_tokens)
        if is_beyond or cost > ceiling:
            self._surcharge = max(self._surcharge, _MARGIN * cost)
