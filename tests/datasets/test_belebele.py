"""Belebele's languages, pairs and clusters."""

import json

import pytest

from langgap.core.datasets.catalogue import FLORES_CODES
from langgap.core.errors import InputError
from langgap.core.text.languages import find_language, language_code, language_name
from tests.datasets.test_datasets import load


def lines(flores, n_passages=6):
    """Two questions to a passage, in an order of the language's own."""
    rows = [
        {
            "link": f"https://example.org/{passage}",
            "question_number": number,
            "flores_passage": f"{flores} passage {passage}",
            "question": f"{flores} question {passage}.{number}",
            **{f"mc_answer{n}": f"{flores} choice {n}" for n in range(1, 5)},
            "correct_answer_num": str(1 + (passage + number) % 4),
            "dialect": flores,
        }
        for passage in range(n_passages)
        for number in (1, 2)
    ]
    turn = sum(flores.encode()) % len(rows)
    return "".join(json.dumps(row) + "\n" for row in rows[turn:] + rows[:turn])


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "belebele").mkdir()
    for flores in FLORES_CODES.values():
        (tmp_path / "belebele" / f"{flores}.jsonl").write_text(lines(flores))
    return tmp_path


def keys(items):
    return sorted((item.id, item.passage_id, item.right_choice) for item in items)


@pytest.mark.slow
def test_each_language_is_found_by_its_code_its_name_and_its_flores_code():
    assert len(set(FLORES_CODES.values())) == len(set(map(language_name, FLORES_CODES))) == 122
    for tag, flores in FLORES_CODES.items():
        for text in (tag, flores, language_name(tag)):
            assert find_language(language_code(text), [*FLORES_CODES]) == tag, text


@pytest.mark.parametrize(
    ("text", "flores"),
    [
        ("Tagalog", "tgl_Latn"),
        ("Swahili", "swh_Latn"),
        ("Hindi", "hin_Deva"),
        ("Hindi (Latin)", "hin_Latn"),
        ("romanized Arabic", "arb_Latn"),
        ("Egyptian Arabic", "arz_Arab"),
        ("Mesopotamian Arabic", "acm_Arab"),
        ("zh-CN", "zho_Hans"),
        ("zh-TW", "zho_Hant"),
        ("Traditional Chinese", "zho_Hant"),
        ("Chinese (Traditional)", "zho_Hant"),
        ("Chinese (Simplified)", "zho_Hans"),
        ("Norwegian", "nob_Latn"),
    ],
)
def test_variants_stay_apart(raw, text, flores):
    *_, items = load("belebele", languages=[language_code(text)], raw_dir=raw).items.values()
    assert items[0].question.startswith(flores)


def test_every_language_gets_the_same_questions_whatever_its_order(raw):
    dataset = load("belebele", is_every_language=True, sample=5, raw_dir=raw)
    assert len(dataset.items) == len(dataset.default_languages) == 122
    assert all(keys(items) == keys(dataset.items["en"]) for items in dataset.items.values())
    few = load("belebele", sample=5, raw_dir=raw)
    assert (*few.items,) == few.default_languages == ("en", "sw", "am", "fil")
    assert (few.items["am"], few.drawn_for) == (dataset.items["am"], ())


def test_a_file_is_read_by_its_path_too(raw):
    [items] = load(raw / "belebele/swh_Latn.jsonl").items.values()
    item = next(item for item in items if item.id == "https://example.org/1#2")
    assert (item.language, item.context) == ("sw", "swh_Latn passage 1")
    assert (item.right_choice, item.answers) == (3, ("swh_Latn choice 4",))
    assert item.choices == tuple(f"swh_Latn choice {n}" for n in range(1, 5))
    assert len({each.passage_id for each in items}) == 6


def test_a_right_answer_counted_from_zero_is_refused(raw):
    path = raw / "belebele/eng_Latn.jsonl"
    path.write_text(path.read_text().replace('_num": "1"', '_num": "0"'))
    with pytest.raises(InputError, match=r"line \d+, column 'correct_answer_num': '0' is none of"):
        load("belebele", raw_dir=raw)


def test_real_files_pair_on_900_questions_about_488_passages(real_data):
    dataset = load("belebele", languages=["af", "am", "zu"], raw_dir=real_data / "raw")
    english = keys(dataset.items["en"])
    assert [keys(items) for items in dataset.items.values()] == [english] * 4
    assert (len(english), len({passage for _, passage, _ in english})) == (900, 488)
    for items in dataset.items.values():
        assert len({(item.passage_id, item.context) for item in items}) == 488
