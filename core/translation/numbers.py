"""Find the numbers that a translation has lost, however either language writes them."""

import unicodedata
from decimal import Decimal

import regex

_DIGIT = regex.compile(r"[^\D0-9]")
_SEPARATOR = regex.compile(r"[.,'’٫٬]")
_NUMBER = regex.compile(rf"\d+(?:{_SEPARATOR.pattern}\d+|\p{{Zs}}\d{{3}}\b)*")
_JOINT = regex.compile(rf"(?<=\d)(?:{_SEPARATOR.pattern} ?|\p{{Zs}})(?=\d)")
_PERCENT = regex.compile(r" ?[%％٪]")
_DECADE = regex.compile(r"\d{3}0(?:['’-]?[\p{Latin}\p{Cyrillic}]| ?年代|년대)")
_TIME = regex.compile(r"(?i)\b\d\d?(?:[:.h]\d\d)? ?(?:[ap]\.?m\b|uhr\b)|\b\d\d?[:h]\d\d\b")
_UNITS = {
    unit: 10**power
    for units, power in [
        ("十", 1),
        ("百백", 2),
        ("千천", 3),
        ("万萬만", 4),
        ("亿億억", 8),
        ("兆조", 12),
    ]
    for unit in units
}
_HAN_DIGITS = str.maketrans("〇零一二两兩三四五六七八九点點", "0012223456789..")
_COUNTED = regex.compile(rf"(?:(?:\d{{1,20}}(?:\.\d+)?)? ?[{''.join(_UNITS)}]){{1,12}}\d{{0,4}}")
_BUDDHIST_ERA = 543
_MANY = 4  # Small numbers may be written as words, but not this many with no digit left.


def lost_numbers(original: str, text: str) -> list[str]:
    """Return the original's numbers that the text lacks, if that shows a real loss."""
    original = _TIME.sub(" ", _western(original))  # 5 pm is 17:00.
    if not (numbers := list(_NUMBER.finditer(original))):
        return []
    text = _western(text)
    written = " ".join([_JOINT.sub("", text), *_counted(text.translate(_HAN_DIGITS))])
    # 1万500 is one number, whose parts do not show in 10,500.
    counted = [m.span() for m in _COUNTED.finditer(original) if _core(_value(m[0])) in written]
    missing = [
        number
        for number in numbers
        if not _is_written(number[0], written)
        and not any(start <= number.start() < end for start, end in counted)
    ]
    if len({number[0] for number in missing}) >= _MANY and not regex.search(r"\d", written):
        return list(dict.fromkeys(number[0] for number in missing))
    return list(dict.fromkeys(number[0] for number in missing if _needs_digits(number)))


def _western(text: str) -> str:
    return _DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)


def _core(number: str) -> str:
    """Return the digits that stay the same in 1,200,000, 1.2 million, 12 lakh and 120万."""
    return regex.sub(r"\D", "", number).strip("0")


def _needs_digits(number: regex.Match[str]) -> bool:
    """Say whether a number is one that nobody writes in words or Roman numerals."""
    if _DECADE.match(number.string, number.start()):
        return False
    is_percentage = bool(_PERCENT.match(number.string, number.end()))
    return len(_core(number[0])) >= (2 if is_percentage or not number[0].isdigit() else 3)


def _is_written(number: str, written: str) -> bool:
    if _core(number) in written:
        return True
    if len(number) == 4 and number.isdigit():
        year = int(number)
        if str(year + _BUDDHIST_ERA) in written or str(year - _BUDDHIST_ERA) in written:
            return True
        # The 1960s are "die 60er", and 1996–1997 is 1996–97.
        short = rf"(?<!\d){number[2:]}(?!\d)" if year % 10 == 0 else rf"\d[-–/]{number[2:]}(?!\d)"
        return 1000 < year < 2100 and bool(regex.search(short, written))
    # A date or a list falls apart into its groups, and a month may become a word.
    groups = regex.findall(r"\d+", number)
    is_date = len(groups) == 3 and max(map(len, groups[1:])) != 3
    long = [group for group in groups if len(group) > 2]
    return len(groups) > 1 and all(_core(g) in written for g in (long if is_date else groups))


def _counted(text: str) -> list[str]:
    """Return the numbers that a text writes with 十, 万, 亿 and the like, or in Han digits."""
    if text.isascii():
        return []
    return [*map(_value, _COUNTED.findall(text)), *_NUMBER.findall(_JOINT.sub("", text))]


def _value(counted: str) -> str:
    terms: list[Decimal] = []
    for digits, unit in regex.findall(r"([\d.]*) ?([^\d. ]?)", counted):
        size = _UNITS.get(unit, 1)
        value = Decimal(digits or 0)
        # A unit multiplies all the smaller terms before it, as in 三千五百万.
        while terms and terms[-1] < size:
            value += terms.pop()
        if value or unit:
            terms.append((value or Decimal(1)) * size)
    return _core(f"{sum(terms):f}")
