"""The column `history` in a user's table of questions."""

import csv
import json

import openpyxl
import pytest

from langgap.core.errors import InputError
from langgap.core.text.messages import Message
from tests.datasets.test_datasets import load

TURNS = [{"role": "user", "content": "מה המחיר?"}, {"role": "assistant", "content": "十元\n一天"}]
READ = (Message("user", "מה המחיר?"), Message("assistant", "十元\n一天"))
ROW = {"context": "c", "question": "And a week?", "answer": "50"}


def items(path, *changes):
    rows = [ROW | each for each in changes]
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".json":
        path.write_text(json.dumps(rows))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for each in cells:
            book.active.append(each)
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(cells)
    return [item for own in load(path).items.values() for item in own]


@pytest.mark.parametrize(
    ("suffix", "history"),
    [
        ("json", TURNS),
        ("json", [*TURNS, {"role": "user", "content": "And a week?"}]),
        (
            "json",
            [each | {"content": [{"type": "text", "text": each["content"]}]} for each in TURNS],
        ),
        ("csv", json.dumps(TURNS)),
        ("csv", repr(TURNS)),
        ("csv", "Customer: מה המחיר?\r\n Bot: 十元\r\n一天"),
        ("xlsx", "user: מה המחיר?\nassistant: 十元\n一天"),
    ],
)
def test_turns_are_a_list_or_lines_that_open_with_a_role(tmp_path, suffix, history):
    follow_up, alone = items(tmp_path / f"qa.{suffix}", {"history": history}, {"history": ""})
    assert (follow_up.history, alone.history) == (READ, ())
    assert follow_up.id != alone.id


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("What is the price?", "these are not turns"),
        ("user: Price? assistant: Ten.", "these are not turns"),
        (["Price?", "Ten."], "these are not turns"),
        ([{"role": "tool", "content": "10"}], "these are not turns"),
        ([{"role": "user", "content": None}], "one of its turns is empty"),
        ([{"role": "user", "content": [{"image_url": "a.png"}]}], "the cell holds .* an object"),
    ],
)
def test_anything_else_is_refused_with_its_place(tmp_path, history, message):
    with pytest.raises(InputError, match=f"qa.json, record 1, column 'history': {message}"):
        items(tmp_path / "qa.json", {"history": history})


def test_a_translation_may_not_lack_the_history(tmp_path):
    rows = {"id": "a", "language": "en", "history": TURNS}, {"id": "a", "language": "de"}
    with pytest.raises(InputError, match="record 2, column 'history': record 1 has the same id"):
        items(tmp_path / "qa.json", *rows)
