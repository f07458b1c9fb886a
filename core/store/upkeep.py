"""Remove runs and cached replies."""

import os
import shutil
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from langgap.core.errors import InputError
from langgap.core.options import require
from langgap.core.store.faults import using_cache, writing_to
from langgap.core.store.layout import Store
from langgap.core.store.warehouse import rebuild

CACHE_COLUMNS = ("kind", "model", "namespace", "n_entries", "n_bytes", "last_used_at")
_CACHE_CONTENTS = """
    select 'reply', model, nullif(namespace, ''), count(*), sum(length(cast(reply as blob))),
        datetime(max(used_at), 'unixepoch')
    from replies
    group by model, namespace
    union all
    select 'parsed file', null, null, count(*), sum(length(cast(value as blob))),
        datetime(max(used_at), 'unixepoch')
    from parsed_files
    group by null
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


def remove_runs(store: Store, run_ids: Sequence[str]) -> None:
    """Remove each run whole, or none if any id is unknown."""
    store.require()
    removed = store.staging_dir / "removed"
    with writing_to(store.root), FileLock(store.lock_path):
        known = {path.name for path in store.runs_dir.glob("*") if path != store.schemas_dir}
        if unknown := [run_id for run_id in run_ids if run_id not in known]:
            raise InputError(
                f"There is no run {', '.join(map(repr, unknown))} in {store.root}, so nothing was "
                "removed. `langgap runs list` shows the ids."
            )
        store.staging_dir.mkdir(exist_ok=True)
        for run_id in dict.fromkeys(run_ids):
            # One rename hides all of a run's files, and needs no room on a full disk.
            shutil.rmtree(removed, ignore_errors=True)
            (store.runs_dir / run_id).rename(removed)
        shutil.rmtree(removed)
    rebuild(store)


def cache_contents(store: Store) -> list[tuple[object, ...]]:
    """Return rows of `CACHE_COLUMNS`."""
    store.require()
    if not store.cache_path.exists():
        return []
    with using_cache(store.cache_path), closing(_open_cache(store)) as db:
        return db.execute(_CACHE_CONTENTS).fetchall()


def cache_size(store: Store) -> int:
    """Return the bytes that the cache takes on disk."""
    paths = (store.cache_path, Path(f"{store.cache_path}-wal"))
    return sum(path.stat().st_size for path in paths if path.exists())


def prune_cache(store: Store, criteria: Criteria, *, dry_run: bool) -> tuple[int, int]:
    """Return how many replies and parsed files match. Remove them and shrink the file."""
    store.require()
    if not store.cache_path.exists():
        return 0, 0
    days = criteria.unused_days
    values = {
        "before": days and time.time() - days * _DAY_SECONDS,
        "model": criteria.model,
        "namespace": criteria.namespace,
    }
    is_unused = "(:before is null or used_at < :before)"
    choices = (
        f"from replies where {is_unused} and model = coalesce(:model, model)"
        " and namespace = coalesce(:namespace, namespace)",
        f"from parsed_files where {is_unused} and coalesce(:model, :namespace) is null",
    )
    with using_cache(store.cache_path), closing(_open_cache(store)) as db:
        if dry_run:
            counts = [db.execute(f"select count(*) {c}", values).fetchone()[0] for c in choices]
        else:
            with db:
                counts = [db.execute(f"delete {c}", values).rowcount for c in choices]
            db.execute("vacuum")
            db.execute("pragma wal_checkpoint(truncate)")
    return counts[0], counts[1]


def _open_cache(store: Store) -> sqlite3.Connection:
    if os.access(store.root, os.W_OK):
        return sqlite3.connect(store.cache_path, timeout=60)
    return store.peek_at_cache()
