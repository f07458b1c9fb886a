"""A user's table of questions with choices."""

import csv
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.errors import InputError
from tests.datasets.test_datasets import load
from tests.project import question

CITIES = ["Oslo", "北京", "Haifa, חיפה"]


def save(path, *rows):
    """Each row is its choices and its answer."""
    header = ["context", "question", "choices", "answer"]
    cells = [["c", f"q{number}", *row] for number, row in enumerate(rows)]
    if path.suffix == ".jsonl":
        path.write_text("\n".join(json.dumps(dict(zip(header, c, strict=True))) for c in cells))
        return path
    cells = [[json.dumps(each) if isinstance(each, list) else each for each in c] for c in cells]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for each in (header, *cells):
            book.active.append(each)
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *cells])
    return path


def read(path, **options):
    [items] = load(path, **options).items.values()
    return [(list(item.choices), item.right_choice, *item.answers) for item in items]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_the_right_choice_is_found_by_its_text(tmp_path, suffix):
    rows = [(CITIES, "北京"), (str(CITIES), " oslo"), ([2, 1, 0], 0), (["US", "us"], "us")]
    assert read(save(tmp_path / f"qa.{suffix}", *rows)) == [
        (CITIES, 1, "北京"),
        (CITIES, 0, "Oslo"),
        (["2", "1", "0"], 2, "0"),
        (["US", "us"], 1, "us"),
    ]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_choices_are_read_as_they_are_typed_into_a_cell(tmp_path, suffix):
    cells = [between.join(CITIES) for between in ("\n", "\r\n\r\n", " | ", "; ")]
    cells += [f"[“{'”, “'.join(CITIES)}”]", f"{';'.join(CITIES)};"]
    rows = [*((cell, "北京") for cell in cells), ("[0; 1]\n(a | b)", "[0; 1]")]
    assert read(save(tmp_path / f"qa.{suffix}", *rows)) == [
        *[(CITIES, 1, "北京")] * len(cells),
        (["[0; 1]", "(a | b)"], 0, "[0; 1]"),
    ]


@pytest.mark.parametrize("between", [" |\n", "\r\n| ", " | \n | ", ";\n"])
def test_a_cell_may_wrap_beside_its_mark(tmp_path, between):
    mark = between.strip()[0]
    path = save(tmp_path / "qa.csv", (f"Oslo {mark} Rome{between}Bern {mark} Paris", "B"))
    assert read(path) == [(["Oslo", "Rome", "Bern", "Paris"], 1, "Rome")]


@pytest.mark.parametrize("cell", ["Oslo | Rome\nBern | Paris", "Oslo |\nRome\nBern"])
def test_a_cell_with_both_lines_and_bars_is_not_guessed_at(tmp_path, cell):
    with pytest.raises(InputError, match="column 'choices': lines and marks both"):
        read(save(tmp_path / "qa.csv", (cell, "B")))


def test_letters_for_answers_without_choices_get_a_warning(direct, caplog):
    caplog.set_level("INFO", "langgap")
    direct.ask([question(n, answer=key, A="x", B="y", C="z") for n, key in enumerate("ABC")])
    assert "no column 'choices'" in caplog.text


def test_a_file_gives_all_its_answers_by_letter_or_none(tmp_path):
    vitamins = ["C", "A", "B"]
    lettered = save(tmp_path / "a.csv", (CITIES, "c"), (CITIES, "A"), (vitamins, "A"))
    assert [row[1:] for row in read(lettered)] == [(2, CITIES[2]), (0, "Oslo"), (0, "C")]
    assert read(save(tmp_path / "b.csv", (vitamins, "A"))) == [(vitamins, 1, "A")]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text("ab ,'\"[桥", min_size=1).map("x{}x".format), min_size=2, unique=True),
    st.data(),
)
def test_any_choices_keep_their_order(tmp_path_factory, choices, data):
    right = data.draw(st.integers(0, len(choices) - 1))
    path = save(tmp_path_factory.getbasetemp() / "choices.csv", (choices, choices[right]))
    assert read(path) == [(choices, right, choices[right])]


@pytest.mark.parametrize(
    ("choices", "answer", "message"),
    [
        (CITIES, "Paris", "'answer': 'Paris' is none of the choices"),
        (CITIES, 1, "'answer': .* text, not its number"),
        (CITIES, "B", "'answer': 'B' is none of the choices"),
        (CITIES, CITIES[:2], "'answer': .* Give exactly one"),
        ("Oslo, Bergen", "Oslo", "'choices': there are fewer than two"),
        ('["Oslo; east", "Bergen"', "Bergen", "'choices': this is not a JSON list"),
        ("Oslo||Bergen", "Oslo", "'choices': one of them is empty"),
        ('{"A": "Oslo", "B": "Bergen"}', "Oslo", "'choices': .* list"),
        (["Oslo"], "Oslo", "'choices': there are fewer than two"),
        (["", "Oslo", "Bergen"], "Oslo", "'choices': one of them is empty"),
        (["Oslo", "Bergen", "Oslo"], "Oslo", "'choices': .* appears twice"),
        ("", "Oslo", "'choices': the cell is empty, but other rows have choices"),
    ],
)
def test_bad_choices_are_refused_by_place(tmp_path, choices, answer, message):
    path = save(tmp_path / "qa.csv", (CITIES, "Oslo"), (choices, answer))
    with pytest.raises(InputError, match=f"qa.csv, row 3, column {message}"):
        load(path)
    assert read(path, skip=print) == [(CITIES, 0, "Oslo")]


def test_a_letter_past_the_last_choice_is_refused(tmp_path):
    with pytest.raises(InputError, match="'D' is not the letter of one of the 3 choices"):
        load(save(tmp_path / "qa.csv", (CITIES, "D")))


def test_an_empty_column_of_choices_leaves_open_questions(tmp_path):
    assert read(save(tmp_path / "qa.jsonl", ([], "Oslo"), (None, "Rome"))) == [
        ([], None, "Oslo"),
        ([], None, "Rome"),
    ]
