"""Mask e-mail addresses and phone, card and account numbers in logged text.

No checksum or numbering plan is consulted, since a mistyped card number is as private as a right
one. Any seven digits in a row are masked, unless they have the shape of a date, a price or the
like. Every pattern is bounded, or starts only where its run does, so time is linear.
"""

import unicodedata
from functools import cache

import regex

LOGS_FLOW = "traffic"  # The flow whose runs hold logged text.

_FEWEST_DIGITS, _FEWEST_AT_A_CUT = 7, 4
_SHORTEST_CUT_TEXT = 200  # Reasons and errors are stored cut to this or more, with no ellipsis.
_HAN_DIGITS = dict(zip("〇零一幺二三四五六七八九", "001123456789", strict=True))

# As JSON, Python and URLs write a character. Half of a surrogate pair stays as it is.
_ESCAPE = regex.compile(r"(?i)\\u(?!d[89a-f])([\da-f]{4})|\\x(a0)|%(2[0b]|40)", regex.ASCII)
_FOLDED = regex.compile(
    rf"(?V1)[[\d\p{{Zs}}\p{{Pd}}\u2212\u30fc\uff01-\uff5e\uff70{''.join(_HAN_DIGITS)}]--[ -~]]"
)

# These scripts put no space between an address and the words around it.
_UNSPACED = r"[\w&&[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hang}\p{Thai}\p{Lao}\p{Khmr}\p{Mymr}]]"
_LABEL = rf"[[\w\p{{Cf}}.\-]--{_UNSPACED}]"
_LOCAL = rf"[{_LABEL}+%]"
_ADDRESS = regex.compile(
    rf"""(?V1x)
    (?: (?<!{_UNSPACED}) {_UNSPACED}++ (?:[._\-]{_LOCAL}*+)?
      | (?<!{_LOCAL}) {_LOCAL}++ (?:['\u2019]{_LOCAL}++)?
      | "[^"\n]{{1,64}}" )
    (?: @ (?![\d.]++(?![\w\-])) | (?:[ ]@[ ] | [ ]?[(\[]at[)\]][ ]?) (?=[\w\-]{{1,63}}\.\pL) )
    (?: (?: {_LABEL} | {_UNSPACED}++(?=\.\w) | (?<=\.){_UNSPACED}++ ){{1,255}} (?<![.\-])
      | (?=[ ]?…|\Z) )
    | (?<![\w./:\-]) [a-z]++ [._] [a-z\d._]++ (?<!\.\.) (?=[ ]?…)  # Cut before its @.
    """
)

_GAP = r"(?:[ \t\-()\[\]/_・\p{Cf}]{1,5}|\.)"
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:1[349]|2[05])\d\d"  # Also Islamic and Thai years.
_DATE = rf"(?:{_YEAR}[-./]{_DAY}[-./]{_DAY}|{_DAY}[-./]{_DAY}[-./]{_YEAR})(?![./]?\d)"
_TIME = r"[0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?(?!\d)"
_AMOUNT = r"[1-9](?:\d{0,2}(?:[ .]\d{3}){1,2}|\d{0,6})(?:\.\d\d?)?"
_CURRENCY = r"""(?:\p{Sc}|[円元원]|บาท|ريال|درهم|تومان|रुपये|руб|đ|zł|Kč
    |(?<![a-zA-Z])(?:USD|EUR|GBP|CHF|JPY|CNY|KRW|INR|IDR|VND|COP|CLP|Rp|Rs|kr|Ft|(?i:euros?))
    (?![a-zA-Z]))"""
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_NUMBER = regex.compile(
    rf"""(?x)
    (?<![a-zA-Z\d]) (?P<iban>[A-Z]{{2}}\d\d (?:[ \-]?[A-Z\d]{{4}}){{2,7}} (?:[ \-]?[A-Z\d]{{1,3}})?)
        (?![a-zA-Z\d])
    | (?<![a-zA-Z\d]) (?: 20\d{{6}}-\d{{6}}-[\da-f]{{6}}  # A run's id, a UUID and a hash.
        | [\da-f]{{8}} (?:-[\da-f]{{4}}){{3}} -[\da-f]{{12}}
        | (?=\w\w\d{{0,30}}[a-f]) (?:[\da-f]{{32}}|[\da-f]{{16}}|[\da-f]{{12}}) ) (?![a-zA-Z\d])
    | (?=\d) (?: {_DATE} | {_TIME} | (?:
        (?<={_CURRENCY}[ .]{{0,2}}) {_AMOUNT} | {_AMOUNT} (?=(?:,\d\d)?[ ]?{_CURRENCY}(?![ ]?\d))
        | \d{{1,5}}\.\d\d (?:[ ]?-[ ]?\d{{1,4}}\.\d\d)?  # A price, or a range of prices or hours.
        | (?:1\d|20)\d\d [ ]?[-/][ ]? (?:1\d|20)\d\d
        | (?<=[a-z][-_]) (?:\d-){{0,2}} 20\d\d[01]\d[0-3]\d  # The date in a model's name.
        | [1-9]\d{{0,3}} \.\d (?:\.\d{{1,5}}){{1,2}} | {_BYTE}(?:\.{_BYTE}){{3}}  # Versions, hosts.
    ) (?!{_GAP}?\d) )
    | (?P<digits> (?:\((?=\+?\d++\)))? \+? \d++ (?:{_GAP} (?!{_DATE}|{_TIME}) \d++){{0,99}}+ )
    """
)
_ELLIPSIS = regex.compile(r"(?<=… ?)|[ .\-]?(?:…|\.\.\.)")
_FILE = regex.compile(
    r"(?<![^\s'\"`])([^\s'\"`@]{1,999}\.(?:[ct]sv|(?:nd)?jsonl?|parquet|xlsx|gz)\b"
    r"|(?<=, )(?:line|row|record) \d+)"
)


def masked(text: str) -> str:
    """Put `[e-mail]` for each address, and `[number]` for what may be a phone, card or account."""
    plain = _ESCAPE.sub(lambda found: chr(int(found[found.lastindex or 0], 16)), text)
    done = plain
    if any(sign in plain for sign in ("@", "\uff20", "at)", "at]", "…")):
        done = _put("[e-mail]", done, [each.span() for each in _ADDRESS.finditer(_folded(done))])
    is_long = len(text) >= _SHORTEST_CUT_TEXT
    numbers = (each for each in _NUMBER.finditer(_folded(done)) if _is_private(each, is_long))
    done = _put("[number]", done, [each.span() for each in numbers])
    return text if done == plain else done


def masked_message(flow: str, text: str) -> str:
    """Mask a run's note or error if it may quote a log. Its file and line stay readable."""
    if flow != LOGS_FLOW:
        return text
    return "".join(part if n % 2 else masked(part) for n, part in enumerate(_FILE.split(text)))


def _is_private(found: regex.Match[str], is_long: bool) -> bool:
    if not found.lastgroup:
        return False
    text, n_digits = found.string, sum(map(str.isdecimal, found[0]))
    is_cut = is_long and found.end() == len(text)
    is_cut = is_cut or any(_ELLIPSIS.match(text, place) for place in found.span())
    return n_digits >= (_FEWEST_AT_A_CUT if is_cut else _FEWEST_DIGITS)


def _folded(text: str) -> str:
    """Return a text of the same length, with its digits, spaces, dashes and wide forms in ASCII."""
    return text if text.isascii() else _FOLDED.sub(lambda found: _in_ascii(found[0]), text)


@cache
def _in_ascii(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if (plain := unicodedata.normalize("NFKC", character)).isascii():
        return plain
    return _HAN_DIGITS.get(character, "-")


def _put(label: str, text: str, spans: list[tuple[int, int]]) -> str:
    ends = [0, *(end for span in spans for end in span), len(text)]
    return label.join(text[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
