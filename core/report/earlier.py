"""A store as it stood just after one of its runs."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from langgap.core.errors import InputError
from langgap.core.store.layout import Store, writing_to
from langgap.core.warehouse.database import fetch, snapshot
from langgap.core.warehouse.summaries import folder_of

_UP_TO = """
    select run_id from runs where started_at <= (select started_at from runs where run_id = ?)
"""


@contextmanager
def as_after(store: Store, run_id: str) -> Iterator[Store]:
    """Leave the later runs out of a temporary store.

    Filtering the views would not do: the summaries need hold only the latest runs' comparisons.
    """
    with snapshot(store) as db:
        kept = [row["run_id"] for row in fetch(db, _UP_TO, run_id)]
    if not kept:
        raise InputError(
            f"--run: there is no run {run_id!r} in {store.root}. `langgap runs list` shows the ids."
        )
    with TemporaryDirectory(prefix="langgap-") as folder:
        earlier = Store(Path(folder))
        earlier.create()
        with writing_to(earlier.root):
            for name in kept:
                (earlier.runs_dir / name).symlink_to(store.runs_dir.absolute() / name)
            # These spare it from checking and summarising every run again.
            derived = [*folder_of(store).glob("*"), *store.schemas_dir.glob("*"), store.health_path]
            for path in filter(Path.is_file, derived):
                copy = earlier.root / path.relative_to(store.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        yield earlier
