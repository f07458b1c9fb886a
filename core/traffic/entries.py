"""Check one row of a log, and reduce each of its exchanges to the little that is kept of it."""

import hashlib
import re
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from langgap.core.errors import InputError
from langgap.core.files.rows import BadCell, Row, spell
from langgap.core.text.languages import language_code
from langgap.core.traffic.times import read_time
from langgap.core.traffic.turns import Said, read_said

TURN_CHARS = 200  # Of a turn, from which its language is told.
BETWEEN, CALL, RESULT = "\x1e", "call", "tool"

_MOST_TURNS = 10  # Of a row, from which its language is told.
# What programs write for no value. As codes, `nan` and `na` would be Min Nan and Nauru.
_NOTHING = frozenset(["", "-", "na", "n/a", "nan", "none", "null", "undefined", "unknown"])
_UNSTATED = _NOTHING | {"und", "auto", "other", "mul", "zxx", "c", "posix"}
_CHARSET = re.compile(r"(?i)(?:\.(?:utf|iso|euc|gb|koi|cp|\d)[\w-]*)?(?:@euro)?$")
_PLACEHOLDER = re.compile(
    r"(?i)[0-]+|-1|false|(?:anon(?:ymous)?|default|guest|public|shared|global|new|no|unknown|unset)"
    r"(?:[ _-]?(?:user|session|conversation|thread|chat))?(?:[ _-]?id)?"
)


class Read(NamedTuple):
    """An exchange of a row, once the row is checked."""

    said: Said
    id: str
    conversation_id: str
    language: str | None
    time: datetime | None
    key: int
    n_later: int
    is_marked: bool
    is_transcript: bool  # Whether the row has `messages`, and no column that is one exchange's.


class Entry(NamedTuple):
    """What is kept of each exchange. Texts are stood for by `key_of`."""

    file: int
    record: int
    part: int  # Its place among the record's rows.
    key: int  # All that tells it from another row.
    id: int | None
    named: int | None  # Its `conversation_id`.
    asked: int  # That, the history and the question.
    told: int  # That name, the question and the reply.
    follows: int | None  # The same of the last earlier exchange.
    opening: int  # The first exchange.
    sequel: int  # The first two.
    depth: int  # The user's earlier turns.
    n_later: int  # The row's later exchanges that count.
    time: int | None  # In microseconds.
    stated: str | None
    words: str  # The ends of each of the user's last turns.
    trail: str  # The calls, with their ids, and the results that follow the question.
    is_marked: bool  # Whether it has an id or a time.
    is_old: bool
    is_answered: bool
    is_unfinished: bool  # Whether it ends in a call to a tool, as a step of an agent does.
    is_transcript: bool


SCHEMA = {
    name: pl.Boolean if kind is bool else pl.String if kind in (str, str | None) else pl.Int64
    for name, kind in Entry.__annotations__.items()
}


def key_of(*texts: str) -> int:
    """Return 62 bits that stand for some texts, the same on every machine."""
    return (
        int.from_bytes(hashlib.sha256("\0".join(texts).encode(errors="replace")).digest()[:8]) >> 2
    )


def read_row(row: Row, needs_answers: bool, needs_time: bool, is_whole: bool) -> list[Read]:
    """Return a row's last exchange, or all if it is a whole conversation."""
    if row.fault:
        raise InputError(row.fault)
    last, time, cell = read_said(row, needs_answers), time_of(row, needs_time), row.cells.get
    if isinstance(cell("sources"), BadCell):
        row.text("sources")
    name, conversation_id, language = (
        _name(row, "id"),
        _name(row, "conversation_id"),
        _language(row),
    )
    if _PLACEHOLDER.fullmatch(conversation_id):
        conversation_id = ""
    mark = name or (str(time.timestamp()) if time else spell(cell("time")).strip())
    is_transcript = bool(cell("messages")) and not cell("answer") and cell("sources") in (None, "")
    reads, exchanges = [], [*last.earlier(), last] if is_whole else [last]
    for at, said in enumerate(exchanges, 1):
        id_ = name
        if name and is_whole:
            id_ += f"-{1 + sum(role == 'user' for role, _ in said.history)}"
        earlier = [text for _, text in said.history]
        texts = mark, "" if name else language or "", conversation_id, *earlier
        key, flags = key_of(*texts, said.question, said.answer), (bool(mark), is_transcript)
        reads.append(
            Read(said, id_, conversation_id, language, time, key, len(exchanges) - at, *flags)
        )
    return reads


def time_of(row: Row, is_needed: bool) -> datetime | None:
    try:
        if text := row.text("time"):
            return read_time(text)
        problem = "--since needs each row's time. Add it, or name it under [logs]."
    except (ValueError, InputError) as error:
        problem = str(error).removeprefix(str(row.error("time", "")))
    if is_needed:
        raise row.error("time", problem)
    return None


def entry_of(place: tuple[int, int, int], read: Read, is_old: bool, needs_answers: bool) -> Entry:
    history, question, answer, _, after = read.said
    name, texts = read.conversation_id, [text for _, text in history]
    asked, opening, sequel, follows = [question], 0, 0, None
    # Where replies are not needed, a log of requests may have them only in its histories.
    n_told = 1 + needs_answers
    if history:
        asked = [text for role, text in history if role == "user"] + asked
        if pairs := [(a[1], b[1]) for a, b in pairwise(history) if b[0] == "assistant"]:
            follows = key_of(name, *pairs[-1][:n_told])
    if not name:
        # The assistant's greeting, with which a history may open, is not in the first row.
        whole = [*texts[bool(history) and history[0][0] != "user" :], question, answer]
        opening, sequel = key_of(*whole[:2]), key_of(*whole[:4]) if history else 0
    trail = [role + text * (role == CALL) for role, text in after if role in (CALL, RESULT)]
    return Entry(
        *place,
        read.key,
        key_of(read.id) if read.id else None,
        key_of(name) if name else None,
        key_of(name, *texts, question),
        key_of(name, *(question, answer)[:n_told]),
        follows,
        opening,
        sequel,
        len(asked) - 1,
        read.n_later,
        round(read.time.timestamp() * 1e6) if read.time else None,
        read.language,
        BETWEEN.join(map(_ends, asked[-_MOST_TURNS:])),
        BETWEEN.join(trail),
        read.is_marked,
        is_old,
        bool(answer),
        bool(trail) and after[-1][0] in (CALL, RESULT) and not read.n_later,
        read.is_transcript,
    )


def _ends(text: str) -> str:
    """Shorten a turn. The user's own words may come before or after what they pasted."""
    half = TURN_CHARS // 2
    return (f"{text[:half]} {text[-half:]}" if text[TURN_CHARS:] else text).replace(BETWEEN, " ")


def _name(row: Row, column: str) -> str:
    text = row.text(column) if column in row.cells else ""
    if text.endswith(".0") and text[:-2].isdecimal():  # A data frame's, if the column has a gap.
        return text[:-2]
    return "" if text.lower() in _NOTHING else text


def _language(row: Row) -> str | None:
    if "language" not in row.cells:
        return None
    if (text := _CHARSET.sub("", row.text("language")[:100])).lower() in _UNSTATED:
        return None
    try:
        return language_code(text)
    except InputError:
        # A longer cell may hold a user's words.
        shown = repr(text) if re.fullmatch(r"[A-Za-z_-]{1,12}", text) else "this"
        raise row.error(
            "language", f"{shown} is not a language. Use a code or a name: en, pt-BR, Swahili."
        ) from None
