"""Read logs of real traffic: count each language's rows, and draw a sample of them.

A first pass checks every row and keeps an `Entry` of it. A second fetches the rows that are drawn.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path

import polars as pl
from more_itertools import chunked

from langgap.core.datasets.answers import read_sources
from langgap.core.datasets.items import SourceFile
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256
from langgap.core.files.json_files import JSON_SUFFIXES
from langgap.core.files.rows import BadRows, Row, Skip
from langgap.core.files.text import MAX_STREAM_BYTES, MAX_STREAM_ROWS, open_file
from langgap.core.settings import LogSettings
from langgap.core.text.messages import Message
from langgap.core.traffic import sample
from langgap.core.traffic.entries import SCHEMA, Entry, Read, entry_of, read_row, time_of
from langgap.core.traffic.mapping import Mapping, find_logs

_MOST_EARLIER = 10  # Exchanges in a history that is rebuilt.
_HOPELESS = 10_000  # Bad rows before any good one.
_FEWEST_WHOLE = 20  # Rows with earlier replies, from which a log's shape is told.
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
    log = _Log(names, mapping, since, needs_answers)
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


class _Log:
    """The files of one run."""

    def __init__(
        self,
        names: Sequence[str],
        mapping: LogSettings,
        since: datetime | None,
        needs_answers: bool,
    ) -> None:
        self._mapping, self._turns = Mapping(mapping, needs_answers), mapping.turns
        self._since, self._needs_answers = since, needs_answers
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
        rows = self._table()
        n_read = _n_recent(rows)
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
        if not self._turns and self._settle_turns(rows) == "all":
            rows = self._table()
        for narrow, what in (
            (sample.without_repeats, "Rows that repeat another's content, and its id or time"),
            (sample.without_steps, "Rows that only call a tool on the way to another's reply"),
        ):
            rows = narrow(rows)
            n_read, n_before = _n_recent(rows), n_read
            if n_read < n_before:
                self.remarks.append(f"{what}, were left out: {n_before - n_read:,}.")
        rows = sample.without_copies(rows).drop("trail", "told", "follows", "asked")
        is_answered = rows["is_answered"].filter(~rows["is_old"])
        self._check_answers(int((~is_answered).sum()), len(is_answered))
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
            )

    def _table(self) -> pl.DataFrame:
        self.bad.faults.clear()
        frame = partial(pl.DataFrame, schema=SCHEMA, orient="row")
        return pl.concat([frame([]), *map(frame, chunked(self._entries(), _FRAME_ROWS))])

    def _settle_turns(self, rows: pl.DataFrame) -> str | None:
        """Decide which of a row's exchanges count, where most earlier ones have no row."""
        holders = sample.with_unlogged_turns(rows)
        if len(holders) >= _FEWEST_WHOLE and 2 * holders["is_transcript"].sum() > len(holders):
            self._turns = "all"
            self.remarks.append(
                "The rows are whole conversations, so each of their exchanges counts as a row. "
                'To count only the last, set turns = "last" under [logs].'
            )
        elif len(holders):
            self.remarks.append(
                "Most earlier replies have no row of their own, and serve only as history. To "
                'count them too, set turns = "all" under [logs].'
            )
        return self._turns

    def _entries(self) -> Iterator[Entry]:
        n_good = n_records = 0
        for file, source in enumerate(self.files):
            for number, record in enumerate(self._mapping.records(source.path)):
                n_records += 1
                for part, row in enumerate(self._mapping.rows_in(record)):
                    try:
                        reads = self._read(row)
                    except InputError as error:
                        if not self._is_old(time_of(row, is_needed=False)):
                            self.bad.add(str(error))
                        if len(self.bad.faults) > _HOPELESS and not n_good:
                            raise InputError(self.bad.faults[0]) from None
                        continue
                    n_good += len(reads)
                    is_old = self._is_old(reads[0].time)
                    for read in reads:
                        entry = entry_of((file, number, part), read, is_old, self._needs_answers)
                        if not (entry.is_answered or entry.is_unfinished or is_old):
                            self._first_unanswered = (
                                self._first_unanswered or f"{row.path}, {row.place}"
                            )
                        yield entry
                _check_length(self._name, max(n_good, n_records))

    def _reread(self, places: set[_Place]) -> dict[_Place, tuple[Read, tuple[str, ...] | None]]:
        keys: dict[int, dict[int, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
        for file, number, part, key in places:
            keys[file][number][part] = key
        found: dict[_Place, tuple[Read, tuple[str, ...] | None]] = {}
        for file, own in keys.items():
            path = self.files[file].path
            for number, record in enumerate(islice(self._mapping.records(path), max(own) + 1)):
                for part, row in enumerate(self._mapping.rows_in(record) if number in own else ()):
                    for read in self._read(row) if part in own[number] else ():
                        if (place := (file, number, part, read.key)) in places:
                            sources = None if read.n_later else read_sources(row, "sources")
                            if not sources and (results := read.said.results()) is not None:
                                sources = results
                            found[place] = read, sources
        if lost := places.difference(found):
            raise InputError(
                f"{self.files[min(lost)[0]].path} changed while it was read. Run again, or name a "
                "copy of it."
            )
        return found

    def _read(self, row: Row) -> list[Read]:
        return read_row(row, self._needs_answers, bool(self._since), self._turns == "all")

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


def _n_recent(rows: pl.DataFrame) -> int:
    """Count the log's rows within --since, each once however many exchanges it holds."""
    return int((~rows["is_old"] & (rows["n_later"] == 0)).sum())


def _places(rows: pl.DataFrame) -> list[_Place]:
    return rows.select(_PLACE).rows()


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
