"""A run as a worker has it: its own connections, keys and models, and no folder."""

import gc
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

from langgap.core.cluster.board import Board
from langgap.core.cluster.gate import SharedGate
from langgap.core.cluster.parcel import Parcel, unpack_study
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.keys import Keys
from langgap.core.models.caller import Caller
from langgap.core.models.providers import Providers
from langgap.core.options import RunOptions
from langgap.core.settings import Config, load_cache_url
from langgap.core.store.cache import Cache, fingerprint
from langgap.core.store.database import open_postgres

OTHER_CODE = "Its langgap differs from the flow's. Install the same one on both."
_WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class Briefing:
    """What a worker needs to join a run. It holds no key and no password."""

    run_id: str
    code_version: str
    config: Config
    options: RunOptions
    namespace: str
    identities: dict[str, str]  # By the name of a model or translator.
    digest: str  # Of the study's parcel.


class Outpost:
    """Stands in for `Run` in the stages. It closes itself when the run ends or is killed."""

    plan = None

    def __init__(self, briefing: Briefing, keys: Keys) -> None:
        self._notes: set[str] = set()
        self.n_users = 0
        if code_version() != briefing.code_version:
            raise RunStopped(OTHER_CODE)
        if not (url := load_cache_url()):
            raise RunStopped("LANGGAP_CACHE_URL is not set. Set it as it is set for the flow.")
        with ExitStack() as resources:
            db = resources.enter_context(closing(open_postgres(url)))
            self.cache, self._board = Cache(db), Board(db, briefing.run_id)
            if self._board.is_going() is None:
                raise RunStopped(f"{db.name} is not the flow's cache. Check LANGGAP_CACHE_URL.")
            self.providers = Providers(
                briefing.config,
                briefing.options,
                Caller(self.cache, self._board),
                briefing.namespace,
                keys,
                shared_gate=partial(SharedGate, self._board),
            )
            resources.callback(self.providers.close)
            for name, expected in briefing.identities.items():
                if (found := self.providers.identity(name)) != expected:
                    raise RunStopped(
                        f"{name} is '{found}' here, but '{expected}' for the flow. Give both the "
                        "same address, or the same files and precision."
                    )
            self.parcel: Parcel = unpack_study(self._board.get_parcel(briefing.digest), self)
            self._resources = resources.pop_all()

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self._board.post("note", text)

    def watch(self, retire: Callable[[], bool]) -> None:
        """Wait for the run's end. `retire` tells whether the last stage has left."""
        with suppress(LanggapError):
            while self._board.is_going():
                time.sleep(_WATCH_SECONDS)
        self.providers.stop()
        while not retire():
            time.sleep(_WATCH_SECONDS)
        self._resources.close()
        # The study refers back to this, and a local model's weights must not wait for the next run.
        vars(self).clear()
        gc.collect()


_lock = threading.Lock()
_outposts: dict[str, Outpost] = {}


@contextmanager
def visiting(briefing: Briefing, keys: Keys) -> Iterator[Outpost]:
    """Yield this process's outpost of the run, which all its threads share."""
    name = f"{briefing.run_id} {briefing.digest}"

    def retire() -> bool:
        with _lock:
            return not _outposts[name].n_users and bool(_outposts.pop(name))

    with _lock:
        if name not in _outposts:
            with _naming_worker(LanggapError):
                _outposts[name] = Outpost(briefing, keys)
            threading.Thread(target=_outposts[name].watch, args=[retire], daemon=True).start()
        outpost = _outposts[name]
        outpost.n_users += 1
    try:
        with _naming_worker(InputError):
            yield outpost
    finally:
        with _lock:
            outpost.n_users -= 1


@contextmanager
def _naming_worker(kind: type[LanggapError]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        host = socket.gethostname()
        raise RunStopped(f"A Dask worker on {host} cannot take part. {error}") from None


@cache
def code_version() -> str:
    """Hash the core's code. Two commits may share a version number and score differently."""
    root = Path(str(files("langgap.core")))
    paths = sorted(path for kind in ("py", "sql") for path in root.rglob(f"*.{kind}"))
    return fingerprint([path.read_text(encoding="utf-8") for path in paths])
