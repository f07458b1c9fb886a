"""Read logs of real traffic: count each language's rows, and draw a sample of them.

A first pass checks every row and keeps an `Entry` of it. A second fetches the rows that are drawn.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import polars as pl
from more_itertools import chunked

from langgap.core.datasets.answers import read_sources
from langgap.core.datasets.items import SourceFile
from langgap.core.datasets.table import row_language
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256
from langgap.core.files.json_files import JSON_SUFFIXES
from langgap.core.files.rows import BadCell, BadRows, Row, Skip, spell
from langgap.core.files.text import MAX_STREAM_BYTES, MAX_STREAM_ROWS, open_file
from langgap.core.settings import LogSettings
from langgap.core.text.messages import Message
from langgap.core.traffic import sample
from langgap.core.traffic.mapping import Mapping, find_logs
from langgap.core.traffic.sample import BETWEEN_TURNS, USER_CHARS, Entry, key_of
from langgap.core.traffic.times import read_time
from langgap.core.traffic.turns import Said, read_said

# What programs write for no value. As codes, `nan` and `na` would be Min Nan and Nauru.
_NOTHING = frozenset(["", "-", "na", "n/a", "nan", "none", "null", "undefined", "unknown"])
_UNSTATED = _NOTHING | {"und", "auto", "other", "mul", "zxx"}
_MOST_EARLIER = 10  # Exchanges in a history that is rebuilt.
_HOPELESS = 10_000  # Bad rows before any good one.
_FRAME_ROWS = 20_000

_PLACE = ("file", "record", "part", "key")  # Where a row is, and what must still be there.
_Place = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Exchange:
    """What a user wrote, and the reply."""

    id: str
    conversation_id: str
    language: str
    question: str
    answer: str  # Empty if the user got none.
    sources: tuple[str, ...] | None  # None if the log does not say; empty if none were found.
    history: tuple[Message, ...]
    time: datetime | None


@dataclass(frozen=True)
class Share:
    """How much of the traffic is in one language."""

    language: str | None  # None if it cannot be told.
    n_rows: int
    n_conversations: int
    n_detected: int  # Of the rows, those that do not state it.


@dataclass(frozen=True)
class Traffic:
    """What some logs hold."""

    shares: list[Share]  # The commonest first, and unknown last.
    drawn: dict[str, list[Exchange]]  # By language, in the order of the draw.
    files: tuple[SourceFile, ...]
    remarks: tuple[str, ...]
    n_skipped: int  # The rows that --skip-bad-rows left out.


def read_traffic(
    names: Sequence[str],
    mapping: LogSettings,
    *,
    choose: Callable[[list[Share]], Collection[str]],
    since: datetime | None,
    size: int | None,
    seed: int,
    skip: Skip,
    needs_answers: bool,
) -> Traffic:
    """Count the logs' languages, and draw up to `size` rows of each one that is chosen."""
    if size is not None and size < 1:
        raise InputError(f"A sample of {size} is empty. Give --sample 1 or more, or 'all'.")
    log = _Log(names, Mapping(mapping, needs_answers), since, needs_answers)
    rows = log.index(skip)
    recent, remarks = sample.with_languages(rows)
    rows = rows.drop("words")
    shares = _shares(recent)
    languages = list(choose(shares))
    drawn: dict[str, list[Exchange]] = {language: [] for language in languages}
    for exchange in log.fetch(rows, sample.draw(recent, languages, size, seed)):
        drawn[exchange.language].append(exchange)
    questions = [each.question for each in chain(*drawn.values())]
    if 2 * sum(each.startswith('{"') for each in questions) > len(questions):
        remarks.append("Most questions are JSON. Give the path of the user's words under [logs].")
    return Traffic(shares, drawn, log.files, (*log.remarks, *remarks), len(log.bad.faults))


def _shares(rows: pl.DataFrame) -> list[Share]:
    is_detected = pl.col("stated").is_null() & pl.col("language").is_not_null()
    counts = rows.group_by("language").agg(
        pl.len(), pl.col("conversation").n_unique(), is_detected.sum()
    )
    shares = (Share(*each) for each in counts.rows())
    return sorted(shares, key=lambda each: (not each.language, -each.n_rows, each.language))


class _Read(NamedTuple):
    """A row, once it is checked."""

    said: Said
    id: str
    conversation_id: str
    language: str | None
    time: datetime | None
    key: int
    is_marked: bool


class _Log:
    """The files of one run."""

    def __init__(
        self, names: Sequence[str], mapping: Mapping, since: datetime | None, needs_answers: bool
    ) -> None:
        self._mapping, self._since, self._needs_answers = mapping, since, needs_answers
        self._name, self.bad = ", ".join(names), BadRows(None)
        self._first_unanswered = ""
        found = list(map(find_logs, names))
        paths = list(dict.fromkeys(path for logs, _ in found for path in logs))
        _check_length(self._name, sum(map(_n_evident_records, paths)))
        by_hash: dict[str, SourceFile] = {}
        for path in paths:
            sha256 = file_sha256(path, MAX_STREAM_BYTES)
            by_hash.setdefault(sha256, SourceFile(path, sha256))
        self.files = tuple(by_hash.values())
        self.remarks = []
        if others := sorted({path for _, own in found for path in own}.difference(paths)):
            self.remarks.append(
                f"Files that are not named as tables were left out: {len(others):,}, such as "
                f"{others[0]}. To read such files, name them or give a glob of them alone."
            )

    def index(self, skip: Skip) -> pl.DataFrame:
        """Return an entry for each exchange, by conversation and turn."""
        frame = partial(pl.DataFrame, schema=sample.SCHEMA, orient="row")
        rows = pl.concat([frame([]), *map(frame, chunked(self._entries(), _FRAME_ROWS))])
        is_recent = ~pl.col("is_old")
        n_read = int((~rows["is_old"]).sum())
        if len(self.bad.faults) > n_read:
            self.bad.settle(n_read, skip)
        self._mapping.check()
        self.bad.settle(n_read, skip)
        if rows.is_empty():
            raise InputError(f"{self._name} has no rows. Name a log with at least one.")
        if not n_read:
            latest = datetime.fromtimestamp(rows.select(pl.max("time")).item() / 1e6, UTC)
            raise InputError(
                f"{self._name} has no row since {self._since:%Y-%m-%d %H:%M %Z}. The latest is of "
                f"{latest:%Y-%m-%d %H:%M} UTC. Export newer rows, or widen --since."
            )
        for narrow, what in (
            (sample.without_repeats, "Rows that repeat another's content, and its id or time"),
            (sample.without_steps, "Rows that only call a tool on the way to another's reply"),
        ):
            rows = narrow(rows)
            n_read, n_before = int((~rows["is_old"]).sum()), n_read
            if n_read < n_before:
                self.remarks.append(f"{what}, were left out: {n_before - n_read:,}.")
        self._check_answers(rows.select((is_recent & ~pl.col("is_answered")).sum()).item(), n_read)
        sessions = self._mapping.columns.sessions - {"conversation_id"}
        if sessions and rows["named"].is_null().all():
            self.remarks.append(
                f"If the column {min(sessions)} names the conversation, set conversation_id to it "
                "under [logs]. Otherwise its turns count as independent, and intervals are narrow."
            )
        return sample.with_conversations(rows)

    def fetch(self, rows: pl.DataFrame, drawn: pl.DataFrame) -> Iterator[Exchange]:
        """Yield the drawn rows in full. `rows` are all, among which are their earlier turns."""
        own = rows.filter(pl.col("conversation").is_in(drawn["conversation"].implode()))
        # A row with no history beside rows that have one is a fresh start.
        bare = own.filter(pl.col("named").is_not_null(), pl.max("depth").over("conversation") == 0)
        turns = dict(zip(bare.select("conversation", "turn").rows(), _places(bare), strict=True))
        earlier = [
            [turns[name, at] for at in range(turn - _MOST_EARLIER, turn) if (name, at) in turns]
            for name, turn in drawn.select("conversation", "turn").rows()
        ]
        found = self._reread({*_places(drawn), *chain(*earlier)})
        clashes = rows.filter(pl.col("id").is_duplicated())["id"].drop_nulls().implode()
        fields = drawn.select("language", "conversation", "repeat", pl.col("id").is_in(clashes))
        taken: set[str] = set()
        for place, before, (language, name, repeat, is_shared) in zip(
            _places(drawn), earlier, fields.rows(), strict=True
        ):
            read, sources = found[place]
            id_ = read.id or f"{read.key + repeat:016x}"
            while is_shared or id_ in taken:
                id_, is_shared = f"{id_}-{read.key >> 30:08x}", False
            taken.add(id_)
            history = read.said.history
            for said in (found[each][0].said for each in before):
                history = [*history, ("user", said.question), ("assistant", said.answer)]
            yield Exchange(
                id=id_,
                conversation_id=read.conversation_id or f"{name:016x}",
                language=language,
                question=read.said.question,
                answer=read.said.answer,
                sources=sources,
                history=tuple(
                    Message("user" if role == "user" else "assistant", text)
                    for role, text in history
                    if text
                ),
                time=read.time,
            )

    def _entries(self) -> Iterator[Entry]:
        n_good = n_records = 0
        for file, source in enumerate(self.files):
            for number, record in enumerate(self._mapping.records(source.path)):
                n_records += 1
                for part, row in enumerate(self._mapping.rows_in(record)):
                    try:
                        read = self._read(row)
                    except InputError as error:
                        if not self._is_old(self._time(row, is_needed=False)):
                            self.bad.add(str(error))
                        if len(self.bad.faults) > _HOPELESS and not n_good:
                            raise InputError(self.bad.faults[0]) from None
                        continue
                    n_good += 1
                    is_old = self._is_old(read.time)
                    said = read.said
                    if not (self._first_unanswered or said.answer or said.is_unfinished or is_old):
                        self._first_unanswered = f"{row.path}, {row.place}"
                    yield _entry((file, number, part), read, is_old)
                _check_length(self._name, max(n_good, n_records))

    def _reread(self, places: set[_Place]) -> dict[_Place, tuple[_Read, tuple[str, ...] | None]]:
        keys: dict[int, dict[int, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
        for file, number, part, key in places:
            keys[file][number][part] = key
        found: dict[_Place, tuple[_Read, tuple[str, ...] | None]] = {}
        for file, own in keys.items():
            path = self.files[file].path
            for number, record in enumerate(islice(self._mapping.records(path), max(own) + 1)):
                for part, row in enumerate(self._mapping.rows_in(record) if number in own else ()):
                    if part in own[number]:
                        read = self._read(row)
                        sources = read_sources(row, "sources")
                        if not sources and read.said.results:
                            sources = tuple(filter(None, read.said.results))
                        found[file, number, part, read.key] = read, sources
        if lost := places.difference(found):
            raise InputError(
                f"{self.files[min(lost)[0]].path} changed while it was read. Run again, or name a "
                "copy of it."
            )
        return found

    def _read(self, row: Row) -> _Read:
        if row.fault:
            raise InputError(row.fault)
        said, time = read_said(row, self._needs_answers), self._time(row, bool(self._since))
        if isinstance(row.cells.get("sources"), BadCell):
            row.text("sources")
        id_, conversation_id, language = (
            _name(row, "id"),
            _name(row, "conversation_id"),
            _language(row),
        )
        mark = id_ or (str(time.timestamp()) if time else spell(row.cells.get("time")).strip())
        earlier = [text for _, text in said.history]
        texts = mark, "" if id_ else language or "", conversation_id, *earlier
        key = key_of(*texts, said.question, said.answer)
        return _Read(said, id_, conversation_id, language, time, key, bool(mark))

    def _time(self, row: Row, is_needed: bool) -> datetime | None:
        try:
            if text := row.text("time"):
                return read_time(text)
            problem = "--since needs each row's time. Add it, or name it under [logs]."
        except (ValueError, InputError) as error:
            problem = str(error).removeprefix(str(row.error("time", "")))
        if is_needed:
            raise row.error("time", problem)
        return None

    def _is_old(self, time: datetime | None) -> bool:
        return bool(self._since and time and time < self._since)

    def _check_answers(self, n_unanswered: int, n_rows: int) -> None:
        if not (n_unanswered and self._needs_answers):
            return
        first = self._first_unanswered or self._name
        count = f"{n_unanswered:,} of {n_rows:,} rows"
        if 2 * n_unanswered > n_rows:
            raise InputError(
                f"{first}: there is no reply, as in {count}. Check the column 'answer', or its "
                "path under [logs]."
            )
        self.remarks.append(f"The user got no reply in {count}, such as {first}.")


def _entry(place: tuple[int, int, int], read: _Read, is_old: bool) -> Entry:
    history, question, answer, _, is_unfinished = read.said
    asked, opening, sequel, texts = [question], 0, 0, [text for _, text in history]
    if history:
        asked = [text for role, text in history if role == "user"] + asked
    if not read.conversation_id:
        # The assistant's greeting, with which a history may open, is not in the first row.
        whole = [*texts[bool(history) and history[0][0] != "user" :], question, answer]
        opening, sequel = key_of(*whole[:2]), key_of(*whole[:4]) if history else 0
    return Entry(
        *place,
        read.key,
        key_of(read.id) if read.id else None,
        key_of(read.conversation_id) if read.conversation_id else None,
        key_of(read.conversation_id, *texts, question),
        opening,
        sequel,
        len(asked) - 1,
        round(read.time.timestamp() * 1e6) if read.time else None,
        read.language,
        BETWEEN_TURNS.join(asked)[:USER_CHARS],
        read.is_marked,
        is_old,
        bool(answer),
        is_unfinished,
    )


def _places(rows: pl.DataFrame) -> list[_Place]:
    return rows.select(_PLACE).rows()


def _name(row: Row, column: str) -> str:
    text = row.text(column) if column in row.cells else ""
    if text.endswith(".0") and text[:-2].isdecimal():  # A data frame's, if the column has a gap.
        return text[:-2]
    return "" if text.lower() in _NOTHING else text


def _language(row: Row) -> str | None:
    if "language" not in row.cells or (text := row.text("language")).lower() in _UNSTATED:
        return None
    try:
        return row_language(row)
    except InputError:
        # A longer cell may hold a user's words.
        shown = repr(text) if re.fullmatch(r"[A-Za-z_-]{1,12}", text) else "this"
        raise row.error(
            "language", f"{shown} is not a language. Use a code or a name: en, pt-BR, Swahili."
        ) from None


def _n_evident_records(path: Path) -> int:
    """Count the lines that open an object, so that too long a log is refused unparsed."""
    with open_file(path, MAX_STREAM_BYTES) as file:
        pieces = iter(partial(file.read, 2**20), b"") if path.suffix in JSON_SUFFIXES else ()
        return sum(piece.count(b"\n{") for piece in pieces)


def _check_length(name: str, n_rows: int) -> None:
    if n_rows > MAX_STREAM_ROWS:
        raise InputError(
            f"{name} has more than the limit of {MAX_STREAM_ROWS:,} rows, with any before --since. "
            "Name fewer files, or export a shorter time."
        )
