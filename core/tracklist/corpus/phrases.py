"""What a corpus is asked and answers, and the form in which phrases are matched.

That form is lower-case words with one space between them.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import regex

from langgap.core.calls.progress import Job

Unit = Literal["documents", "occurrences"]

# Korean has spaces, but joins particles to its words.
_UNSPACED = (
    r"[[\p{L}\p{M}]&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}"
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]--\p{Inherited}]"
)
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}--\u200b]"
_IN_WORD = r"[\p{L}\p{M}\p{Nd}\p{Nl}₀-₉]"
_PIECE = regex.compile(rf"(?V1s).{{1,40}}[[{_IN_WORD}{_INVISIBLE}]--{_UNSPACED}]*")
_WORD = regex.compile(rf"(?V1)[[{_IN_WORD}{_INVISIBLE}]--{_UNSPACED}]+|\S")
_EMPHASIS = re.compile(r"(?<!\w)\*+|\*+(?!\w)")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_ASCII = bytes(c if c > 127 or chr(c).isalnum() else ord(" ") for c in range(256)).lower()
_CONTEXT_CHARACTERS = 120


@dataclass(frozen=True, slots=True)
class Count:
    value: int | None  # None is unknown, and `detail` says why.
    is_approximate: bool = False
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class Trace:
    document_id: str
    snippet: str


NO_WORDS = Count(None, detail="The phrase has no letter or digit.")


class Corpus(ABC):
    """Answers in the order asked. A call may read the whole corpus, so ask for all at once."""

    name: str
    unit: Unit
    edition = ""  # Follows the content. A remote index is taken not to change.

    def count(self, terms: Sequence[str], job: Job) -> list[Count]:
        """Count each term, in the corpus's unit."""
        return self.count_together([(term,) for term in terms], job)

    @abstractmethod
    def count_together(self, groups: Sequence[Sequence[str]], job: Job) -> list[Count]:
        """Count the documents with a group's one or two phrases, or the places with both near."""

    @abstractmethod
    def trace(self, terms: Sequence[str], limit: int, job: Job) -> list[list[Trace]]:
        """Return up to `limit` documents that hold each term."""


class _Spellings(dict[int, str]):
    """What each character beyond ASCII is matched as, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        # Full-width letters, ligatures and subscripts become plain ones.
        plain = unicodedata.normalize("NFKC", character).replace("İ", "i").casefold()
        if regex.match(_INVISIBLE, character, regex.V1):
            plain = ""
        elif regex.match(_UNSPACED, character, regex.V1):
            plain = "".join(f" {each} " for each in plain)
        elif not regex.match(_IN_WORD, character):
            # A footnote's ² is no part of the word before it, yet m² is not m.
            plain = f" {character} " if character.isnumeric() else " "
        self[code] = plain
        return plain


_SPELLINGS = _Spellings()


def normalise(text: str) -> str:
    """Return a text's words in lower case. In an unspaced script each character is a word."""
    return b" ".join(_spell(text).split()).decode()


def words(text: str) -> list[str]:
    return normalise(text).split()


def normalise_padded(texts: Sequence[str]) -> list[bytes]:
    """Return what `normalise` gives for each text, between spaces, and several times faster."""
    codes = np.frombuffer(b" %b " % b" \n ".join(map(_spell, texts)), np.uint8)
    is_kept = codes != ord(" ")
    is_kept[1:] |= is_kept[:-1].copy()
    is_kept[0] = True
    squeezed: bytes = codes[is_kept].tobytes()
    return squeezed.split(b"\n")


def snippet(text: str, phrase: str) -> str:
    """Return the text, as written, around the first place where it holds a normalised phrase."""
    n_before = len(f" {normalise(text)} ".partition(f" {phrase} ")[0].split())
    n_through = n_before + len(phrase.split())
    start = end = n_words = 0
    for piece in _PIECE.finditer(text):
        if n_words <= n_before:
            start = piece.start()
        n_words += len(_spell(piece[0]).split())
        end = piece.end()
        if n_words >= n_through:
            break
    return one_line(text[max(0, start - _CONTEXT_CHARACTERS) : end + _CONTEXT_CHARACTERS])


def as_written(text: str, phrase: str) -> str:
    """Return a normalised phrase as a text first spells it, less Markdown's emphasis."""
    text, wanted = unicodedata.normalize("NFC", text), phrase.split()
    found = [
        (word, match) for match in _WORD.finditer(text) for word in normalise(match[0]).split()
    ]
    for at in range(len(found)):
        run = found[at : at + len(wanted)]
        if [word for word, _ in run] == wanted:
            return one_line(_EMPHASIS.sub("", text[run[0][1].start() : run[-1][1].end()]))
    return phrase


def one_line(text: str) -> str:
    """Return text that can be stored: JSON may hold half a surrogate pair, and Parquet may not."""
    return " ".join(text.split()).encode(errors="replace").decode()


def _spell(text: str) -> bytes:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        text = _BEYOND_ASCII.sub(lambda run: run[0].translate(_SPELLINGS), text)
        text = unicodedata.normalize("NFC", text)
    return text.encode().translate(_ASCII)
