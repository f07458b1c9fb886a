"""Which grader a user asked for, and the name that it is stored under."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

CONTAINS = "contains"
_SEPARATOR = re.compile(rf",(?=\s*(?:[^\s,:/]+:|(?:self|none|{CONTAINS})\s*(?:,|$)))")


@dataclass(frozen=True)
class GraderSpec:
    members: tuple[str, ...]  # In the order in which they are asked. Several are a panel.
    skips_exact: bool

    @classmethod
    def of(cls, members: Iterable[str], skips_exact: bool) -> Self:
        """Make one in which each member is named once. `contains` takes exact matches as it is."""
        distinct = tuple(dict.fromkeys(members))
        return cls(distinct, skips_exact and distinct != (CONTAINS,))

    @property
    def name(self) -> str:
        """Its name in stored ids. It holds all that can change a verdict, which order cannot."""
        return ",".join(sorted(self.members)) + ("+exact" if self.skips_exact else "")

    def remarks(self, is_plan: bool) -> list[str]:
        """Return what the user should be told about this choice."""
        size = len(self.members)
        found = [
            f"{name} is taken as one model's name. For a panel, give each model its provider."
            for name in self.members
            if "," in name
        ]
        if size % 2 == 0:
            found.append(
                f"The panel {self.name} has {size} members, and a tie leaves an answer unscored. "
                "An odd number is better."
            )
        if is_plan and (size > 1 or self.skips_exact):
            found.append(f"The plan counts the most calls that {self.name} may need.")
        return found


def split_members(text: str | None) -> list[str]:
    """Split --judge at each comma that a grader follows, since a model's name may hold others."""
    names = (part.strip(" ,") for part in _SEPARATOR.split(text or ""))
    return list(dict.fromkeys(filter(None, names)))
