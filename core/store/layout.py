"""What lies where in the processed folder, and its format version."""

import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from langgap.core.errors import InputError
from langgap.core.store.faults import writing_to

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Store:
    """The processed folder."""

    root: Path

    @property
    def runs_dir(self) -> Path:
        return self.root / "runs"

    @property
    def schemas_dir(self) -> Path:
        """Holds a file without rows for each table, where the views find it as they do a run."""
        return self.runs_dir / "schemas"

    @property
    def summaries_dir(self) -> Path:
        return self.root / "summaries"

    @property
    def staging_dir(self) -> Path:
        """Holds what is being written, on the same disk, so that a rename can publish it."""
        return self.root / "staging"

    @property
    def warehouse_path(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def warehouses_dir(self) -> Path:
        """Holds the file that `warehouse_path` links to, and those that it linked to lately."""
        return self.root / "warehouses"

    @property
    def report_path(self) -> Path:
        return self.root / "report.html"

    @property
    def cache_path(self) -> Path:
        return self.root / "cache.sqlite"

    @property
    def lock_path(self) -> Path:
        return self.root / "store.lock"

    @property
    def _version_path(self) -> Path:
        return self.root / "format-version"

    def run_folders(self) -> dict[str, Path]:
        """Return the published runs, by id."""
        described = self.runs_dir.glob("*/runs.parquet")
        return {path.parent.name: path.parent for path in sorted(described)}

    def exists(self) -> bool:
        """Return whether a store is here. One in a newer format is refused."""
        # A missing or damaged cache is for those who need one to report.
        with suppress(sqlite3.Error), closing(self.peek_at_cache()) as db:
            self.check_version(db.execute("pragma user_version").fetchone()[0], self.cache_path)
        if not self._version_path.is_file():
            return False
        text = self._version_path.read_text(encoding="utf-8", errors="replace").strip()
        if not text.isdecimal():
            raise InputError(f"{self._version_path} must hold a number. Restore it from a backup.")
        self.check_version(int(text), self.root)
        return True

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
        with writing_to(self.root):
            is_new = not self.exists()
            self.runs_dir.mkdir(parents=True, exist_ok=True)
            self.staging_dir.mkdir(exist_ok=True)
            if is_new:
                with FileLock(self.lock_path):
                    draft = self.staging_dir / self._version_path.name
                    draft.write_text(f"{FORMAT_VERSION}\n", encoding="utf-8")
                    draft.replace(self._version_path)

    @staticmethod
    def check_version(version: int, path: Path | str) -> None:
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is in format {version}, and this langgap knows formats up to "
                f"{FORMAT_VERSION}. Upgrade langgap. Nothing was changed."
            )


def sync(path: Path) -> None:
    """Put a file on the disk before a rename publishes it."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
