"""Set what was filled in on a form among the page's own glyphs, beside its label."""

from collections import defaultdict

from langgap.core.documents.drawing import Entry, Glyph

_BLANKS = frozenset("_.…＿")
_PLAIN_SIZE = 10  # In points.
# In ems.
_PADDING = 0.25
_WORD_GAP = 0.9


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
