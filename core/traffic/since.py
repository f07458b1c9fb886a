"""Read the time from which a log's rows count."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from langgap.core.errors import InputError

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_since(text: str, now: datetime) -> datetime:
    """Return the time that a span before `now`, or a date, stands for. With no zone it is UTC."""
    with suppress(ValueError, OverflowError):
        # 3M may mean months.
        if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdwHDW])", text.strip()):
            time = now - timedelta(**{_UNITS[span[2].lower()]: float(span[1])})
        else:
            time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    raise InputError(
        f"--since {text[:40]!r} is neither a span nor a time. Write 90m, 36h, 7d or 2w, or a date "
        "such as 2027-01-31 or 2027-01-31T18:00+01:00."
    )
