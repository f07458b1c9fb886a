"""Show, prune or copy cached replies."""

import json
import socket
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from langgap.core.calls.database import Database
from langgap.core.errors import InputError, require
from langgap.core.store.layout import Store, using_cache

CACHE_COLUMNS = ("kind", "model", "namespace", "n_entries", "n_bytes", "last_used_at")
_CACHE_CONTENTS = """
    select 'reply', model, nullif(namespace, ''), count(*), sum({bytes}(reply)), max(used_at)
    from replies
    group by model, namespace
    union all
    select 'parsed file', null, null, n_entries, n_bytes, used_at
    from (
        select count(*) as n_entries, sum({bytes}(value)) as n_bytes, max(used_at) as used_at
        from parsed_files
    ) as totals
    where n_entries > 0
    order by 1 desc, 2, 3 nulls first
"""
_WAS_COPIED = "select 1 from copied_files where path = ? and state = ?"
_COPY = """
    insert into replies
    select value ->> 0, value ->> 1, value ->> 2, value ->> 3, (value ->> 4)::double precision
    from json_array_elements(?::json)
    order by 1
    on conflict do nothing
    returning 1
"""
_DAY_SECONDS = 24 * 60 * 60


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """Which cached entries to remove: those that meet every criterion given."""

    unused_days: int | None = None
    """Entries that no run has used for this many days."""

    model: str | None = None
    """Replies of this model, named as in `langgap cache show`."""

    namespace: str | None = None
    """Replies in this cache namespace."""

    all: bool = False
    """Every entry."""

    def __post_init__(self) -> None:
        given = any(each is not None for each in (self.unused_days, self.model, self.namespace))
        if given == self.all:
            raise InputError(
                "Say what to remove: any of --unused-days, --model and --namespace, or --all alone."
            )
        days = self.unused_days
        require(days is None or 1 <= days <= 36500, "unused-days", "a number from 1 to 36500")
        # An unset shell variable must not pass for the default namespace.
        require(self.namespace != "", "namespace", "a name from `langgap cache show`")


def cache_contents(db: Database) -> list[tuple[object, ...]]:
    """Return rows of `CACHE_COLUMNS`."""
    return [
        (*row, f"{datetime.fromtimestamp(used_at, UTC):%Y-%m-%d %H:%M:%S}")
        for *row, used_at in db.run(_CACHE_CONTENTS)
    ]


def prune_cache(db: Database, criteria: Criteria, *, dry_run: bool) -> tuple[int, int]:
    """Return how many replies and parsed files match. Remove them and free their room."""
    days = criteria.unused_days
    given = {
        "used_at < ?": days and time.time() - days * _DAY_SECONDS,
        "model = ?": criteria.model,
        "namespace = ?": criteria.namespace,
    }
    tests = {test: value for test, value in given.items() if value is not None}
    is_about_replies = criteria.model is not None or criteria.namespace is not None
    counts = {"replies": 0, "parsed_files": 0}
    for table in ["replies"] if is_about_replies else counts:
        chosen = f"from {table} where {' and '.join(tests) or 'true'}"
        counts[table] = db.run(f"select count(*) {chosen}", *tests.values())[0][0]
        if not dry_run:
            db.run(f"delete {chosen}", *tests.values())
    if not dry_run:
        db.compact()
    return counts["replies"], counts["parsed_files"]


def copy_replies(store: Store, db: Database) -> int:
    """Give PostgreSQL SQLite's replies if that file has changed. Return how many it lacked."""
    path = store.cache_path
    found = [each.stat() for each in (path, Path(f"{path}-wal")) if each.exists()]
    source = f"{socket.gethostname()}:{str(path)!a}"
    state = str([(each.st_mtime_ns, each.st_size) for each in found if each.st_size])
    if not found or db.run(_WAS_COPIED, source, state):
        return 0
    n_copied = 0
    with using_cache(path), closing(store.peek_at_cache()) as local:
        rows = local.execute("select * from replies")
        while batch := rows.fetchmany(1000):
            n_copied += len(db.run(_COPY, json.dumps(batch)))
    db.run(
        "insert into copied_files values (?, ?)"
        " on conflict (path) do update set state = excluded.state",
        source,
        state,
    )
    return n_copied
