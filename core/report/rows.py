"""Give the rows of the warehouse's views a type.

A row is a frozen dataclass whose fields take the columns of their names. A field of the type
`Annotated[Estimate | None, "rate low high n"]` takes the columns listed, unless the first is null.
Any other named tuple may stand in place of `Estimate`. A row that is made into cells at once, and
goes nowhere else, needs no type.
"""

from dataclasses import fields
from typing import TYPE_CHECKING, NamedTuple, TypeVar, get_args

from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import Database, fetch

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Row = TypeVar("_Row", bound="DataclassInstance")


class Estimate(NamedTuple):
    """A rate or a difference, its interval, and the number of questions behind it."""

    value: float
    low: float
    high: float
    n: int = 0  # If the view gives it.

    def is_above(self, other: "Estimate") -> bool:
        """Return whether its whole interval lies above the other's."""
        return self.low > other.high


def estimate(row: ViewRow, columns: str) -> Estimate | None:
    """Take the columns listed, unless the first is null."""
    values = [row[column] for column in columns.split()]
    return None if values[0] is None else Estimate(*values)


def fetch_as(db: Database, kind: type[_Row], query: str, *values: object) -> list[_Row]:
    return [typed(kind, row) for row in fetch(db, query, *values)]


def typed(kind: type[_Row], row: ViewRow) -> _Row:
    """Make a dataclass of a row, which may have more columns, or lack those with a default."""
    values: ViewRow = {}
    for each in fields(kind):
        note = getattr(each.type, "__metadata__", [None])[0]
        if isinstance(note, str):
            declared = get_args(each.type)[0]
            make, *_ = get_args(declared) or [declared]  # Without its `| None`.
            first, *rest = note.split()
            is_known = row.get(first) is not None
            values[each.name] = make(row[first], *(row[c] for c in rest)) if is_known else None
        elif each.name in row:
            values[each.name] = row[each.name]
    return kind(**values)
