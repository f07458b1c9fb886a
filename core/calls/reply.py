"""What comes back from any service."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Literal, Protocol

Finish = Literal["stop", "length", "refused", "filtered", "too_long", "error", "planned"]

_MOST_CHARACTERS = 100_000
_CHARACTERS_PER_TOKEN = 16  # Four times English.


@dataclass(frozen=True, slots=True)
class Reply:
    """What came back, untouched, so that a better reading needs no new call."""

    text: str
    finish: Finish
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_seconds: float | None = None
    sent: dict[str, Any] = field(default_factory=dict)  # The settings really used.
    detail: str | None = None  # Why the call failed, or why its text is not whole.
    cached_tokens: int | None = None  # The part of the input that the service had seen before.
    hidden_tokens: int = 0  # The part of the output that it counts apart from the completion.
    received_at: int | None = None  # In microseconds since 1970.
    is_over_allowance: bool = False  # It is `too_long` for a limit other than the model's window.
    wasted: float = 0.0  # Money for earlier attempts that were billed. It is not cached.
    attempt: str = ""  # The attempt that asked for it afresh, if one did.
    first_piece_seconds: float | None = None  # Until a stream's answer began.

    @property
    def is_whole(self) -> bool:
        """Whether it ended by itself, and so would be the same under a higher token limit."""
        return self.finish in ("stop", "refused")

    @property
    def token_limit(self) -> int:
        """The limit that it was asked for under, or 0 if it does not say."""
        return int(self.sent.get("max_tokens") or self.sent.get("max_completion_tokens") or 0)

    def fits(self, limit: float) -> bool:
        """Return whether it could have come under this token limit."""
        return min(self.token_limit, self.output_tokens or inf) <= limit

    def stored(self) -> dict[str, Any]:
        """Return the fields that the cache keeps."""
        unset = (name for name in ("attempt", "first_piece_seconds") if not getattr(self, name))
        left_out = {"wasted", *unset}
        return {name: getattr(self, name) for name in self.__slots__ if name not in left_out}

    def storable(self, token_limit: int) -> "Reply":
        """Return it without what no file or column can hold, and cut if it is absurdly long."""
        text, finish, detail = self.text, self.finish, self.detail
        most = most_characters(token_limit)
        if len(text) > most:
            detail = detail or f"The reply has {len(text):,} characters. {most:,} are kept."
            text, finish = text[:most], "length" if finish == "stop" else finish
        return replace(
            self,
            text=_encodable(text),
            finish=finish,
            input_tokens=as_count(self.input_tokens),
            output_tokens=as_count(self.output_tokens),
            sent={name: _encodable(value) for name, value in self.sent.items()},
            detail=_encodable(detail),
        )


Deliver = Callable[[int, Reply], None]


class CutCheck(Protocol):
    """Finds the replies to prompts that a server cut in silence, and gives them as `too_long`."""

    @property
    def stated_window(self) -> int | None:
        """The window that the server states. While it stays, a prompt stays too long."""

    def on_arrival(self, prompt: str, reply: Reply) -> Reply:
        """Return a new reply as it is, unless it shows a cut all by itself."""

    def find_cuts(self, calls: Mapping[str, tuple[str, Reply]]) -> dict[str, Reply]:
        """Weigh prompts and their replies against all others so far. Return only the cut ones."""


def most_characters(token_limit: int) -> int:
    """Return how much is kept of a reply."""
    return max(_MOST_CHARACTERS, _CHARACTERS_PER_TOKEN * token_limit)


def as_count(value: object) -> int | None:
    """Return a service's count of tokens or characters, or None if it cannot be one."""
    if value is None or (type(value) is int and 0 <= value < 10**9):
        return value
    found = re.fullmatch(r"([0-9]{1,9})(\.0)?", str(value))
    return int(found[1]) if found else None


def _encodable(value: Any) -> Any:
    """Replace half a surrogate pair, which JSON can carry and no UTF-8 file can."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
