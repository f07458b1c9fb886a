"""A run as a worker has it: its own connections, keys and models, and no folder."""

import gc
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from langgap.core.calls.cache import Cache, open_postgres
from langgap.core.calls.caller import Caller
from langgap.core.calls.keys import Keys
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.files.digest import code_version
from langgap.core.models.openai.windows import Stated
from langgap.core.runs.cluster.config import with_own_keys
from langgap.core.runs.cluster.gate import SharedGate
from langgap.core.runs.cluster.packing import PackedStudy, unpack_study
from langgap.core.runs.cluster.shared_run import SharedRun
from langgap.core.runs.options import RunOptions
from langgap.core.runs.providers import Providers
from langgap.core.settings import Config, load_cache_url

OTHER_CODE = "Its langgap differs from the flow's. Install the same one on both."
_WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class RunDescription:
    """What a worker needs to join a run. It holds no key and no password."""

    run_id: str
    code_version: str
    config: Config
    options: RunOptions
    namespace: str
    identities: dict[str, str]  # By the name of a model or translator.
    windows: dict[str, Stated | None]
    digest: str  # Of the packed study.


class WorkerRun:
    """Stands in for `Run` in the stages. It closes itself when the run ends or is killed."""

    plan = None

    def __init__(self, description: RunDescription, keys: Keys) -> None:
        self._notes: set[str] = set()
        self.n_users = 0
        if code_version() != description.code_version:
            raise RunStopped(OTHER_CODE)
        if not (url := load_cache_url()):
            raise RunStopped("LANGGAP_CACHE_URL is not set. Set it as it is set for the flow.")
        with ExitStack() as resources:
            db = resources.enter_context(closing(open_postgres(url)))
            self.cache, self._shared = Cache(db), SharedRun(db, description.run_id)
            if self._shared.is_going() is None:
                raise RunStopped(f"{db.name} is not the flow's cache. Check LANGGAP_CACHE_URL.")
            self.providers = Providers(
                with_own_keys(description.config),
                description.options,
                Caller(self.cache, self._shared),
                description.namespace,
                keys,
                shared_gate=partial(SharedGate, self._shared),
                windows=description.windows,
            )
            resources.callback(self.providers.close)
            for name, expected in description.identities.items():
                if (found := self.providers.identity(name)) != expected:
                    raise RunStopped(
                        f"{name} is '{found}' here, but '{expected}' for the flow. Give both the "
                        "same address, or the same files and precision."
                    )
            self.packed_study: PackedStudy = unpack_study(
                self._shared.get_study(description.digest), self
            )
            self._resources = resources.pop_all()

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self._shared.send_message("note", text)

    def watch(self, retire: Callable[[], bool]) -> None:
        """Wait for the run's end. `retire` tells whether the last stage has left."""
        with suppress(LanggapError):
            while self._shared.is_going():
                time.sleep(_WATCH_SECONDS)
        self.providers.stop()
        while not retire():
            time.sleep(_WATCH_SECONDS)
        self._resources.close()
        # The study refers back to this, and a local model's weights must not wait for the next run.
        vars(self).clear()
        gc.collect()


_lock = threading.Lock()
_worker_runs: dict[str, WorkerRun] = {}


@contextmanager
def joining(description: RunDescription, keys: Keys) -> Iterator[WorkerRun]:
    """Yield the run as this process has it, which all its threads share."""
    name = f"{description.run_id} {description.digest}"

    def retire() -> bool:
        with _lock:
            return not _worker_runs[name].n_users and bool(_worker_runs.pop(name))

    with _lock:
        if name not in _worker_runs:
            with _naming_worker(LanggapError):
                _worker_runs[name] = WorkerRun(description, keys)
            threading.Thread(target=_worker_runs[name].watch, args=[retire], daemon=True).start()
        worker_run = _worker_runs[name]
        worker_run.n_users += 1
    try:
        with _naming_worker(InputError):
            yield worker_run
    finally:
        with _lock:
            worker_run.n_users -= 1


@contextmanager
def _naming_worker(kind: type[LanggapError]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        host = socket.gethostname()
        raise RunStopped(f"A Dask worker on {host} cannot take part. {error}") from None
