"""Tell a hyphen that only breaks a line from one that belongs to the word."""

from collections.abc import Sequence
from itertools import pairwise

import regex

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_COMPOUND = regex.compile(r"\b(?=([\p{L}\p{M}]+)[-‐‑]([\p{L}\p{M}]+))")
_HEAD = regex.compile(r"(?r)([\p{L}\p{M}]*)(?<=\w)[-‐]$")
# As in "short- and long-term".
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw", "sowie", "och", "eller", "og", "tai"}

_OPENERS = {"non", "self", "well", "half", "cross"}


class Hyphens:
    """Judges by the document's own spelling, so it needs no dictionary."""

    def __init__(self, cells: Sequence[Sequence[str]]) -> None:
        self._words: set[str] = set()
        self._compounds: set[tuple[str, str]] = set()
        breaks = []
        for lines in cells:
            for before, line in pairwise(["", *lines]):
                words = _WORD.findall(line.casefold())
                if (head := _HEAD.search(before)) and words:
                    breaks.append((head[1].casefold(), words.pop(0)))
                self._words.update(words[:-1] if line[-1] in "-‐\xad" else words)
                self._compounds.update(_COMPOUND.findall(line.casefold()))
        self._openers = {head for head, _ in self._compounds if len(head) > 3}
        n_joined = sum(head + tail in self._words for head, tail in breaks)
        self._breaks_words = n_joined >= sum(pair in self._compounds for pair in breaks)

    def mend(self, text: str, following: str) -> str | None:
        """Return what the next line must follow without a space, or None if it needs one."""
        if text.endswith("\xad"):
            return text[:-1]
        head, tail = _HEAD.search(text), _WORD.match(following)
        if not head:
            return None
        if not head[1] or not tail:
            return text
        start, end = head[1].casefold(), tail[0].casefold()
        if (start, end) in self._compounds:
            return text
        if start + end in self._words:
            return text[:-1]
        if end in _CONJUNCTIONS:
            return None
        is_compound = (
            not (head[1][-1].islower() and tail[0][0].islower())
            or len(start) == 1
            or start in _OPENERS
            or text[: head.start()].endswith("-")
            or (len(end) > 2 and end in self._words and self._opens_compounds(head[1]))
        )
        return text[:-1] if self._breaks_words and not is_compound else text

    def _opens_compounds(self, word: str) -> bool:
        # German, whose nouns have capitals, writes its compounds as one word.
        return word.casefold() in self._openers or (word.islower() and word in self._words)
