"""What became of a row, in any flow: its status, the steps taken, and the checks of its reply."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from langgap.core.models.model import Status


@dataclass(frozen=True, slots=True)
class Check:
    """One yes-or-no test of a reply."""

    name: str
    passed: bool | None  # None if it applies and could not be decided.
    reason: str | None = None
    call_ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Step:
    """One thing done to a row, with what went in and what came out."""

    name: str
    input: str | None
    output: str | None  # None if nothing came of it.
    call_ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """The base of a flow's row. Stages pass over a row that is not `ok`."""

    status: Status = "ok"
    detail: str | None = None  # Why it is not `ok`, or what else is notable.
    is_chopped: bool = False  # The reply ends at the token limit.
    steps: tuple[Step, ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def call_ids(self) -> list[str]:
        """The calls behind all of its steps, in order."""
        return list(dict.fromkeys(call_id for step in self.steps for call_id in step.call_ids))

    def passed(self, name: str) -> bool | None:
        """Return the result of a check. None if it is undecided, or was not made."""
        return next((check.passed for check in self.checks if check.name == name), None)

    def after(self, *steps: Step) -> Self:
        return replace(self, steps=(*self.steps, *steps))

    def checked(self, check: Check) -> Self:
        return replace(self, checks=(*self.checks, check))

    def columns(self, names: Iterable[str]) -> dict[str, Any]:
        """Return those of a table's columns that the row has, as fields or properties."""
        found = {name: getattr(self, name) for name in names if hasattr(self, name)}
        for name in found.keys() & {"steps", "checks"}:
            found[name] = [{key: getattr(e, key) for key in e.__slots__} for e in found[name]]
        return found
