"""Scripts and letters, and the making of a non-word by respelling part of a word."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from random import Random

import regex

from langgap.core.errors import InputError

# German nouns need capitals, which lists lose. With one, any word is right, as in a heading.
CAPITALISED = "de"
ABJADS = ("Hebrew", "Arabic")
SCRIPTS = (
    *("Latin", "Cyrillic", "Greek", "Armenian", "Georgian", *ABJADS),
    *("Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Tamil", "Telugu", "Kannada", "Malayalam"),
)

_VOWELS = "aeiouyæøœıəаеиоуыэюяієαεηιουωաեէըիոօაეიოუ"
_ACUTE = "\u0301"
_INDIC_KINDS = ("Vowel_Independent", "Vowel_Dependent", "Virama", "Nukta", "Bindu", "Visarga")
_PLAIN_FORMS = dict(zip("ךםןףץςıłøđةى", "כמנפצσilodهي", strict=True))
_DOTLESS_I = ("tr", "az")

_N_TRIES = 150
_LEAST_CHANGES = 2  # With one, it would be a misspelling of its word.
_LARGE_LIST = 5_000
_TOLERANCE = 1  # Doublings in how common its sequences of four letters are, on average.


def script_of(words: Iterable[str], source: str) -> str:
    """Return the script that most of the words are in, or refuse one that does not suit."""
    initials = "".join(word[0] for word in words)
    counts = Counter({name: len(regex.findall(rf"\p{{{name}}}", initials)) for name in SCRIPTS})
    script, count = counts.most_common(1)[0]
    if 2 * count <= len(initials):
        raise InputError(
            f"{source} is not mainly in a script that non-words can be spelled in, letter by "
            f"letter ({', '.join(SCRIPTS)}). Give a ready-made test with --tests."
        )
    return script


def word_pattern(script: str) -> regex.Pattern[str]:
    """Return the pattern of one word in a script, of a length that suits a test."""
    # Shorter strings are nearly all words or abbreviations.
    letters = rf"[\p{{scx={script}}}&&[\p{{L}}\p{{M}}]]{{4,12}}"
    stacked_signs = r".*[\p{InSC=Vowel_Dependent}\p{InSC=Virama}]{2}"
    return regex.compile(rf"(?V1)(?!\p{{M}}|{stacked_signs}){letters}")


@cache
def kind_of(letter: str) -> str:
    """Return a letter's part in a syllable. Letters of one kind can stand for each other."""
    for kind in _INDIC_KINDS:
        if regex.match(rf"\p{{InSC={kind}}}", letter):
            return kind
    parts = unicodedata.normalize("NFD", letter)
    if parts[0] in _VOWELS and letter != "й":
        return "stressed vowel" if _ACUTE in parts else "vowel"
    return "mark" if unicodedata.combining(letter) else "consonant"


def vowels_of(word: str) -> str:
    """Return a word's vowels, in order."""
    return "".join(letter for letter in word if kind_of(letter).endswith("vowel"))


def plain(word: str) -> str:
    """Return a lower-case word without the accents and final forms that typists mix up."""
    return word if word.isascii() else "".join(map(_plain_letter, word))


@cache
def _plain_letter(letter: str) -> str:
    if kind_of(letter) == "Nukta":
        return ""
    if kind_of(letter) in _INDIC_KINDS:
        return letter
    return _PLAIN_FORMS.get(letter) or unicodedata.normalize("NFD", letter.casefold())[0]


def lower(word: str, language: str) -> str:
    """Return a word in lower case. Unlike case folding, this keeps ß and ς."""
    if language in _DOTLESS_I:
        word = word.replace("İ", "i").replace("I", "ı")
    return word.lower()


def capital(word: str, language: str) -> str:
    """Return a word as it would open a sentence."""
    if language in _DOTLESS_I and word.startswith("i"):
        return "İ" + word[1:]
    return word[0].title() + word[1:]


class Speller:
    """The letter statistics of a language's words."""

    def __init__(self, words: Sequence[str]) -> None:
        self._quadruples = Counter(each for word in words for each in _runs(word, 4))
        triples = Counter(each for word in words for each in _runs(word, 3))
        # In a large list, what only a word or two have is a foreign spelling.
        least = 3 if len(words) >= _LARGE_LIST else 1
        self._triples = {triple for triple, n in triples.items() if n >= least}
        self._next: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for triple in sorted(self._triples):
            if triple[2] != "$":
                self._next[triple[:2], kind_of(triple[2])][triple[2]] = triples[triple]
        self._vowels = set(map(vowels_of, words))

    def lookalikes(self, word: str, random: Random) -> list[str]:
        """Return strings with a word's length and shape, the closest in letter statistics first.

        Each letter is replaced by one of its kind, and every three letters in a row occur in real
        words. The word's edges count as letters, which keeps final forms at the end.
        """
        tries = {self._respell(word, random) for _ in range(_N_TRIES)}
        target = self._commonness(word)
        ranked = sorted(
            (abs(self._commonness(text) - target), random.random(), text)
            for text in sorted(filter(None, tries))
            if self._is_sound(text) and sum(map(str.__ne__, text, word)) >= _LEAST_CHANGES
        )
        return [text for gap, _, text in ranked if gap <= _TOLERANCE * len(word)]

    def _respell(self, word: str, random: Random) -> str | None:
        width = max(3, (len(word) + 1) // 2)
        # Starting early changes the root, and leaves a long word its ending.
        start = int(random.random() * min(3, len(word) - width + 1))
        text = "^^" + word[:start]
        for letter in word[start : start + width]:
            options = self._next.get((text[-2:], kind_of(letter)))
            if not options:
                return None
            text += random.choices(list(options), list(options.values()))[0]
        return text[2:] + word[start + width :]

    def _is_sound(self, text: str) -> bool:
        # Vowel harmony and stress reach further than three letters.
        return self._triples.issuperset(_runs(text, 3)) and vowels_of(text) in self._vowels

    def _commonness(self, text: str) -> int:
        # A whole-number logarithm is the same on every platform.
        return sum(self._quadruples[each].bit_length() for each in _runs(text, 4))


def _runs(word: str, length: int) -> Iterator[str]:
    padded = f"^^{word}$"
    return (padded[at : at + length] for at in range(len(padded) - length + 1))
