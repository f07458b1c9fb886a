"""What a translation engine takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from langgap.core.calls.progress import Job
from langgap.core.models.model import Generation


@dataclass(frozen=True, slots=True)
class Source:
    text: str
    hint: str | None = None  # The question that a short answer belongs to. It is not translated.


@dataclass(frozen=True, slots=True)
class Direction:
    """From which language to which, and how, the pieces of one request are translated."""

    source: str
    target: str
    job: Job
    single_call: bool


class Engine(Protocol):
    """A model or a service that translates pieces of text, behind the call cache."""

    @property
    def chats(self) -> bool:
        """Whether a reply may hold words of the engine's own."""

    def check(self, source: str, target: str) -> None:
        """Raise InputError if the pair of languages is not offered."""

    def unreadable_share(self, text: str) -> float | None:
        """As for a model's back end."""

    def split(self, text: str) -> list[str]:
        """Return pieces that the engine can take, and that join back to the text."""

    def send(self, pieces: Sequence[Source], direction: Direction) -> list[Generation]:
        """Return one unchecked reply per piece. Its `call_id` is empty if no call was made."""
