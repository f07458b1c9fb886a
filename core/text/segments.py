"""Cutting text at its natural borders, in any script. The pieces join back to the text."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise

import regex

# Those that usually stand before a capital or a number. Any other is told by what follows it.
_ABBREVIATIONS = (
    "Mr Mrs Ms Dr Dra Prof St Mt Ft Sr Sra Srta Jr Rev Gen Col Lt Capt Sgt Gov Sen Rep Hon "
    "Mme Mlle Hr Fr Dott Sig Doç No Nr Fig Vol Art Sec Ch Abb "
    "Jan Feb Mar Apr Aug Sep Sept Oct Nov Dec vs cf ca pp al approx bzw vgl им ул проф डॉ"
)
_CLOSERS = r"""[\p{Pe}\p{Pf}"'\p{Cf}]*+"""
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_THAI_OR_LAO = r"[[\p{Thai}\p{Lao}]--[\dๆໆฯ]]"

# Each match ends at a border. Each starts only at the head of a run, which keeps the time linear.
_PARAGRAPH = r"(?<=\S)[^\S\n\u2029]*+(?:\n[^\S\n]*+\n|\u2029)\s*+"
_SENTENCE = rf"""
    (?=[\p{{STerm}}…;\u037e།．]) (?<![\p{{STerm}}…])(?:
        # A full stop, but not that of an initial, an ordinal or an abbreviation.
        (?<!(?<![\w'’°])\p{{L}} | (?<![\w.,:])\d\d? | \b(?:{"|".join(_ABBREVIATIONS.split())}))
        \. (?:\p{{Pi}}|{_CLOSERS}) \s++ (?!\p{{Ll}})
      | (?:[!?…]|\.[.!?]|(?<=\p{{Greek}})[;\u037e]) [.!?…]*+
        (?:\p{{Pi}}|[ \u00a0\u202f]»|{_CLOSERS}) \s++ (?![\p{{Ll}}»])
        # Other scripts' marks mean nothing else, and need no space after them.
      | (?:[[\p{{STerm}}།]--[.!?．]] | (?<!\d)． | (?<={_UNSPACED})[!?])
        \p{{STerm}}*+ {_CLOSERS} \s*+
    )
    # These scripts put spaces between sentences and not between words.
  | (?<={_THAI_OR_LAO}) [ ]\s*+ (?={_THAI_OR_LAO})
"""
_LINE = r"(?<=\S)[^\S\n\r\u2028]*+[\n\r\u2028]\s*+"
_CLAUSE = rf"[,;:،؛–—]{_CLOSERS}\s++|(?<!\d)[、，；：፣፤၊]{_CLOSERS}\s*+"
_WORD = r"[[\s\u200b་፡]--[\u00a0\u202f]]\s*+"
_BEST_FIRST = (_PARAGRAPH, _SENTENCE, _LINE, _CLAUSE, _WORD)
_compiled = cache(partial(regex.compile, flags=regex.V1 | regex.VERBOSE))

_FENCED = regex.compile(
    r"""(?mx)
    # A bare mark between a line and a gap underlines a heading, or closes code that was cut off.
    (?!(?<=\S[ \t\r]*\n) [ \t>]*+ [`~]++ [ \t\r]*+ (?:\n[ \t\r]*+\n|\s*+\Z))
    # So do bare tildes with no gap after them, unless the line above leads in to code.
    (?!(?<=[^\s:：.。~][ \t\r]*\n) ~++ [ \t\r]*+$)
    (?:
        ^[ \t>]*+ (?:(?:[-*+]|\d{1,3}[.)])[ ]++)? (?!~{6,}+\s*?$)  # More tildes draw a rule.
      | (?<!`) (?=```++[\w+-]*+\r?$) (?<!```.*)  # Models also open a block at the end of a line.
    )
    (?P<fence>(?P<sign>`)`{2,}+(?=[^`\n]*+$) | (?P<sign>~)~{2,}+(?=[^~\n]*+$))
    (?s:.*?)
    (?:
        ^[ \t>]*+ (?P=fence)(?P=sign)*+ (?=[ \t\r]*+$|[ ]\S++[ ]\S)  # A sentence may follow.
        # Models also close a block on its last line. A mark that is all of a comment closes none.
      | (?<!`) (?=```++[ \t\r]*+$) (?<!```.*|^[ \t/\#*!>]*) (?P=fence)`*+
      | \Z
    )
    """
)


def split_text(text: str, limit: int, size: Callable[[str], int] = len) -> list[str]:
    """Cut text into pieces of at most `limit`, each at the best border that it can reach.

    White space stays at a piece's end, unless it does not fit there. Only a single character can
    exceed the limit. An empty text has no pieces.
    """
    if text and size(text) <= limit:
        return [text]
    borders_of = cache(partial(_borders, text=text))  # Most texts need only the best kind.
    pieces = []
    start = 0
    while start < len(text):
        end = _best_cut(text, borders_of, start, _reach(text, start, limit, size))
        # A shorter text can take more tokens than a longer one.
        while end > start + 1 and size(text[start:end]) > limit:
            end = _best_cut(text, borders_of, start, end - 1)
        pieces.append(text[start:end])
        start = end
    return pieces


def sentences(text: str) -> list[str]:
    """Cut text after each sentence and paragraph. A doubtful full stop is passed over."""
    cuts = {0, *_borders(_PARAGRAPH, text), *_borders(_SENTENCE, text), len(text)}
    return [text[start:end] for start, end in pairwise(sorted(cuts))]


def around_code(text: str) -> list[str]:
    """Cut text before and after each fenced block of code. An open one runs to the end."""
    cuts = {0, len(text), *(cut for block in _FENCED.finditer(text) for cut in block.span())}
    return [text[start:end] for start, end in pairwise(sorted(cuts))]


def is_code(text: str) -> bool:
    """Return whether a text is one fenced block of code."""
    block = _FENCED.match(text := text.strip())
    return bool(block and block.end() == len(text))


def _borders(pattern: str, text: str) -> list[int]:
    return [match.end() for match in _compiled(pattern).finditer(text)]


def _reach(text: str, start: int, limit: int, size: Callable[[str], int]) -> int:
    """Return where the longest piece ends, without measuring much more than that piece."""
    fits, width = start + 1, max(limit, 1)
    while fits < len(text) and size(text[start : start + width]) <= limit:
        fits, width = min(start + width, len(text)), width * 2
    doubtful = range(fits + 1, min(start + width, len(text) + 1))
    return fits + bisect_left(doubtful, True, key=lambda end: size(text[start:end]) > limit)


def _best_cut(text: str, borders_of: Callable[[str], list[int]], start: int, end: int) -> int:
    if end == len(text):
        return end
    for borders in map(borders_of, _BEST_FIRST):
        n_reached = bisect_right(borders, end)
        if n_reached and borders[n_reached - 1] > start:
            return borders[n_reached - 1]
    last_cluster = regex.findall(r"\X", text[start : end + 1])[-1]
    cut = end + 1 - len(last_cluster)
    return cut if cut > start else end
