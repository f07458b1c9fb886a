"""How far each stage of a run has come, and whether the run is to halt."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from langgap.core.errors import RunStopped

Snapshot = Mapping[str, tuple[int, int]]  # By stage: rows done, rows in all.

# A flow's parameters are plain data, so a terminal hands over its progress bars here.
display: ContextVar[Callable[[Snapshot], None] | None] = ContextVar("display", default=None)


@dataclass
class Job:
    """One stage's work on one shard. Its calls are booked under this stage and language."""

    stage: str
    language: str
    n_rows: int
    share_done: float = 0.0
    replied_at: float | None = None  # When its latest reply came, on the monotonic clock.

    def advance(self, share: float) -> None:
        self.share_done = min(1.0, self.share_done + share)


class Progress:
    """Counts rows by stage, for any number of threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals: Counter[str] = Counter()
        self._finished: Counter[str] = Counter()
        self._active: dict[int, Job] = {}

    def expect(self, stage: str, n_rows: int) -> None:
        with self._lock:
            self._totals[stage] += n_rows

    def begin(self, stage: str, language: str, n_rows: int) -> Job:
        """Count a shard's rows as done in part, as far as the job advances."""
        job = Job(stage, language, n_rows)
        with self._lock:
            self._active[id(job)] = job
        return job

    def finish(self, job: Job) -> None:
        with self._lock:
            del self._active[id(job)]
            self._finished[job.stage] += job.n_rows

    @contextmanager
    def job(self, stage: str, language: str, n_rows: int) -> Iterator[Job]:
        """Count rows as done if the block ends well, and not at all if it is to be retried."""
        job = self.begin(stage, language, n_rows)
        try:
            yield job
        except BaseException:
            job.n_rows = 0
            raise
        finally:
            self.finish(job)

    def snapshot(self) -> Snapshot:
        with self._lock:
            done = {stage: float(self._finished[stage]) for stage in self._totals}
            for job in self._active.values():
                if job.stage in done:
                    done[job.stage] += job.share_done * job.n_rows
            return {stage: (int(done[stage]), total) for stage, total in self._totals.items()}


def check_halt(halt: threading.Event, seconds: float = 0) -> None:
    """Raise RunStopped if the run is halted now, or while this sleeps for some seconds."""
    if halt.wait(seconds):
        raise RunStopped("The run was stopped.")
