"""Read logs of real traffic: count each language's rows, and draw a sample of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from langgap.core.datasets.history import read_history
from langgap.core.datasets.items import SourceFile
from langgap.core.datasets.table import row_language
from langgap.core.files.digest import file_sha256, short_hash
from langgap.core.files.json_files import entries_as_texts
from langgap.core.files.rows import Skip
from langgap.core.files.tables import read_table
from langgap.core.settings import LogSettings
from langgap.core.text.messages import Message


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
    optional = ["answer", "sources", "history", "language", "id", "conversation_id"]
    found: dict[str | None, list[Exchange]] = defaultdict(list)
    for name in names:
        for row in read_table(Path(name), required=["question"], optional=optional):
            id_ = row.text("id") or short_hash(row.filled("question"), row.text("answer"))
            language, sources = row_language(row), row.cells.get("sources")
            found[language].append(
                Exchange(
                    id_,
                    row.text("conversation_id") or id_,
                    language or "",
                    row.filled("question"),
                    row.text("answer"),
                    None if sources is None else entries_as_texts(sources),
                    read_history(row),
                    None,
                )
            )
    shares = [
        Share(language, len(own), len({each.conversation_id for each in own}), 0)
        for language, own in sorted(found.items(), key=lambda x: (not x[0], -len(x[1])))
    ]
    drawn = {
        each: sorted(found[each], key=lambda x: short_hash(str(seed), x.conversation_id))[:size]
        for each in choose(shares)
    }
    files = tuple(SourceFile(Path(name), file_sha256(Path(name))) for name in names)
    return Traffic(shares, drawn, files, ())
