"""Read the answers that a user's own system gave."""

from pathlib import Path
from typing import Any

from langgap.core.datasets.records import Repeats
from langgap.core.datasets.table import row_language
from langgap.core.files.columns import column_name
from langgap.core.files.json_files import lists_of_records, read_json_object
from langgap.core.files.rows import Row
from langgap.core.files.tables import read_table


def read_answers(path: Path) -> dict[tuple[str, str | None], str]:
    """Return answers by id and language (None if not given). An empty one means "no answer"."""
    content = read_json_object(path)
    if content and _is_predictions(content):
        rows = [
            Row(path, f"entry {number}", {"id": id_, "answer": answer})
            for number, (id_, answer) in enumerate(content.items(), 1)
        ]
    else:
        rows = read_table(path, required=["id", "answer"], optional=["language"])
    answers = {}
    repeats = Repeats("Keep one answer for each id and language.")
    for row in rows:
        key = row.filled("id"), row_language(row)
        repeats.check(row, "id", key)
        answers[key] = row.text("answer")
    return answers


def _is_predictions(content: dict[str, Any]) -> bool:
    """Tell SQuAD's {id: text} from a table of one row and from an object that wraps a table."""
    return "id" not in map(column_name, content) and not lists_of_records(content)
