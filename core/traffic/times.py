"""Read a log's times, and that of --since. One with no zone is in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from langgap.core.errors import InputError

_EPOCH, _SPREADSHEET_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30, tzinfo=UTC)
_NUMBER = re.compile(r"\d{5,19}(?:[.,]\d+)?")
_CLOCK = re.compile(
    r"(?i)(?:(?<=\d)T|:|\b)(?<!\d\d\d)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\b\.?)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?"
)
# JavaScript and Go name the zone after its offset, and Go may add a reading of its own clock.
_AFTER_OFFSET = re.compile(r"( (?:GMT)?[+-]\d{4}) (?:\(.*\)|[A-Za-z\d+-]{2,5}(?: m=\S+)?)$")
_FILLER = re.compile(r"(?i)\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at)\b|(?<=\d)(?:st|[nr]d|th)")
_DATES = ["%Y %m %d"] + [
    f"{order} {year}"
    for order in ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
    for year in ("%Y", "%y")
]
_REMEDY = "Write times as 2027-01-31T18:00:00Z."
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_since(text: str, now: datetime) -> datetime:
    """Return the time that a span before `now`, or a date, stands for."""
    with suppress(ValueError, OverflowError):
        # 3M may mean months.
        if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdwHDW])", text.strip()):
            return _in_utc(now - timedelta(**{_UNITS[span[2].lower()]: float(span[1])}))
        return _in_utc(datetime.fromisoformat(text.strip()))
    raise InputError(
        f"--since {text[:40]!r} is neither a span nor a time. Write 90m, 36h, 7d or 2w, or a date "
        "such as 2027-01-31 or 2027-01-31T18:00+01:00."
    )


def read_time(text: str) -> datetime:
    """Return the time that a cell spells. Raise ValueError with the cause, but not the text."""
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        for per_second in (1, 1e3, 1e6, 1e9):
            if 1e9 <= number / per_second < 1e10:  # From the year 2001.
                return _EPOCH + timedelta(seconds=number / per_second)
        if 36_526 <= number < 73_051:  # A spreadsheet's days, in this century.
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        if len(text) == 14:  # Such as 20270131180000.
            text = f"{text[:8]}T{text[8:]}"
    with suppress(ValueError, OverflowError):
        return _in_utc(datetime.fromisoformat(text))
    text = _AFTER_OFFSET.sub(r"\1", text[:200])
    clock = _CLOCK.search(text[:80])
    days = _days(text.replace(clock[0], " ") if clock else text[:80])
    if len(days) > 1:
        raise ValueError(f"either the day or the month may come first. {_REMEDY}")
    with suppress(IndexError, OverflowError):
        return days[0] + (_since_midnight(*clock.groups("")) if clock else timedelta())
    raise ValueError(f"this is not a time, or its zone has only a name. {_REMEDY}")


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


@lru_cache(1000)
def _days(text: str) -> list[datetime]:
    """Return each day that a date may stand for. With dots, the day never follows the month."""
    words, days = " ".join(re.findall(r"\d+|[^\W\d_]+", _FILLER.sub("", text))), set()
    for form in _DATES:
        if not (form.startswith("%m") and "." in text):
            with suppress(ValueError):
                days.add(datetime.strptime(words, form).replace(tzinfo=UTC))
    return list(days)


def _since_midnight(
    hour: str, minute: str, second: str, half: str, sign: str, zone_hours: str, zone_minutes: str
) -> timedelta:
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    zone = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    seconds = float(second.replace(",", ".") or 0)
    return timedelta(0, seconds, hours=hours, minutes=int(minute)) + (
        zone if sign == "-" else -zone
    )
