"""Compare the numbers of a text and its translation, however each language writes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import product

import langcodes
import regex

from langgap.core.text.language_id import detect_language
from langgap.core.text.languages import base_language
from langgap.core.text.scripts import is_romanised
from langgap.core.text.spelling import western_digits

_SEPARATOR = regex.compile(r"[.,'’٫٬]")
_NUMBER = regex.compile(rf"\d+(?:{_SEPARATOR.pattern}\d+|\p{{Zs}}\d{{3}}\b)*")
_JOINT = regex.compile(rf"(?<=\d)(?:{_SEPARATOR.pattern} ?|\p{{Zs}})(?=\d)")
_PERCENT = regex.compile(r" ?[%％٪]")
_DECADE = regex.compile(r"\d{3}0(?:['’-]?[\p{Latin}\p{Cyrillic}]| ?年代|년대)")
_TIME = regex.compile(r"(?i)\b\d\d?(?:[:.h]\d\d)? ?(?:[ap]\.?m\b|uhr\b)|\b\d\d?[:h]\d\d\b")
_LATIN_WORD = regex.compile(r"\W?\p{Latin}{2}")
_AFTERNOON = regex.compile(r"(1[3-9]|2[0-3])\.([0-5]\d)")
_HALF = regex.compile(r"\d[.,]5")
_DECIMAL = regex.compile(r"\d[.,٫]\d\d?(?!\d)")
_TO_PAY = regex.compile(r"(\d)\.?(\d) ?折")  # 八五折 and 8.5折 are 15% off.
_SIGN_BEFORE = regex.compile(r"(?<=([%\p{Sc}])\p{Zs}?)")
_SIGN_AFTER = regex.compile(r"\p{Zs}?([%％٪\p{Sc}])")
_HAN_DIGITS = str.maketrans("〇零一二两兩三四五六七八九点點", "0012223456789..")
_BUDDHIST_ERA = 543
_MANY = 4  # Small numbers may be written as words, but not this many with no digit left.

# By the powers of ten that they may stand for. A word with a 0 may also be a unit, or no number.
_SCALES = {
    (1,): "十",
    (2,): r"[百백]|hundred\b",
    (3,): r"thousand\b|tausend\b|duizend\b|tusen\b|mila\b|mii\b|ribu\b|nghìn|ngàn|tys\w*|tisíc\w*"
    r"|т[ыи]с\w*|χιλιάδ\w+|[أآا]لا?ف\w?\b|אל(?:ף|פים)|هزار|ہزار|हज़?ार|হাজার"
    r"|千(?![米克瓦卡焦伏赫字升帕牛吨噸])|천|พัน",
    (0, 3): r"(?:k|tsd|mil|mille|bin)\b",
    (4,): "[万萬만]|หมื่น",
    (5,): r"la(?:kh|c)s?\b|लाख|লাখ|লক্ষ|لاکھ|แสน",
    (6,): r"mil{1,2}[ijyh]{0,2}(?:[óõã]|[ou][anei]|oo)\w*|m(?:io|ln|lj)\b|млн\b|мил+ио\w+|мільйо\w+"
    r"|εκατομμ\w+|م[یي]?ل[یي]و?ن\w*|ملايين|מי?ליו[ןנ]\w*|मिलियन|ล้าน|triệu\b|juta\b|ሚ[ሊል][ዮየ]ን",
    (0, 6): r"(?:m|mn|mm|mi|mill?|mwh?|mb)\b|εκατ\b|m[eé]ga|мега",
    (7,): r"crores?\b|करोड़?|কোটি|کروڑ",
    (8,): "[亿億억]",
    (9,): r"mil{1,2}[ijy]{1,2}ar\w*|m(?:rd|ld|d|ds|ia)\b|bn\b|bilh(?:ão|ões)|млрд\b|мил+и[ая]рд\w*"
    r"|мільярд\w*|δισ(?:εκατομμ\w+)?\b|م[یي]?ل[یي]ار\w*|מי?ליארד\w*|अरब|ارب\b|t[ỷỉ]\b",
    (0, 9): r"(?:b|bi|gwh?|g[bt])\b|giga|гига",
    (9, 12): r"bil{1,2}[ijy]?[oóõãu]\w+|bio\b|бил+ио\w+|بل[یي]و?ن\w*|ביליון|बिलियन|ቢ[ሊል][ዮየ]ን",
    (11,): "खरब|کھرب",
    (12, 18): r"tril{1,2}[ijyh]?[oóõãu]\w+|trln\b|трлн\b|трил[ьл]?[ий]о\w+|τρισεκατομμ\w+"
    r"|تر[یي]ل[یي]ون\w*|טריליון|ट्रिलियन",
    (0, 6, 12): r"[兆조]|(?:t|tn|twh?)\b|t[eé]ra|тера",
}
# Where "billion" and its kin are a million millions. Elsewhere but in English, they may be either.
_LONG_SCALE = {"cs", "da", "de", "es", "fi", "fr", "hu", "it", "nl", "no", "nb", "pl", "sk", "sv"}
# Those whose every usual word for a scale is above, so that a number without one is just that.
_COVERED = {"de", "en", "es", "fr", "hi", "it", "ja", "ko", "nl", "pt", "ru", "zh"}
_LARGE = 4  # Thousands are also in units: 5千米 is 5 km.
_NEARBY = 40  # Characters, within which one scale word may serve several numbers.


@dataclass(frozen=True, slots=True)
class _Amount:
    """A number with its scale words, and each value that it may have."""

    text: str
    start: int
    values: frozenset[Decimal]
    is_scaled: bool  # By a word that leaves no doubt, for ten thousand or more.
    sign: str  # The percent or currency sign beside it, if any.

    @property
    def digits(self) -> set[str]:
        return {_significant(f"{value:f}") for value in self.values}


def lost_numbers(original: str, text: str) -> list[str]:
    """Return the original's numbers that the text has really lost, however each writes them."""
    original = _TIME.sub(" ", western_digits(original))  # 5 pm is 17:00.
    original = _TO_PAY.sub(" ", original)
    if not (numbers := list(_NUMBER.finditer(original))):
        return []
    text = western_digits(text)
    in_digits = [] if text.isascii() else _NUMBER.findall(_JOINT.sub("", _in_digits(text)))
    counted = (
        digits for each in _amounts(text) if not each.text.isdigit() for digits in each.digits
    )
    off = (str(100 - int(a + b)) for a, b in _TO_PAY.findall(_in_digits(text)))
    written = " ".join([_JOINT.sub("", text), *in_digits, *counted, *off])
    # 1万500 is one number, whose parts do not show in 10,500.
    found = {
        place
        for each in _amounts(original)
        if any(digits in written for digits in each.digits)
        for place in range(each.start, each.start + len(each.text))
    }
    missing = [
        number
        for number in numbers
        if not (_is_written(number[0], written) or number.start() in found)
    ]
    if len({number[0] for number in missing}) >= _MANY and not regex.search(r"\d", written):
        return list(dict.fromkeys(number[0] for number in missing))
    return list(dict.fromkeys(number[0] for number in missing if _needs_digits(number, text)))


def misscaled(original: str, text: str, source: str, target: str) -> tuple[str, str] | None:
    """Return an amount and what it became, if that is another: 35亿 is not 35 billion."""
    original, text = western_digits(original), western_digits(text)
    before, after = list(_amounts(original, source)), list(_amounts(text, target))
    for old, new in product(_unmatched(before, after), _unmatched(after, before)):
        if old.digits.isdisjoint(new.digits):
            # A round amount may be in words on one side, and another one on the other.
            is_wrong = old.is_scaled and new.is_scaled and min(map(len, old.digits)) > 1
        else:
            is_wrong = (
                _has_same_unit(old, new)
                and _is_whole(old, new, original, source)
                and _is_whole(new, old, text, target)
            )
        if is_wrong:
            return old.text, new.text
    return None


def _unmatched(amounts: list[_Amount], others: list[_Amount]) -> list[_Amount]:
    values = {value for each in others for value in each.values}
    return [each for each in amounts if values.isdisjoint(each.values)]


def _has_same_unit(old: _Amount, new: _Amount) -> bool:
    """Say whether no change of unit explains two sizes, as it does 1.5 km and 1,500 m."""
    if old.is_scaled or new.is_scaled or (old.sign and old.sign == new.sign):
        return True
    less, more = sorted(max(each.values) for each in (old, new))
    return less >= 100 and more == 10 * less  # Below that are centimetres, and centuries.


def _is_whole(amount: _Amount, other: _Amount, text: str, language: str) -> bool:
    """Say whether an amount lacks no scale word, as the 30 of "30 to 40 million" does."""
    is_rewritten = regex.findall(r"\d", amount.text) != regex.findall(r"\d", other.text)
    is_large = other.is_scaled and is_rewritten and min(amount.values) >= 10**_LARGE
    if amount.is_scaled or is_large or amount.sign == "%":
        return True
    around = text[max(0, amount.start - _NEARBY) : amount.start + len(amount.text) + _NEARBY]
    if amount.sign:  # The M of $35M is no unit.
        around = around.replace(amount.text, " ")
    least = _LARGE if other.is_scaled else 1
    if any(_powers(word, language)[-1] >= least for word in _scale().finditer(around)):
        return False
    # After the same bare digits, the next word may be another language's for a scale.
    has_word = _LATIN_WORD.match(text, amount.start + len(amount.text))
    is_doubtful = has_word and other.is_scaled and not is_rewritten and amount.text[-1].isdigit()
    code = base_language(language)
    is_covered = code in _COVERED and not is_romanised(language)
    return is_covered and (not is_doubtful or detect_language(text) == code)


def _amounts(text: str, language: str = "und") -> Iterator[_Amount]:
    for match in _amount().finditer(_in_digits(text)):
        parts = list(_part().finditer(match[0]))
        powers = [(0,) if part["number"] else _powers(part, language) for part in parts]
        values = {
            _value(parts, [each[min(reading, len(each) - 1)] for each in powers], has_decimals)
            for reading in range(max(map(len, powers)))
            for has_decimals in (True, False)
        }
        is_counted = bool(regex.search(r"\d|^十", match[0]))  # 千万 is also "by all means".
        is_scaled = is_counted and any(each[0] >= _LARGE for each in powers)
        is_fraction = text.endswith(".", 0, match.start())  # The 5 of .5% is not 5%.
        beside = _SIGN_BEFORE.match(text, match.start()) or _SIGN_AFTER.match(text, match.end())
        sign = _PERCENT.sub("%", beside[1]) if beside and not is_fraction else ""
        yield _Amount(text[slice(*match.span())], match.start(), frozenset(values), is_scaled, sign)


def _value(parts: list[regex.Match[str]], powers: list[int], has_decimals: bool) -> Decimal:
    """Add up an amount. With `has_decimals`, 1,500 is one and a half."""
    terms: list[tuple[int, Decimal]] = []
    value = None
    for part, power in zip(parts, powers, strict=True):
        if part["number"]:
            *groups, last = regex.split(r"\D", part[0])
            is_unclear = regex.fullmatch(r"\d+[.,٫]\d{3}", part[0])
            is_decimal = has_decimals if is_unclear else groups and len(last) != 3
            value = Decimal("".join(groups) + "." * bool(is_decimal) + last)
            continue
        # A word multiplies the smaller terms before it, as in 三千五百万, and any word before it.
        if value is None and terms:
            value = terms.pop()[1]
        while terms and terms[-1][0] < power:
            value = (value or 0) + terms.pop()[1]
        terms.append((power, Decimal(value or 1).scaleb(power)))
        value = None
    return sum((term for _, term in terms), value or Decimal(0))


def _powers(word: regex.Match[str], language: str) -> tuple[int, ...]:
    powers = list(_SCALES)[int((word.lastgroup or "")[1:])]
    if powers not in ((9, 12), (12, 18)):
        return powers
    tag = langcodes.get(language)
    is_long = tag.language in _LONG_SCALE and tag.territory not in ("US", "PR")
    return powers[:1] if tag.language == "en" else powers[1:] if is_long else powers


@cache
def _scale() -> regex.Pattern[str]:
    words = "|".join(f"(?P<s{n}>{each})" for n, each in enumerate(_SCALES.values()))
    return regex.compile(rf"(?i)(?<!\p{{Latin}}(?=\p{{Latin}}))(?:{words})")


@cache
def _part() -> regex.Pattern[str]:
    return regex.compile(
        rf"(?P<number>\d+(?:[.,'’٫٬\p{{Zs}}]\d+)*)|{_scale().pattern[4:]}", regex.I
    )


@cache
def _amount() -> regex.Pattern[str]:
    whole = r"\d{1,3}(?:\p{Zs}\d{3}(?!\d)){1,6}|\d{1,20}"
    number = rf"(?:{whole})(?:{_SEPARATOR.pattern}\d{{1,20}}){{0,6}}"
    word, han = "|".join(_SCALES.values()), "[十百千万萬亿億兆백천만억조]"
    # "30多亿" and "20 de milioane".
    scales = rf"(?:(?:[\p{{Zs}}多余餘여-]| de )?(?:{word})){{1,3}}"
    terms = rf"(?:{number}{scales}|(?={han}){scales})(?: ?{number}{scales}){{0,8}}"
    rest = rf"(?<={han})(?:(?<=[천만억]) )?(?:\d,\d{{3}}|\d{{1,4}})"  # Of "1万500" and "1만 2,500".
    return regex.compile(rf"(?i){terms}(?:{rest})?|{number}")


def _in_digits(text: str) -> str:
    return text.translate(_HAN_DIGITS)


def _significant(number: str) -> str:
    """Return the digits that stay the same in 1,200,000, 1.2 million, 12 lakh and 120万."""
    return regex.sub(r"\D", "", number).strip("0")


def _needs_digits(number: regex.Match[str], text: str) -> bool:
    """Say whether a number is one that nobody writes in words or Roman numerals."""
    if _DECADE.match(number.string, number.start()):
        return False
    is_percentage = bool(_PERCENT.match(number.string, number.end()))
    if _HALF.fullmatch(number[0]) and not is_percentage:
        # Languages have words for halves, so one is lost only if another decimal has its place.
        found, given = (
            {_significant(each) for each in _DECIMAL.findall(side)}
            for side in (text, number.string)
        )
        return bool(found - given)
    return len(_significant(number[0])) >= (2 if is_percentage or not number[0].isdigit() else 3)


def _is_written(number: str, written: str) -> bool:
    if _significant(number) in written:
        return True
    if time := _AFTERNOON.fullmatch(number):
        hour, minutes = int(time[1]) - 12, _significant(time[2])
        if regex.search(rf"(?<!\d)0?{hour}\D{{0,2}}0?{minutes}0?(?!\d)", written):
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
    return len(groups) > 1 and all(
        _significant(g) in written for g in (long if is_date else groups)
    )
