"""Read what was filled in on a form, which a PDF keeps apart, and set it beside its label."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import PDFStream, dict_value, int_value, list_value, resolve1
from pdfminer.psparser import LIT, PSLiteral
from pdfminer.utils import Rect, decode_text

from langgap.core.documents.sheet import Entry, Glyph

_NOT_SHOWN = 1 << 1 | 1 << 5  # Of an annotation's flags.
_PASSWORD, _PUSH_BUTTON = 1 << 13, 1 << 16  # Of a field's.
_MAX_ANCESTORS = 32

_BLANKS = frozenset("_.…＿")
_PLAIN_SIZE = 10  # In points.
# In ems.
_PADDING = 0.25
_WORD_GAP = 0.9


def filled_fields(
    page: PDFPage, drawn_text: Callable[[PDFStream], str]
) -> Iterator[tuple[str, Rect]]:
    """Yield the text and the box of each field, and of each note that was typed onto the page."""
    for annotation in map(dict_value, list_value(page.annots or [])):
        own = {name: resolve1(value) for name, value in annotation.items() if name != "P"}
        box = [resolve1(each) for each in list_value(own.get("Rect", []))]
        is_placed = len(box) == 4 and all(isinstance(each, int | float) for each in box)
        if not is_placed or int_value(own.get("F", 0)) & _NOT_SHOWN:
            continue
        text = ""
        if own.get("Subtype") is LIT("FreeText"):
            text = _text(own.get("Contents"))
        elif own.get("Subtype") is LIT("Widget"):
            text = _value(_with_inherited(own), drawn_text)
        if text := " ".join(text.split()):
            yield text, (box[0], box[1], box[2], box[3])


def _with_inherited(widget: dict[str, Any]) -> dict[str, Any]:
    field = parent = widget
    for _ in range(_MAX_ANCESTORS):
        parent = dict_value(parent.get("Parent", {}))
        field = {name: resolve1(value) for name, value in parent.items()} | field
    return field


def _value(field: dict[str, Any], drawn_text: Callable[[PDFStream], str]) -> str:
    if int_value(field.get("Ff", 0)) & (_PASSWORD | _PUSH_BUTTON):
        return ""
    kind, value = field.get("FT"), field.get("V")
    look = resolve1(dict_value(field.get("AP", {})).get("N"))
    if kind is LIT("Btn"):
        # The buttons of a radio group share one value, and each has a look for its own.
        state = field.get("AS", value)
        name = state.name if isinstance(state, PSLiteral) else "Off"
        return "☑" if name != "Off" and (not isinstance(look, dict) or name in look) else "☐"
    if kind is LIT("Ch"):
        options = map(resolve1, list_value(field.get("Opt", [])))
        shown = {_text(o[0]): _text(o[-1]) for o in options if isinstance(o, list) and o}
        chosen = map(_text, value if isinstance(value, list) else [value])
        return ", ".join(shown.get(each, each) for each in chosen)
    if isinstance(look, PDFStream) and "F" in dict_value(field.get("AA", {})):
        return drawn_text(look) or _text(value)  # A script formats it: 0.25 shows as 25%.
    return _text(value)


def _text(value: object) -> str:
    value = resolve1(value)
    if isinstance(value, PDFStream):
        value = value.get_data()
    if not isinstance(value, bytes):
        return ""
    if value.startswith(b"\xef\xbb\xbf"):  # Since PDF 2.0.
        return value.decode("utf-8-sig", "replace")
    return decode_text(value)


def with_entries(glyphs: list[Glyph], entries: list[Entry]) -> list[Glyph]:
    """Make each entry one glyph, since its text is in reading order already."""
    if not entries:
        return glyphs
    glyphs = _without_blanks(glyphs, entries)
    labels = [at for at, glyph in enumerate(glyphs) if not glyph.turn and glyph.text.strip()]
    after: dict[int, list[Glyph]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (round(entry.top), entry.left)):
        at, size, baseline = _place(entry, glyphs, labels)
        padding = min(_PADDING * size, (entry.right - entry.left) / 3)
        left, right = entry.left + padding, entry.right - padding
        after[at].append(Glyph(entry.text, left, right, baseline, size, is_bold=False, turn=0))
    return after[-1] + [each for at, glyph in enumerate(glyphs) for each in (glyph, *after[at])]


def _without_blanks(glyphs: list[Glyph], entries: list[Entry]) -> list[Glyph]:
    """Drop the underscores or dots that an entry is written on."""
    return [
        glyph
        for glyph in glyphs
        if glyph.text not in _BLANKS
        or not any(
            entry.left < glyph.right
            and glyph.left < entry.right
            and entry.top < glyph.baseline < entry.bottom + glyph.size / 3
            for entry in entries
        )
    ]


def _place(entry: Entry, glyphs: list[Glyph], labels: list[int]) -> tuple[int, float, float]:
    """Return which glyph an entry follows, and the entry's size and baseline."""

    def middle(at: int) -> float:
        return glyphs[at].baseline - glyphs[at].size / 3

    def aside(at: int) -> float:
        return max(entry.left - glyphs[at].right, glyphs[at].left - entry.right, 0)

    if level := [at for at in labels if entry.top <= middle(at) <= entry.bottom]:
        at = min(level, key=lambda at: aside(at) + middle(at))
        if aside(at) or entry.bottom - glyphs[at].baseline < glyphs[at].size:
            return at, glyphs[at].size, glyphs[at].baseline
        # A caption in the top corner of the box.
        return _end_of_words(glyphs, at), glyphs[at].size, entry.bottom
    above = [at for at in labels if middle(at) < entry.top]
    if not above:
        return -1, _PLAIN_SIZE, entry.top + _PLAIN_SIZE
    at = min(above, key=lambda at: aside(at) - middle(at))
    return _end_of_words(glyphs, at), glyphs[at].size, entry.top + glyphs[at].size


def _end_of_words(glyphs: list[Glyph], at: int) -> int:
    while at + 1 < len(glyphs):
        one, other = glyphs[at : at + 2]
        gap = max(other.left - one.right, one.left - other.right)
        if max(gap, 2 * abs(other.baseline - one.baseline)) > _WORD_GAP * one.size:
            break
        at += 1
    return at
