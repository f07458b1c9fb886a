"""Save the sampled questions, for a reviewer to add gold answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from langgap.core.errors import InputError
from langgap.core.files.tables import read_table
from langgap.core.traffic.logs import Exchange
from langgap.core.warehouse.export import check_export_path, export

_TO_FILL = {
    "answer": 'The right answer. For several points, open a line with "- " for each.',
    "is_impossible": "true, if the documents do not answer it and to decline is right.",
}
_COLUMNS = ("id", "conversation_id", "language", "history", "question", "logged_reply", *_TO_FILL)


def check_out(name: str, logs: Sequence[str]) -> None:
    """Refuse a file that the next run would read as a log, or that holds anyone's work."""
    path = Path(name).expanduser()
    check_export_path(path)
    for log in (Path(each).expanduser().resolve() for each in logs):
        if log in path.resolve().parents or fnmatch(str(path.resolve()), str(log)):
            raise InputError(f"--out {name} lies among the logs. Save it elsewhere.")
    if not path.exists():
        return
    with suppress(InputError):
        rows = read_table(path, required=["logged_reply", *_TO_FILL])
        if not any(row.text(column) for row in rows for column in _TO_FILL):
            return
    raise InputError(
        f"--out {name} holds gold answers or other work, which would be lost. Move it, or give "
        "another name."
    )


def save_questions(name: str, asked: Sequence[Exchange]) -> str:
    """Write the file, and return what to tell the user."""
    check_out(name, ())  # A reviewer may have saved the last one since the run began.
    export(Path(name).expanduser(), _COLUMNS, map(_cells, asked), _TO_FILL)
    return (
        f"Saved {len(asked):,} questions to {name}, unmasked. Fill in 'answer', delete the other "
        "rows, and give the file to `langgap advise --questions`."
    )


def _cells(own: Exchange) -> tuple[object, ...]:
    history = list(map(asdict, own.history)) or None
    return own.id, own.conversation_id, own.language, history, own.question, own.answer, None, None
