"""Read a table as a document, such as an FAQ. Each row is a paragraph that names its columns."""

import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path

from more_itertools import rstrip

from langgap.core.documents.document import Heading
from langgap.core.documents.markup import MAX_MARKUP_BYTES, Reading, check_markup_size
from langgap.core.errors import InputError
from langgap.core.files.rows import HEADER_SEARCH_ROWS, BadCell, Cells, column_name, spell
from langgap.core.files.tables import read_sheets

_MOST_TITLE_ROWS = 4
_LONGEST_NAME = 60
_FENCE = re.compile(r"```\w*")  # Around a table that was copied from a chat.
_NO_NAME = re.compile(
    r"[?？؟。!！।]$|\w{4}\.$|^\W*\d[\W\d]*$"
)  # A sentence or a number. "No." is a name.
# Columns that langgap writes together: in test questions, and in results and reviewers' sheets.
_OWN_COLUMNS = (
    {"question", "answer", "document", "passage", "origin"},
    {"question", "answer", "language", "is_impossible"},
    {"gold_answers"},
)

_Row = tuple[int, list[str]]  # Its number, and its cells up to the last that is filled.


def read_faq(path: Path) -> Reading:
    """Return one page, with a heading for each sheet if there are several."""
    sheets, dropped = read_sheets(path, MAX_MARKUP_BYTES)
    tables = {title: list(_as_text(rows, dropped)) for title, rows in sheets.items()}
    tables = {title: rows for title, rows in tables.items() if rows}
    paragraphs, headings, n_chars = [], [], 0
    for title, rows in tables.items():
        _refuse_results(path, rows)
        heading = [f"# {title}"] if len(tables) > 1 else []
        headings += [Heading(n_chars, 1, title) for _ in heading]
        for paragraph in chain(heading, _paragraphs(rows, dropped)):
            paragraphs.append(paragraph)
            n_chars += len(paragraph) + 2
            check_markup_size(path, n_chars)
    return Reading([("\n\n".join(paragraphs), headings)], [*dict.fromkeys(dropped)])


def _as_text(rows: list[tuple[int, Cells]], dropped: list[str]) -> Iterator[_Row]:
    for number, cells in rows:
        if any(isinstance(cell, BadCell) for cell in cells):
            dropped.append("cells that show an error, or a formula with no stored result")
        texts = ("" if isinstance(cell, BadCell) else spell(cell) for cell in cells)
        # A blank line would part an answer from its question.
        own = ["\n".join(filter(None, map(str.strip, text.splitlines()))) for text in texts]
        own = list(rstrip(own, lambda text: not text))
        if own and not _FENCE.fullmatch("".join(own)):
            yield number, own


def _refuse_results(path: Path, rows: list[_Row]) -> None:
    for _, cells in rows[:HEADER_SEARCH_ROWS]:
        if any(map(set(map(column_name, cells)).issuperset, _OWN_COLUMNS)):
            raise InputError(
                f"{path} holds test questions with their gold answers, as langgap writes them, "
                "so it is left out. Keep it apart from the documents."
            )


def _paragraphs(rows: list[_Row], dropped: list[str]) -> Iterator[str]:
    """Name each cell by its column. Where the names are in doubt, a row is `a | b | c`."""
    first = next((at for at, (_, cells) in enumerate(rows) if len(_filled(cells)) > 1), 0)
    (last, header), body = rows[first], rows[first + 1 :]
    is_note = bool(re.search(r"\d", "".join(header)))  # Such as "Last updated, March 2024".
    if rival := _rival_header(rows[first:], is_note):
        table = rows[first + rival :]
        is_sure = is_note and not any(_is_header(cells) for _, cells in table[1:])
        yield from (_plain(cells) for _, cells in (rows[: first + rival] if is_sure else rows))
        yield from _paragraphs(table, dropped) if is_sure else ()
        return
    # A header that is merged over several columns leaves some of them without a name.
    n_unnamed = sum(not _fits(header, cells) for _, cells in body)
    if not _is_header(header) or 2 * n_unnamed >= len(body):
        yield from (_plain(cells) for _, cells in rows)
        return
    above = [_plain(cells) for _, cells in rows[:first]]
    if len(above) > _MOST_TITLE_ROWS or any(len(line) > 2 * _LONGEST_NAME for line in above):
        yield from above
    elif above:
        dropped.append("the title above a table's header")
    names = [" ".join(name.split()).rstrip(":：") for name in header]
    is_second_table = False
    look_like_names: set[bool] = set()  # Of the rows so far.
    for number, cells in body:
        is_alone, is_header = len(cells) == 1, _is_header(cells)
        if cells == header:
            is_second_table = False
        elif is_alone:  # Most often, it heads a group of rows.
            yield cells[0]
            continue
        else:
            is_second_table |= is_header and number > last + 1 and look_like_names == {False}
            look_like_names.add(is_header)
            if is_second_table or not _fits(header, cells):
                yield _plain(cells)
            else:
                named = zip(names, cells, strict=False)
                yield "\n".join(f"{name}: {x}" if name else x for name, x in named if x)
        last = number


def _rival_header(rows: list[_Row], is_note: bool) -> int | None:
    """Return the place of a row of names that a blank line parts from the few rows above it."""
    for at in range(1, min(_MOST_TITLE_ROWS + 1, len(rows) - 1)):
        (before, _), (number, cells), (after, _) = rows[at - 1 : at + 2]
        if not _is_header(cells):
            if cells[1:] and not is_note:  # The first table has begun.
                break
        elif number > before + 1 and (is_note or after == number + 1) and cells != rows[0][1]:
            return at
    return None


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, cells))


def _plain(cells: list[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells) if _filled(cells)[1:] else cells[-1]


def _is_header(cells: list[str]) -> bool:
    are_names = all(len(x) <= _LONGEST_NAME and not _NO_NAME.search(x) for x in cells)
    return are_names and len(_filled(cells)) > 1


def _fits(header: list[str], cells: list[str]) -> bool:
    """Say whether each cell has a name. The first column needs none."""
    return all(name or not cell for name, cell in zip_longest(header[1:], cells[1:]))
