"""What lies where in the processed folder, its format version, and faults in writing to it."""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb
from filelock import FileLock

from langgap.core.errors import InputError, RunStopped

FORMAT_VERSION = 2
CACHE_VERSION = 2  # Of the cache and the batch ledger, which `core/calls/` migrates.
WRITING_FAULTS = (
    OSError,
    sqlite3.OperationalError,
    duckdb.IOException,
    duckdb.TransactionException,  # A commit that could not be logged.
    duckdb.FatalException,  # A checkpoint that could not be written.
)


class Store:
    """The processed folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.runs_dir = root / "runs"
        # Holds a file without rows for each table, where the views find it as they do a run.
        self.schemas_dir = self.runs_dir / "schemas"
        self.summaries_dir = root / "summaries"
        # Holds what is being written, on the same disk, so that a rename can publish it.
        self.staging_dir = root / "staging"
        self.warehouse_path = root / "warehouse.duckdb"
        # Holds the file that `warehouse_path` links to, and those that it linked to lately.
        self.warehouses_dir = root / "warehouses"
        self.report_path = root / "report.html"
        self.questions_dir = root / "questions"
        self.cache_path = root / "cache.sqlite"
        self.health_path = root / "checked.json"
        self.lock_path = root / "store.lock"
        self._version_path = root / "format-version"

    def run_folders(self) -> dict[str, Path]:
        """Return the folders that describe a run, by name. `health.survey` checks them."""
        described = self.runs_dir.glob("*/runs.parquet")
        return {path.parent.name: path.parent for path in sorted(described)}

    def exists(self) -> bool:
        """Return whether a store is here. One in a newer format is refused."""
        # A missing or damaged cache is for those who need one to report.
        with suppress(sqlite3.Error), closing(self.peek_at_cache()) as db:
            [(version,)] = db.execute("pragma user_version")
            self.check_version(version, self.cache_path, CACHE_VERSION)
        return self.version() is not None

    def version(self) -> int | None:
        """Return the format that the store is in, or None without one. A newer one is refused."""
        if not self._version_path.is_file():
            return None
        text = self._version_path.read_text(encoding="utf-8", errors="replace").strip()
        if not text.isdecimal():
            raise InputError(f"{self._version_path} must hold a number. Restore it from a backup.")
        self.check_version(int(text), self.root)
        return int(text)

    def require(self) -> None:
        """Refuse a folder that holds no store."""
        if not self.exists():
            raise InputError(
                f"There are no results in {self.root}. Run `langgap qa` first, or point "
                "LANGGAP_DATA_DIR at the folder that holds your results."
            )

    def peek_at_cache(self) -> sqlite3.Connection:
        """Open the cache so that nothing is written or left behind, also in a read-only folder."""
        # Reading the file's header by hand would release the locks that SQLite holds on it.
        is_immutable = not Path(f"{self.cache_path}-wal").exists()
        address = f"{self.cache_path.absolute().as_uri()}?mode=ro&immutable={is_immutable:d}"
        return sqlite3.connect(address, uri=True)

    def create(self) -> None:
        """Make the store unless it is there."""
        if os.sep == "/" and re.search(r"[\\\ud800-\udfff]", str(self.root)):
            raise InputError(
                f"DuckDB cannot open {str(self.root)!a}, which holds a backslash or is not UTF-8. "
                "Rename that folder, or point LANGGAP_DATA_DIR elsewhere."
            )
        with writing_to(self.root):
            is_new = not self.exists()
            self.runs_dir.mkdir(parents=True, exist_ok=True)
            self.staging_dir.mkdir(exist_ok=True)
            if is_new:
                with FileLock(self.lock_path):
                    self.write_version()

    def write_version(self) -> None:
        """Mark the store as being in this release's format. The caller holds its lock."""
        draft = self.staging_dir / self._version_path.name
        draft.write_text(f"{FORMAT_VERSION}\n", encoding="utf-8")
        sync(draft)
        draft.replace(self._version_path)

    @contextmanager
    def drafts(self, name: str) -> Iterator[Path]:
        """Yield an empty folder that ends with the block. The caller holds the store's lock."""
        folder = self.staging_dir / name
        shutil.rmtree(folder, ignore_errors=True)  # A killed process may have left it.
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @staticmethod
    def check_version(version: int, path: Path | str, newest: int = FORMAT_VERSION) -> None:
        if version > newest:
            raise InputError(
                f"{path} is in format {version}, and this langgap knows formats up to "
                f"{newest}. Upgrade langgap. Nothing was changed."
            )


def sync(path: Path) -> None:
    """Put a file on the disk before a rename publishes it."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def cause_of(error: Exception) -> str:
    """Return why a write failed, in one line."""
    return getattr(error, "strerror", None) or str(error).splitlines()[0]


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Stop the run if the block cannot write."""
    try:
        yield
    except WRITING_FAULTS as error:
        raise RunStopped(
            f"Cannot write to {folder}: {cause_of(error)}. Free some space, make the folder "
            "writable, or point LANGGAP_DATA_DIR elsewhere. Earlier results are untouched."
        ) from None


@contextmanager
def using_cache(path: Path) -> Iterator[None]:
    """Stop if the block cannot write the cache, or finds it damaged."""
    try:
        with writing_to(path.parent):
            yield
    except sqlite3.DatabaseError as error:
        raise RunStopped(
            f"{path} is damaged ({error}). Restore it from a backup, or move it away "
            "and pay for its calls again."
        ) from None
