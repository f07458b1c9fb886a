import os
import subprocess
import sys
import unicodedata
from collections import Counter
from functools import cache
from itertools import islice, product
from random import Random

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.errors import InputError
from langgap.core.vocab.generate import generate_test, read_word_list
from langgap.core.vocab.lexicon import Known, WordFilter, find_dictionary, read_frequencies
from langgap.core.vocab.options import VocabOptions
from langgap.core.vocab.spelling import Speller, capital, kind_of, lower
from langgap.core.vocab.study import _generate

SYLLABLES = [consonant + vowel for consonant in "bkmtz" for vowel in "aiu"]
MADE_UP = Random(0).sample(["".join(each) for each in product(SYLLABLES, repeat=4)], 400)


@pytest.fixture(autouse=True)
def dictionaries(tmp_path, monkeypatch):
    """Hide the machine's dictionaries, and return a function that installs one."""
    monkeypatch.setenv("DICPATH", str(tmp_path))

    def install(name, entries, affixes=""):
        (tmp_path / f"{name}.aff").write_text(f"SET UTF-8\n{affixes}", "utf-8")
        (tmp_path / f"{name}.dic").write_text("\n".join([str(len(entries)), *entries]), "utf-8")

    return install


@pytest.fixture
def write(tmp_path):
    def write(lines, name="words.txt"):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
        return tmp_path / name

    return write


@cache
def generated(language):
    return generate_test(language, size=120, seed=1, hunspell=False)


def texts(test, *, is_word):
    return [item.text for item in test.items if item.is_word is is_word]


def test_each_band_has_two_words_to_a_nonword_of_a_matching_length():
    test = generated("hi")
    frequencies = read_frequencies("hi")
    assert (test.name, test.language, test.kind) == ("generated-hi", "hi", "yes_no")
    assert len({item.id for item in test.items}) == 120
    for band, low, high in [
        ("Zipf 3.0-3.5", 3, 3.5),
        ("Zipf 3.5-4.0", 3.5, 4),
        ("Zipf 4.0-4.5", 4, 4.5),
        ("Zipf 4.5+", 4.5, 9),
    ]:
        words = [item for item in test.items if item.band == band and item.is_word]
        others = [item.text for item in test.items if item.band == band and not item.is_word]
        assert (len(words), len(others)) == (20, 10)
        assert all(low <= word.zipf == frequencies[word.text] / 100 < high for word in words)
        assert Counter(map(len, others)) <= Counter(len(word.text) for word in words)
        assert frequencies.keys().isdisjoint(others)
    assert all("No Hunspell dictionary" in note for note in test.notes)


@pytest.mark.slow
def test_a_larger_test_contains_a_smaller_one_made_in_another_process():
    code = (
        "from langgap.core.vocab.generate import generate_test;"
        "print(*(i.text for i in generate_test('hi', size=50, seed=1).items))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7", "PYTHONUTF8": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment)
    smaller = set(output.decode().split())
    assert len(smaller) == 50
    assert smaller < {item.text for item in generated("hi").items}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "fault"),
    [
        ("he", r"[ךםןףץ].|[כמנצ]$|[^א-ת]"),
        ("el", r"ς.|σ$|\u0301.*\u0301|^(?!.*\u0301).*[αεηιουω][^αεηιουω]+[αεηιουω]"),
        ("hi", r"^\p{M}|[\u093e-\u094d]{2}|[\u0904-\u0914][\u093e-\u094d]"),
    ],
)
def test_nonwords_are_valid_in_their_script(language, fault):
    nonwords = texts(generated(language), is_word=False)
    assert len(nonwords) == 40
    assert not [
        each for each in nonwords if regex.search(fault, unicodedata.normalize("NFD", each))
    ]


def test_greek_words_get_their_final_sigma_back():
    endings = {word[-1] for word in texts(generated("el"), is_word=True)}
    assert endings & {"ς", "σ"} == {"ς"}


@pytest.mark.slow
def test_a_dictionary_removes_the_words_it_lacks_and_the_nonwords_it_has(dictionaries):
    words, nonwords = (texts(generated("hi"), is_word=each) for each in (True, False))
    common = set(islice(read_frequencies("hi"), 12_000)) - set(words[:20])
    dictionaries("hi_IN", [*sorted(common), *nonwords])
    test = generate_test("hi", size=120, seed=1)
    assert set(texts(test, is_word=True)) <= common
    assert set(texts(test, is_word=False)).isdisjoint(nonwords)
    assert all("hi_IN" in note for note in test.notes)
    assert [file.path.name for file in test.files] == ["hi_IN.dic", "hi_IN.aff"]


def test_a_dictionary_that_knows_too_little_is_not_claimed(dictionaries, write):
    dictionaries("sw_TZ", ["реч"])
    test = generate_test("sw", size=6, seed=1, word_list=write(MADE_UP))
    assert "No Hunspell dictionary" in test.notes[1]


def test_the_dictionary_of_the_region_is_preferred(dictionaries):
    for name in ("pt_AO", "pt_BR", "pt_PT"):
        dictionaries(name, ["casa"])
    found = [find_dictionary(code).path.stem for code in ("pt", "pt-PT", "pt-MZ")]
    assert found == ["pt_BR", "pt_PT", "pt_AO"]
    assert find_dictionary("pl") is None


def kept(words):
    return {word.text for word in map(words.checked, words.candidates()) if word}


def test_names_foreign_words_slips_and_debris_are_not_words():
    good = {"because": 600, "harvest": 420, "harvests": 310, "naive": 380}
    bad = {"michael": 500, "aunque": 300, "becuase": 310, "naïve": 320, "hasnt": 320}
    debris = {"hasn't": 470, "sooo": 370, "hahaha": 400, "mp3s": 310, "dvdr": 300, "lol": 500}
    assert kept(WordFilter("en", "Latin", good | bad | debris, None)) == set(good)


@pytest.mark.slow
def test_german_needs_a_dictionary_to_restore_sharp_s_and_drop_first_names(dictionaries):
    frequencies = {"strasse": 520, "wasser": 530, "dunkel": 480, "ulrike": 400}
    entries = ["Straße", "Hauptstraße", "Wasser", "Hauptwasser", "dunkel", "Ulrike"]
    dictionaries("de_DE", entries)
    with_one = WordFilter("de", "Latin", frequencies, find_dictionary("de"))
    assert kept(with_one) == {"straße", "wasser", "dunkel"}
    assert kept(WordFilter("de", "Latin", frequencies, None)) == {"dunkel", "ulrike"}


def test_turkish_keeps_its_two_letters_i_apart():
    assert [lower(word, "tr") for word in ("IŞIK", "İNCİ")] == ["ışık", "inci"]
    assert [capital(word, "tr") for word in ("ışık", "inci")] == ["Işık", "İnci"]


def test_what_is_built_from_words_is_no_nonword(dictionaries):
    roots = ["garden", "stone", "river", "cloud", "table", "lantern"]
    derived = [form for root in roots[:5] for form in (f"{root}dom", f"un{root}")]
    dictionaries("en_US", ["Zorblat", "frindle/S"], "SFX S Y 1\nSFX S 0 s .\n")
    known = Known("en", dict.fromkeys(roots + derived, 400), [], ["el"], find_dictionary("en"))
    built = ["gárden", "lanterning", "lanterndom", "unlantern", "riverstone", "θάλασσα"]
    assert [text for text in [*built, "zorblat", "frindles"] if text not in known] == []
    assert "lanfirn" not in known


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(MADE_UP), st.integers())
def test_a_lookalike_has_its_words_shape_and_two_other_letters(word, seed):
    lookalikes = Speller(MADE_UP).lookalikes(word, Random(seed))
    assert lookalikes
    for text in lookalikes:
        assert list(map(kind_of, text)) == list(map(kind_of, word))
        assert sum(a != b for a, b in zip(text, word, strict=True)) >= 2


def test_a_word_list_serves_a_language_that_wordfreq_lacks(write):
    path = write([*MADE_UP, "Nairobi", "na", "two words"])
    first, second = (generate_test("Swahili", size=30, seed=n, word_list=path) for n in (1, 2))
    assert set(texts(first, is_word=True)) < set(MADE_UP)
    assert set(texts(first, is_word=False)).isdisjoint(MADE_UP)
    assert {(item.band, item.zipf) for item in first.items} == {(None, None)}
    assert "3 of its 403 entries were left out" in first.notes[0]
    assert set(first.items) != set(second.items)


def test_frequencies_give_quarters_whatever_their_unit(write):
    path = write(["Word;Frequency", "a;10", "b;9", "c;2e3", "d;0.5", "b;1"], "words.csv")
    quarters = {word: band[8] for word, band in read_word_list(path).items()}
    assert quarters == {"d": "1", "b": "2", "a": "3", "c": "4"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "is empty"),
        (["word,frequency", "kiti,often"], "row 2, column 'frequency'.*not a plain number"),
        (["word,frequency", "kiti,950", "meza,1.200"], "row 3.*thousands or decimals"),
        (["term,count", "kiti,3"], "no column 'word'"),
        (["ภาษาไทย", "หนังสือ"], "not mainly in a script"),
        (MADE_UP[:10], "10 usable words.*at most 15 of the 30"),
        (["kiti" + syllable for syllable in SYLLABLES] + MADE_UP[:5], r"at most \d+ of the 30"),
    ],
)
def test_a_bad_word_list_is_named(write, lines, message):
    with pytest.raises(InputError, match=f"words.txt.*{message}"):
        generate_test("sw", size=30, seed=1, word_list=write(lines))


@pytest.mark.parametrize(
    ("language", "size", "message"),
    [
        ("zh-Hant", 30, "characters carry meaning"),
        ("ko", 30, "syllable blocks"),
        ("sw", 30, "no word list for Swahili"),
        ("hi-Latn", 30, "in the Devanagari script"),
        ("elvish!", 30, "not a language"),
        ("en", 2, "has no non-word"),
    ],
)
def test_what_cannot_be_generated_is_refused_with_the_reason(language, size, message):
    with pytest.raises(InputError, match=message):
        generate_test(language, size=size, seed=1)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "wordfreq", None)
    for name in ("generate", "lexicon"):
        monkeypatch.delitem(sys.modules, f"langgap.core.vocab.{name}")
    with pytest.raises(InputError, match="'vocab' extra"):
        _generate(VocabOptions(generate="en"))
