"""Generate a seeded yes/no test from one of wordfreq's lists or a user's.

It has two words to each non-word, as LexTALE has.
"""

import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from random import Random

import langcodes
import wordfreq
from more_itertools import interleave_longest, map_reduce

from langgap.core.datasets.items import SourceFile
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256, short_hash
from langgap.core.files.rows import Row, column_name
from langgap.core.files.tables import read_table
from langgap.core.files.text import read_text
from langgap.core.text.languages import base_language, language_code, language_name
from langgap.core.vocab.items import Item, Test
from langgap.core.vocab.lexicon import (
    Frequencies,
    Known,
    Word,
    WordFilter,
    find_dictionary,
    fold,
    list_name,
    neighbours,
    read_frequencies,
)
from langgap.core.vocab.spelling import (
    CAPITALISED,
    Speller,
    capital,
    lower,
    script_of,
    word_pattern,
)

_GROUP = 3  # Two words and a non-word.
_N_PROBES = 300
_CHARACTERS = "its characters carry meaning, so a new string of them reads as a new compound"
_UNSUITED = {
    "zh": _CHARACTERS,
    "ja": _CHARACTERS,
    "ko": "it is written in syllable blocks, most strings of which read as compounds",
    "vi": "it is written in separate syllables, so the list holds syllables and not words",
}
_UNCHECKED_WORDS = (
    ". No Hunspell dictionary checked them, so some are names or misspellings, "
    "and accuracy on words may read low."
)
_UNCHECKED_NONWORDS = " No Hunspell dictionary checked them, so some may be rare words."
_QUARTERS = ("Quarter 1 (rarest)", "Quarter 2", "Quarter 3", "Quarter 4 (commonest)")
_NUMBER = re.compile(r"\d+(\.\d+)?(e[-+]?\d+)?", re.IGNORECASE)


class _Material:
    """The words and filters that a test is drawn from. Making it refuses a language with none."""

    def __init__(self, language: str, word_list: Path | None, hunspell: bool) -> None:
        base = base_language(language)
        name = list_name(base)
        _check_language(language, has_words=bool(name or word_list))
        frequencies = read_frequencies(name) if name else {}
        given = read_word_list(word_list) if word_list else {}
        sample = list(given) or list(islice(frequencies, _N_PROBES))
        script = script_of(sample, str(word_list or language_name(language)))
        tag = langcodes.get(language)
        if tag.script and tag.script_name() != script:
            raise InputError(
                f"The words for {language_name(language)} are in the {script} script. "
                f"Ask for '{base}', or give a word list in the {tag.script_name()} script."
            )

        dictionary = find_dictionary(language) if hunspell else None
        # Serbian has dictionaries in two scripts, and the wrong one would check nothing.
        probes = list(islice(filter(word_pattern(script).fullmatch, sample), _N_PROBES))
        if dictionary and 10 * sum(map(dictionary.knows, probes)) < len(probes):
            dictionary = None
        self.paths = [dictionary.path, dictionary.path.with_suffix(".aff")] if dictionary else []
        checker = f"Hunspell's {dictionary.path.stem}" if dictionary else None

        # It is too slow to run on all the candidates.
        self.checked: Callable[[Word], Word | None] = lambda word: word
        if word_list:
            self.paths.insert(0, word_list)
            self.candidates = _given_words(given, base, script, frequencies)
            origin = (
                f"unchecked from {word_list.name}. {len(given) - len(self.candidates):,} of its "
                f"{len(given):,} entries were left out: names and anything but 4 to 12 letters."
            )
        else:
            assert name
            words = WordFilter(name, script, frequencies, dictionary)
            self.candidates, self.checked = words.candidates(), words.checked
            origin = f"from the '{name}' list of wordfreq {version('wordfreq')}"
            origin += f", and {checker} accepts each one." if checker else _UNCHECKED_WORDS

        nearby = neighbours(name, script)
        self.known = Known(base, frequencies, list(given), nearby, dictionary)
        filters = (
            word_list.name if word_list else None,
            name and f"the {len(frequencies):,} entries of wordfreq's '{name}' list",
            f"the lists for {', '.join(nearby)}" if nearby else None,
            checker,
        )
        absent = f"Non-words are absent from {'; '.join(filter(None, filters))}."
        self.notes = [f"Words come {origin}", absent if checker else absent + _UNCHECKED_NONWORDS]
        if name == "sh" and not word_list:
            self.notes.append("Bosnian, Croatian and Serbian share one list, in the Latin script.")
        if base == CAPITALISED:
            self.notes.append(
                "Every item has a capital, so that nouns are spelled right and give no clue."
            )


def generate_test(
    language: str, *, size: int, seed: int, word_list: Path | None = None, hunspell: bool = True
) -> Test:
    """Return a test of `size` items. With the same seed, a larger one contains a smaller one."""
    language = language_code(language)
    if size < _GROUP:
        raise InputError(f"A test of {size} items has no non-word. Ask for {_GROUP} or more.")
    material = _Material(language, word_list, hunspell)
    n_words = len(material.candidates)
    most = n_words // 2 * _GROUP
    if size <= most:
        items = list(islice(_items(material, base_language(language), seed), size))
        most = len(items)
    if size > most:
        raise InputError(
            f"{word_list or f'The list for {language_name(language)}'} has {n_words:,} usable "
            f"words (4 to 12 letters, no names), which give at most {most:,} of the {size:,} "
            "items. Ask for fewer, or give a longer word list."
        )
    counts = Counter(item.band for item in items)
    notes = material.notes
    if max(counts.values()) - min(counts.values()) > _GROUP:
        notes = [*notes, "Some bands ran out of words, so the bands differ in size."]
    return Test(
        name=f"generated-{language}",
        language=language,
        kind="yes_no",
        items=tuple(sorted(items, key=lambda item: short_hash(str(seed), "place", item.id))),
        files=tuple(SourceFile(path, file_sha256(path)) for path in material.paths),
        notes=tuple(notes),
    )


def _items(material: _Material, language: str, seed: int) -> Iterator[Item]:
    """Yield groups from each band in turn, in an order that does not depend on the size."""
    speller = Speller([word.text for word in material.candidates])
    shuffled = sorted(material.candidates, key=lambda word: short_hash(str(seed), word.text))
    bands = map_reduce(shuffled, lambda word: word.band)
    used: set[str] = set()

    def item(text: str, band: str | None, zipf: float | None, *, is_word: bool) -> Item:
        shown = capital(text, language) if language == CAPITALISED else text
        return Item(id=shown, text=shown, is_word=is_word, band=band, zipf=zipf)

    def groups(candidates: list[Word]) -> Iterator[list[Item]]:
        words = filter(None, map(material.checked, candidates))
        for pair in zip(words, words, strict=False):
            lookalikes = (
                text
                for word in pair
                for text in speller.lookalikes(word.text, Random(f"{seed} {word.text}"))
            )
            # A pair with no non-word is dropped whole, so that length gives no clue.
            for text in lookalikes:
                if text not in used and text not in material.known:
                    used.add(text)
                    real = [item(word.text, word.band, word.zipf, is_word=True) for word in pair]
                    yield [*real, item(text, pair[0].band, None, is_word=False)]
                    break

    in_turn = interleave_longest(*(groups(bands[band]) for band in sorted(bands, key=str)))
    return chain.from_iterable(in_turn)


def _check_language(language: str, has_words: bool) -> None:
    if reason := _UNSUITED.get(base_language(language)):
        raise InputError(
            f"No test can be generated for {language_name(language)}: {reason}. "
            "Give a ready-made test with --tests."
        )
    if not has_words:
        names = ", ".join(
            name for name in sorted(wordfreq.available_languages()) if name not in _UNSUITED
        )
        raise InputError(
            f"There is no word list for {language_name(language)}. "
            f"Give one of your own, or choose from: {names}."
        )


def _given_words(
    given: dict[str, str | None], language: str, script: str, frequencies: Frequencies
) -> list[Word]:
    pattern = word_pattern(script)
    # Capitals mark names, unless German nouns or the list's own style explain them.
    n_lower = sum(entry == lower(entry, language) for entry in given)
    marks_names = language != CAPITALISED and 10 * n_lower > len(given)
    words: dict[str, Word] = {}
    for entry in sorted(given):
        text = lower(entry, language)
        if pattern.fullmatch(text) and not (marks_names and text != entry):
            frequency = frequencies.get(fold(text, language))
            words[text] = Word(text, given[entry], frequency and frequency / 100)
    return list(words.values())


def read_word_list(path: Path) -> dict[str, str | None]:
    """Return each word with its frequency band, which is None if no frequencies are given."""
    rows = _lines(path) or read_table(path, required=["word"], optional=["frequency"])
    words = [unicodedata.normalize("NFC", row.filled("word")) for row in rows]
    if not any(row.text("frequency") for row in rows):
        return dict.fromkeys(words)
    _check_points(rows)
    frequencies: dict[str, float] = {}
    for word, row in zip(words, rows, strict=True):
        # A list may give a word once for each part of speech.
        frequencies[word] = max(frequencies.get(word, 0), _frequency(row))
    # The unit is unknown, so only the order is used.
    ranked = sorted(frequencies.values())
    return {
        word: _QUARTERS[4 * bisect_left(ranked, frequency) // len(ranked)]
        for word, frequency in frequencies.items()
    }


def _lines(path: Path) -> list[Row]:
    """Return the rows of a file with one word a line and no header, or none for a table."""
    if path.suffix.lower() not in ("", ".txt", ".csv", ".tsv", ".lst"):
        return []
    lines = [line.strip().strip('"') for line in read_text(path).split("\n")]
    filled = [(number, line) for number, line in enumerate(lines, 1) if line]
    if not filled:
        raise InputError(f"{path} is empty. Give one word a line.")
    n_split = sum(bool(re.search(r"[,;\t|]", line)) for _, line in filled)
    if 2 * n_split > len(filled) or column_name(filled[0][1]) == "word":
        return []
    return [Row(path, f"line {number}", {"word": line}) for number, line in filled]


def _check_points(rows: list[Row]) -> None:
    """Refuse counts such as 950 and 1.200, whose order depends on what the point means."""
    pointed = [row for row in rows if "." in row.text("frequency")]
    if 0 < len(pointed) < len(rows) and all(
        re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", row.text("frequency")) for row in pointed
    ):
        raise pointed[0].error(
            "frequency",
            f"the point in '{pointed[0].text('frequency')}' may mark thousands or decimals. "
            "Leave out thousands marks, or give every number its decimals.",
        )


def _frequency(row: Row) -> float:
    text = row.filled("frequency")
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        raise row.error(
            "frequency", f"'{text[:30]}' is not a plain number. Write it like 1200 or 3.5."
        )
    return float(text)
