"""Parse a user's table of questions, into a form that is JSON and names no path."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import NotRequired, TypedDict

from langgap.core.datasets.history import read_history
from langgap.core.errors import InputError
from langgap.core.files.digest import short_hash
from langgap.core.files.json_files import with_any_list, with_list
from langgap.core.files.rows import BadRows, Row, is_blank, spell
from langgap.core.files.tables import read_table
from langgap.core.text.languages import language_code
from langgap.core.text.messages import Message, Role

_PASSAGE = ("context", "document")
_OPTIONAL = ("id", "language", "context_language", "is_impossible", "passage", "choices")
EXTENT = "extent"  # In the file that `advise` saves: "300 of 600", written and possible.
_OF_WRITTEN = ("origin", "checksum", EXTENT)
WRITTEN_BY = "model-written by "  # Opens the cell `origin`, before the model's name.
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "no", "n", "0", ""), False),
}

_PLACES = {letter: place for place, letter in enumerate(ascii_uppercase)}
_WRAPPED = re.compile(r"(?m)([|;])[ \t]*\n|^[ \t]*(\|)")  # A line breaks beside a mark.
_OPENS_LIST = re.compile(r"""(?:array|c)?[(\[{]+\s*(?:['"“„]|np\.)|\[[^\[\]]*\]$""")


class Record(TypedDict):
    """One question in one language."""

    id: str
    language: str | None  # None if the file does not say.
    question: str
    answers: list[str]
    passage: str  # Its cluster: by its context, conversation or evidence, or else its own.
    document: str | None
    place: str
    evidence: NotRequired[str]
    choices: NotRequired[list[str]]
    right_choice: NotRequired[int]
    writer: NotRequired[str]
    history: NotRequired[list[tuple[Role, str]]]


class Parsed(TypedDict):
    """All of a file's questions."""

    records: list[Record]
    contexts: dict[str, str]  # By `passage`, since many questions share one.
    is_table: bool
    context_language: NotRequired[str | None]
    n_unwritten: NotRequired[int | None]  # None unless the file is as `advise` saved it.
    faults: list[str]  # Of the rows that are not among the records.


class Repeats:
    """Refuses a key that an earlier row had."""

    def __init__(self, remedy: str) -> None:
        self._remedy = remedy
        self._places: dict[Hashable, str] = {}

    def check(self, row: Row, column: str, key: Hashable) -> None:
        if key in self._places:
            repeated = row.text(column)[:60]
            raise row.error(column, f"{repeated!r} repeats {self._places[key]}. {self._remedy}")
        self._places[key] = row.place


def parse_table(path: Path, needs_passages: bool) -> Parsed:
    """Return the questions of a table."""
    bad = BadRows(path)
    rows = read_table(
        path,
        required=["question", ("answer", "answers"), *([_PASSAGE] if needs_passages else [])],
        optional=[*_OPTIONAL, *_PASSAGE, "history", "conversation_id", *_OF_WRITTEN],
        bad=bad,
    )
    contexts: dict[str, str] = {}
    stated: list[str | None] = []
    has_languages = any("language" in row.cells for row in rows)
    hint = "" if has_languages else " A translation needs the column 'language'."
    repeats = Repeats(f"Delete one of the two, or give each its own id.{hint}")
    first_with_id: dict[str, Record] = {}
    is_multiple_choice = any(map(_has_choices, rows))
    by_letter = is_multiple_choice and _is_keyed_by_letter(rows)

    def read(row: Row) -> Record:
        question = row.filled("question")
        context, document = _context_or_document(row, needs_passages)
        history = _earlier_turns(row, question)
        # A question without a passage is a cluster of its own.
        passage = short_hash(context or document or f"question {row.text('id') or question}")
        if context:
            contexts[passage] = context
        record = Record(
            id=row.text("id") or short_hash(passage, question, *(text for _, text in history)),
            language=row_language(row),
            question=question,
            answers=_answers(row),
            passage=passage,
            document=document or None,
            place=row.place,
        )
        if history:
            record["history"] = history
        if isinstance(evidence := row.cells.get("passage"), str) and evidence.strip():
            record["evidence"] = row.text("passage")
        if "evidence" in record and not context:
            record["passage"] = short_hash(document, record["evidence"])
        elif document:  # A run has few documents, so none of those is a cluster.
            record["passage"] = record["id"]
        if not (context or document) and (conversation := row.text("conversation_id")):
            record["passage"] = short_hash(f"conversation {conversation}")
        if ("history" in (twin := first_with_id.setdefault(record["id"], record))) != bool(history):
            raise row.error(
                "history",
                f"{twin['place']} has the same id, and only one of the two has earlier turns. "
                "Give them in every language, or in none.",
            )
        if is_multiple_choice:
            choices, right = _read_choices(row, record["answers"], by_letter)
            record |= {"choices": choices, "right_choice": right, "answers": [choices[right]]}
        if writer := _writer(row, record):
            record["writer"] = writer
        stated.append(row_language(row, "context_language"))
        if stated[-1] != stated[0]:
            raise row.error(
                "context_language", f"an earlier row has {stated[0]}. Keep a file to one."
            )
        key = record["id"], record["language"]
        repeats.check(row, "id" if row.text("id") else "question", key)
        return record

    records = bad.sift(all_or_none(rows, ("id", "language", "context_language"), bad), read)
    return Parsed(
        records=records,
        contexts=contexts,
        is_table=True,
        faults=bad.faults,
        context_language=next(iter(stated), None),
        n_unwritten=_n_unwritten(rows, records),
    )


def _n_unwritten(rows: list[Row], records: list[Record]) -> int | None:
    """Return how many more questions `advise` could write. An edited file is a test of its own."""
    if not (records and all("writer" in each for each in records)):
        return None
    found = re.fullmatch(r"(\d{1,9}) of (\d{1,9})", str(rows[0].cells.get(EXTENT)))
    return max(0, int(found[2]) - len(records)) if found and int(found[1]) == len(records) else None


def _earlier_turns(row: Row, question: str) -> list[tuple[Role, str]]:
    """Return a row's history, without the question itself, with which a log's tends to end."""
    turns = read_history(row)
    is_repeated = turns[-1:] == (Message("user", question),)
    return [(each.role, each.content) for each in (turns[:-1] if is_repeated else turns)]


def checksum(question: str, answer: str) -> str:
    """Return what shows a row to be unedited, even if a spreadsheet has saved it since.

    A spreadsheet respells an answer such as 007, 12.50 or 2027-01-05, so its zeros and the order
    of its characters do not count. The opening letter keeps the result from being read as a number.
    """
    asked, answered = (filter(str.isalnum, text.casefold()) for text in (question, answer))
    return "c" + short_hash("".join(asked), "".join(sorted(answered)).lstrip("0"))[:8]


def _writer(row: Row, record: Record) -> str | None:
    """Return the model that wrote a row, unless the row shows that it was edited."""
    origin, stated = (row.cells.get(name) for name in ("origin", "checksum"))
    if not (isinstance(origin, str) and origin.startswith(WRITTEN_BY)):
        return None
    is_edited = stated and stated != checksum(record["question"], " ".join(record["answers"]))
    return None if is_edited else origin.removeprefix(WRITTEN_BY)


def row_language(row: Row, column: str = "language") -> str | None:
    """Return the code of the language that a row names, if it names one."""
    text = row.text(column)
    try:
        return language_code(text[:100]) if text else None
    except InputError as error:
        raise row.error(column, str(error)) from None


def all_or_none(rows: list[Row], columns: Sequence[str], bad: BadRows) -> list[Row]:
    """Return the rows that fill each of these columns that any row fills."""
    # A default for the odd empty cell would quietly unpair a question or mislabel its language.
    texts = bad.sift(rows, lambda row: (row, {name for name in columns if row.text(name)}))
    used = [name for name in columns if any(name in own for _, own in texts)]

    def checked(row: Row) -> Row:
        for name in used:
            row.filled(name)
        return row

    return bad.sift((row for row, _ in texts), checked)


def _context_or_document(row: Row, is_needed: bool) -> tuple[str, str]:
    context, document = row.text("context"), row.text("document")
    if context and document:
        raise row.error("document", "the row has a context too. Keep one of the two.")
    if is_needed and not context and not document:
        column = "context" if "context" in row.cells else "document"
        raise row.error(column, "the cell is empty. Give a context or a document.")
    return context, document.replace("\\", "/")


def _answers(row: Row) -> list[str]:
    row = with_any_list(with_list(row, "answers"), "answer")
    answers = list(dict.fromkeys(row.texts("answer") + row.texts("answers")))
    is_impossible = _FLAGS.get(row.text("is_impossible").lower())
    if is_impossible is None:
        raise row.error("is_impossible", "this is neither true nor false. Write one of those.")
    if is_impossible and answers:
        raise row.error(
            "is_impossible",
            "this is true, but the row has an answer. Clear one of the two. "
            "(HeQ v1.0 inverts this column: use v1.1.)",
        )
    match row.cells.get("answers"):
        case [] | {"text": []}:
            is_impossible = True
    if not answers and not is_impossible:
        raise row.error(
            "answer" if "answer" in row.cells else "answers",
            "the cell is empty. Fill it in, or set is_impossible to true if there is no answer.",
        )
    return answers


def _has_choices(row: Row) -> bool:
    cell = row.cells.get("choices")
    return not is_blank(cell) and spell(cell) not in ("", "[]")


def _is_keyed_by_letter(rows: list[Row]) -> bool:
    """Say whether answers are letters, for the whole file: one row's choices may be letters too."""
    keys = [(spell(row.cells.get("answer")).strip(), row) for row in rows]
    is_lettered = 2 * sum(key.upper() in _PLACES for key, _ in keys) > len(keys)
    return is_lettered and 2 * sum(_is_a_choice(*each) for each in keys) <= len(keys)


def _read_choices(row: Row, answers: list[str], by_letter: bool) -> tuple[list[str], int]:
    """Return the choices, and the right one's place from 0."""
    choices, column = _listed(row), "answer" if "answer" in row.cells else "answers"
    if len(answers) != 1:
        raise row.error(column, "a question with choices has one right answer. Give exactly one.")
    [answer] = answers
    if by_letter:
        if (place := _PLACES.get(answer.upper(), len(choices))) >= len(choices):
            raise row.error(
                column,
                f"{answer[:60]!r} is not the letter of one of the {len(choices)} choices. "
                "Give a letter, as other rows do.",
            )
        return choices, place
    places = [at for at, each in enumerate(choices) if each == answer] or [
        at for at, each in enumerate(choices) if each.casefold() == answer.casefold()
    ]
    if not places:
        # A number may count from 0 or from 1.
        hint = ", not its number" if answer.isdecimal() else ""
        raise row.error(
            column, f"{answer[:60]!r} is none of the choices. Give the right one's text{hint}."
        )
    if len(places) > 1:
        raise row.error("choices", f"the right one, {answer[:60]!r}, appears twice. Change one.")
    return choices, places[0]


def _listed(row: Row) -> list[str]:
    if not _has_choices(row):
        raise row.error(
            "choices", "the cell is empty, but other rows have choices. Keep a file to one kind."
        )
    choices = _as_typed(row).entries("choices")
    if len(choices) < 2:
        raise row.error("choices", "there are fewer than two. Write one | another.")
    if not all(choices):
        raise row.error("choices", "one of them is empty. Fill it in, or delete it.")
    return choices


def _as_typed(row: Row) -> Row:
    """Read a cell as people type it. Commas part nothing, since so many choices hold one."""
    if not isinstance(row.cells.get("choices"), str):
        return row
    text = row.text("choices")
    if _OPENS_LIST.match(text):
        quoted = re.sub("[“”„]", '"', text) if re.match(r"\[\s*[“„]", text) else text
        return with_list(replace(row, cells={"choices": quoted}), "choices")
    if wrapped := _WRAPPED.search(text):
        mark = wrapped[1] or wrapped[2]
    else:
        mark = next((each for each in "\n|" if each in text), ";")
    between = {"\n": r"\n\s*", "|": r"\|(?:[ \t]*\n\s*\|)?", ";": ";"}[mark]
    parts = [each.strip() for each in re.split(between, text.strip(mark))]
    is_doubtful = any(("|" if mark == "\n" else "\n") in each for each in parts)
    if is_doubtful and (mark != "\n" or row.text("answer") not in parts):
        raise row.error(
            "choices",
            "lines and marks both seem to part the choices. Use one of the two, or write a list "
            'such as ["Oslo", "Rome"].',
        )
    return replace(row, cells={"choices": parts})


def _is_a_choice(key: str, row: Row) -> bool:
    try:
        return key in _listed(row)
    except InputError:  # It is named when the row is read.
        return False
