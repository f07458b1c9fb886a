"""The seven models' replies in the workbooks of Martínez et al., with the authors' grades."""

from dataclasses import dataclass
from functools import cache

import openpyxl

from langgap.core.vocab.items import Item
from langgap.core.vocab.loading import load_tests

MODELS = ("GPT-3.5", "GPT-4", "Llama 7B", "Llama 13B", "Llama 70B", "Mistral", "Bard")
_WRONG = ("FFFF0000", "FFC00000", "FFFFFF00")  # The authors shaded errors red or yellow.


@dataclass(frozen=True)
class Recorded:
    model: str
    item: Item
    reply: str
    is_marked_wrong: bool
    cell: str


@cache
def recorded_replies(name, raw_dir):
    """Return every model's reply to every item of a published test."""
    (test,) = load_tests(name, raw_dir=raw_dir)
    rows = openpyxl.load_workbook(test.files[0].path, data_only=True).active.iter_rows()
    header = next(row for row in rows if any(cell.value == "Bard" for cell in row))
    last = next(at for at, cell in enumerate(header) if cell.value == "Bard") + 1
    first = last - len(MODELS)
    replies = []
    for item in test.items:
        row = next(row for row in rows if _asks(str(row[first - 2].value), item))
        for model, cell in zip(MODELS, row[first:last], strict=True):
            # Bard was asked by hand, and in one workbook its answers are entered as 1 and 0.
            reply = {1: "Yes", 0: "No", None: ""}.get(cell.value, cell.value)
            is_wrong = cell.fill.fgColor.value in _WRONG
            replies.append(Recorded(model, item, reply, is_wrong, cell.coordinate))
    return replies


def _asks(question, item):
    if not item.options:
        return question.strip() == item.text
    shown = [line[2:].strip() for line in question.splitlines()[1 : len(item.options) + 1]]
    return f'"{item.text}"' in question and shown == list(item.options)
