"""Tell what is a word of a language, by wordfreq's lists and by Hunspell's dictionaries."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import langcodes
import wordfreq
from spylls.hunspell import Dictionary as Hunspell  # type: ignore[import-untyped]
from wordfreq.preprocess import preprocess_text

from langgap.core.errors import InputError
from langgap.core.text.languages import base_language
from langgap.core.text.spelling import new_stemmer
from langgap.core.vocab.spelling import ABJADS, capital, kind_of, plain, word_pattern

Frequencies = Mapping[str, int]  # In hundredths of a Zipf, so that no rounding can differ.

_LIST_NAMES = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}
_FAMILIES = (
    "es pt ca it fr",
    "ro it fr",
    "en fr de es",
    "de nl",
    "da nb sv",
    "is da",
    "fi sv",
    "cs sk pl",
    "sh sl",
    "lt lv",
    "hu de",
    "tr de",
    "id ms",
    "fil es",
    "ru uk bg",
    "bg mk ru",
    "ar fa ur",
)
# Names and brands are spelled alike in all of these, and ordinary words seldom are.
_WITNESSES = ("en", "de", "fr", "es", "it", "pl", "fi")

_FOLDERS = (
    *("/usr/share/hunspell", "/usr/local/share/hunspell", "/usr/share/myspell"),
    *("/Library/Spelling", "~/Library/Spelling"),
)

# Every list reaches down to Zipf 3, so all languages get the same bands.
FLOOR = 300
_BANDS = {450: "Zipf 4.5+", 400: "Zipf 4.0-4.5", 350: "Zipf 3.5-4.0", FLOOR: "Zipf 3.0-3.5"}

_NAME_MARGIN = 90  # A name is at most this much rarer abroad.
_SLIP_MARGIN = 100  # A misspelling is at least this much rarer than its word.
_RARE_LETTER = 2_000  # A letter in fewer than one word in so many is foreign.
_DRAWN_OUT = re.compile(r"(.)\1\1|(..)\2\2")

_N_SUFFIXES = 150
_N_PREFIXES = 30
_LONGEST_AFFIX = 6
_LEAST_USES = 5
_ROOT_FLOOR = 230
# Nearly any three letters are somebody's initials, so so short a root must be common.
_SHORT_ROOT_FLOOR = 380


def list_name(language: str) -> str | None:
    """Return the name of a language's list, if there is one."""
    # wordfreq's own matching would answer Swahili with the English list.
    name = _LIST_NAMES.get(language, language)
    return name if name in wordfreq.available_languages() else None


def read_frequencies(name: str, floor: int = 0) -> dict[str, int]:
    """Return a list's words down to a frequency, commonest first. They are case-folded."""
    # wordfreq's usual readers keep every list in memory for good.
    buckets = wordfreq.read_cBpack(wordfreq.available_languages()[name])
    return {word: 900 - at for at, words in enumerate(buckets[: 901 - floor]) for word in words}


def fold(word: str, language: str) -> str:
    """Return a word as the lists spell it."""
    return preprocess_text(word, langcodes.get(language))


def neighbours(name: str | None, script: str) -> list[str]:
    """Return the lists whose words a reader of this language may take for its own."""
    names = {each for family in map(str.split, _FAMILIES) if name in family for each in family}
    if script == "Latin":
        names.add("en")
    elif script == "Cyrillic":
        names.add("ru")
    return sorted(names - {name})


class Dictionary:
    """A `.dic` file and the `.aff` file beside it."""

    def __init__(self, path: Path, language: str) -> None:
        self.path = path
        self._language = base_language(language)
        try:
            self._hunspell = Hunspell.from_files(str(path.with_suffix("")))
        except Exception as error:  # The reader has no error class of its own.
            raise InputError(
                f"The Hunspell dictionary {path} cannot be read: {error}. "
                "Set DICPATH to a folder with another one, or add --no-hunspell."
            ) from error

    def accepts(self, word: str) -> bool:
        """Return whether a word is right as written. A name in lower case is not."""
        return bool(self._hunspell.lookup(word))

    def knows(self, word: str) -> bool:
        """Return whether a lower-case string is a word or a name."""
        return self.accepts(word) or self.accepts(capital(word, self._language))


def find_dictionary(language: str) -> Dictionary | None:
    """Return the dictionary of a language, for its own or its main region if possible."""
    listed = os.environ.get("DICPATH")
    folders = filter(None, listed.split(os.pathsep)) if listed else _FOLDERS
    base = base_language(language)
    paths = [
        path
        for folder in folders
        for pattern in (f"{base}.dic", f"{base}[_-]*.dic")
        for path in sorted(Path(folder).expanduser().glob(pattern))
        if path.with_suffix(".aff").is_file()
    ]
    region = langcodes.get(language).maximize().territory
    paths.sort(key=lambda path: path.stem.replace("-", "_") != f"{base}_{region}")
    return Dictionary(paths[0], language) if paths else None


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # In lower case.
    band: str | None
    zipf: float | None


class WordFilter:
    """The words of one of wordfreq's lists."""

    def __init__(
        self, name: str, script: str, frequencies: Frequencies, dictionary: Dictionary | None
    ) -> None:
        self._name = name
        self._script = script
        self._frequencies = frequencies
        self._dictionary = dictionary
        self._neighbours = neighbours(name, script)
        self._witnesses = [each for each in _WITNESSES if each != name and script == "Latin"]
        self._abroad = {
            each: read_frequencies(each, FLOOR - _NAME_MARGIN)
            for each in {*self._neighbours, *self._witnesses}
        }
        pattern = word_pattern(script)
        words = [word for word, f in frequencies.items() if f >= FLOOR and pattern.fullmatch(word)]
        letters = Counter(letter for word in words for letter in set(word))
        self._alphabet = {letter for letter, n in letters.items() if n * _RARE_LETTER >= len(words)}
        self._candidates = [word for word in words if self._is_native(word)]
        self._commonest: dict[str, str] = {}
        for word in words:
            self._commonest.setdefault(plain(word), word)

    def candidates(self) -> list[Word]:
        """Return what passes the quick filters. `checked` applies the slow ones."""
        return [
            Word(re.sub("σ$", "ς", word), _band(f), f / 100)
            for word in self._candidates
            for f in [self._frequencies[word]]
        ]

    def checked(self, word: Word) -> Word | None:
        """Return a candidate as it is spelled, or None if it may be no word."""
        spellings = self._spellings(word.text)
        if self._dictionary is None:
            return None if len(spellings) > 1 or self._is_slip(word.text.casefold()) else word
        for text in spellings:
            if self._is_accepted(text, self._dictionary):
                return Word(text, word.band, word.zipf)
        return None

    def _is_native(self, word: str) -> bool:
        if not self._alphabet.issuperset(word) or _DRAWN_OUT.search(word):
            return False
        if self._script not in ABJADS and all(kind_of(letter) == "consonant" for letter in word):
            return False
        own = self._frequencies[word]
        if any(self._abroad[each].get(word, 0) > own + 30 for each in self._neighbours):
            return False
        n_alike = sum(
            self._abroad[each].get(word, 0) >= own - _NAME_MARGIN for each in self._witnesses
        )
        return n_alike < 2

    def _is_slip(self, word: str) -> bool:
        """Return whether a far commoner word is one keystroke, or some accents, away."""
        own = self._frequencies[word]
        if self._commonest[plain(word)] != word:
            return True
        return own < 400 and any(
            self._frequencies.get(each, 0) >= own + _SLIP_MARGIN
            for each in _edits(word, sorted(self._alphabet))
        )

    def _spellings(self, word: str) -> list[str]:
        """Return what a case-folded word may stand for: German ss may be ß."""
        if self._name != "de":
            return [word]
        first, *rest = word.split("ss")
        joints = product(("ss", "ß"), repeat=len(rest))
        return [first + "".join(map(str.__add__, each, rest)) for each in joints]

    def _is_accepted(self, word: str, dictionary: Dictionary) -> bool:
        if dictionary.accepts(word):
            return True
        # German nouns and names both have capitals, but a first name cannot end a compound.
        return self._name == "de" and all(
            map(dictionary.accepts, (capital(word, "de"), "Haupt" + word))
        )


def _band(frequency: int) -> str:
    return next(band for floor, band in _BANDS.items() if frequency >= floor)


def _edits(word: str, alphabet: Sequence[str]) -> Iterator[str]:
    """Yield the strings one keystroke away, short of the last letter, where inflections differ."""
    for at in range(len(word) - 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1] + tail[0] + tail[2:]
        for letter in alphabet:
            yield head + letter + tail
            yield head + letter + tail[1:]
        if len(tail) <= 3:
            yield f"{head}{tail[0]}'{tail[1:]}"


class Known:
    """Everything that a non-word must not be."""

    def __init__(
        self,
        language: str,
        frequencies: Frequencies,
        given: Sequence[str],
        neighbours: Sequence[str],
        dictionary: Dictionary | None,
    ) -> None:
        self._language = language
        self._dictionary = dictionary
        own = [fold(word, language) for word in given]
        self._listed = set(map(plain, [*frequencies, *own]))
        self._foreign = {word for name in neighbours for word in read_frequencies(name)}
        roots = own + [
            word
            for word, frequency in frequencies.items()
            if frequency >= (_ROOT_FLOOR if len(word) > 3 else _SHORT_ROOT_FLOOR)
        ]
        self._roots = {root for root in map(plain, roots) if len(root) >= 3}
        self._suffixes = _endings(self._roots, _N_SUFFIXES)
        backwards = _endings({root[::-1] for root in self._roots}, _N_PREFIXES)
        self._prefixes = {prefix[::-1] for prefix in backwards}
        self._stemmer = new_stemmer(language)
        self._stems = set(self._stemmer.stemWords(roots)) if self._stemmer else set()

    def __contains__(self, text: str) -> bool:
        word = fold(text, self._language)
        bare = plain(word)
        return (
            bare in self._listed
            or not self._foreign.isdisjoint((word, bare))
            or self._is_inflected(word)
            or self._is_built(bare)
            or (self._dictionary is not None and self._dictionary.knows(text))
        )

    def _is_inflected(self, word: str) -> bool:
        return self._stemmer is not None and self._stemmer.stemWord(word) in self._stems

    def _is_built(self, word: str) -> bool:
        """Return whether a word is a root with affixes, or a compound."""
        for at in range(1, len(word)):
            head, tail = word[:at], word[at:]
            if head in self._roots and tail in self._suffixes:
                return True
            if (head in self._prefixes or self._is_root(head)) and self._is_root(tail):
                return True
        return False

    def _is_root(self, part: str) -> bool:
        """Return whether a part is a root, alone or with a suffix (or a compound's joint)."""
        return part in self._roots or any(
            part[:at] in self._roots and part[at:] in self._suffixes for at in range(4, len(part))
        )


def _endings(words: set[str], limit: int) -> set[str]:
    """Return the endings that most often turn one of the words into another."""
    counts = Counter(
        word[at:]
        for word in words
        for at in range(max(4, len(word) - _LONGEST_AFFIX), len(word))
        if word[:at] in words
    )
    ranked = sorted(counts, key=lambda ending: (-counts[ending], ending))[:limit]
    return {ending for ending in ranked if counts[ending] >= _LEAST_USES}
