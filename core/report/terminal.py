"""Lay blocks out for the terminal and Prefect's artifacts, which know only tables with notes."""

from collections.abc import Iterable, Iterator, Sequence

from langgap.core.report.blocks import (
    Block,
    Bullets,
    Findings,
    Fold,
    Note,
    Section,
    columns_in,
    shown_in,
)
from langgap.core.summary import Cell, Flag, Table, Truncation

_FEW_LANGUAGES = 16


def has_many_languages(languages: Iterable[str]) -> bool:
    """Return whether a run has so many languages that its tables are to be truncated."""
    return len(set(languages)) > _FEW_LANGUAGES


def terminal_tables(blocks: Iterable[Block]) -> list[Table]:
    """Return the tables, each with the sentences that follow it among its notes.

    Sentences before the first table go last, since a terminal is read from its end.
    """
    tables: list[Table] = []
    leading: list[str] = []
    for block in _flattened(blocks):
        if isinstance(block, Table):
            tables.append(_table(block))
        else:
            (tables[-1].notes if tables else leading).extend(_sentences(block))
    if tables:
        tables[-1].notes.extend(leading)
    return tables


def aside(flags: Iterable[Flag]) -> str:
    """Write flags in brackets, to follow a sentence."""
    texts = "; ".join(dict.fromkeys(flag.text for flag in flags))
    return texts and f" ({texts})"


def rest_in(view: str) -> str:
    return f"The report and the view {view} have all."


def _flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in shown_in("terminal", blocks):
        if isinstance(block, Fold | Section):
            yield from _flattened(block.blocks)
        else:
            yield block


def _table(table: Table) -> Table:
    rows, notes, cut = table.rows, [str(note) for note in table.notes if note], table.truncation
    if cut and len(rows) > cut.most:
        said = f"These are the {cut.most} {cut.what} of {len(rows):,}."
        notes.insert(0, f"{said} {rest_in(cut.view)}" if cut.view else said)
        rows = rows[: cut.most]
    places = columns_in("terminal", table)
    return Table(
        str(table.title),
        [str(table.header[place]) for place in places],
        [[_cell(row[place]) for place in places] for row in rows],
        notes,
        grouped_by=None if table.grouped_by is None else places.index(table.grouped_by),
    )


def _cell(cell: Cell) -> Cell:
    remarks = [cell.remark, cell.detail and f"({cell.detail})"]
    return Cell(str(cell.text), " ".join(filter(None, map(str, remarks))), flags=_own(cell.flags))


def _own(flags: Iterable[Flag]) -> tuple[Flag, ...]:
    return tuple(flag for flag in flags if flag.only != "page")


def _sentences(block: Block) -> list[str]:
    match block:
        case Note(text) if text:
            return [str(text)]
        case Findings(items):
            said = [f"{each}{aside(_own(each.flags))}" for each in items if each.only != "page"]
            return _truncated(said, block.truncation)
        case Bullets(items, title):
            return ["", str(title), *(f"- {each}" for each in _truncated(items, block.truncation))]
    return []


def _truncated(sentences: Sequence[str], cut: Truncation | None) -> list[str]:
    """Keep the first sentences, unless saying so would take as much room as the rest."""
    if not cut or len(sentences) <= cut.most + 1:
        return list(sentences)
    more = f"There are {len(sentences) - cut.most:,} more {cut.what}."
    rest = rest_in(cut.view) if cut.view else "The report has all."
    return [*sentences[: cut.most], f"{more} {rest}"]
