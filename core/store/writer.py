"""Write a run's tables aside, then publish them all with one rename."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from more_itertools import chunked

from langgap.core.errors import RunStopped
from langgap.core.store.interrupts import uninterrupted
from langgap.core.store.layout import Store, sync, writing_to
from langgap.core.store.schemas import SCHEMAS

Record = Mapping[str, Any]

_ROWS_PER_GROUP = 4096
_ROWS_PER_BATCH = 256
_BYTES_PER_GROUP = 32_000_000  # A prompt may hold a whole document.


class RunWriter:
    """Streams records to one Parquet file per table. Any thread may add."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store = store
        self._run_id = run_id
        self._folder = store.staging_dir / run_id
        self._lock = threading.Lock()
        self._waiting: dict[str, list[pa.Table]] = defaultdict(list)
        self._n_bytes = 0
        self._files: dict[str, pq.ParquetWriter] = {}
        self._fault: Exception | None = None
        self._claim = FileLock(f"{self._folder}.lock", thread_local=False)
        with writing_to(store.root), FileLock(store.lock_path):
            _remove_abandoned(store.staging_dir)
            self._claim.acquire()
            self._folder.mkdir()

    def add(self, table: str, records: Iterable[Record]) -> None:
        with self._lock:
            # Converting holds the interpreter, so a whole group at once would stall every call.
            rows = [{"run_id": self._run_id, **record} for record in records]
            waiting = self._waiting[table]
            for some in chunked(rows, _ROWS_PER_BATCH):
                waiting.append(pa.Table.from_pylist(some, SCHEMAS[table]))
                self._n_bytes += waiting[-1].get_total_buffer_size()
            if sum(map(len, waiting)) >= _ROWS_PER_GROUP or self._n_bytes >= _BYTES_PER_GROUP:
                uninterrupted(self._flush)

    def publish(self, announce: Callable[[Path], None], only: Collection[str] = SCHEMAS) -> None:
        """Make the run, or only some of its tables, appear in the store.

        Just before, `announce` gets its folder, with the store locked.
        """
        with self._lock, self._writing():
            self._flush()
            for table, file in self._files.items():
                file.close()
                if table in only:
                    sync(self._path(table))
                else:
                    self._path(table).unlink()
            with FileLock(self._store.lock_path):
                announce(self._folder)
                self._folder.rename(self._store.runs_dir / self._run_id)

    def close(self) -> None:
        """Remove whatever was not published."""
        for file in self._files.values():
            with suppress(OSError):
                file.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._claim.release()
        with suppress(OSError):
            Path(self._claim.lock_file).unlink()

    def _path(self, table: str) -> Path:
        return self._folder / f"{table}.parquet"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Refuse every write after one that broke off, which has lost rows or half a file."""
        if self._fault:
            raise self._fault
        try:
            with writing_to(self._store.root):
                yield
        except BaseException as error:
            self._fault = error if isinstance(error, Exception) else RunStopped("Interrupted.")
            raise

    def _flush(self) -> None:
        with self._writing():
            while self._waiting:
                table, batches = self._waiting.popitem()
                if not batches:
                    continue
                if table not in self._files:
                    self._files[table] = open_parquet(self._path(table), SCHEMAS[table])
                self._files[table].write_table(pa.concat_tables(batches))
        self._n_bytes = 0


def open_parquet(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Start one of a run's files, with the checksums that reveal damage."""
    return pq.ParquetWriter(path, schema, compression="zstd", write_page_checksum=True)


def _remove_abandoned(staging_dir: Path) -> None:
    """Remove what killed runs left. A live run holds its lock."""
    for lock_path in staging_dir.glob("*.lock"):
        with suppress(Timeout):
            with FileLock(lock_path, blocking=False):
                shutil.rmtree(lock_path.with_suffix(""), ignore_errors=True)
            lock_path.unlink(missing_ok=True)
