"""A run as a Dask worker has it, and how its settings, study and shards travel there."""

import gc
import io
import pickle
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Any, Protocol

from langgap.core.calls.cache import Cache, open_postgres
from langgap.core.calls.caller import Caller
from langgap.core.calls.keys import Keys, is_masked, masked
from langgap.core.calls.network import prepare_network
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.files.digest import code_version
from langgap.core.models.apps.section import written_keys
from langgap.core.models.openai.windows import Stated
from langgap.core.runs.options import RunOptions
from langgap.core.runs.providers import Providers
from langgap.core.runs.shared_run import SharedGate, SharedRun
from langgap.core.settings import AppSettings, Config, ModelSettings, load_cache_url, load_config

OTHER_CODE = "Its langgap differs from the flow's. Install the same one on both."
_WATCH_SECONDS = 0.25

_lock = threading.Lock()

_LOCK = type(threading.Lock())

_WITHHELD = AppSettings()


@dataclass(frozen=True)
class RunDescription:
    """What a worker needs to join a run. It holds no key and no password."""

    run_id: str
    code_version: str
    config: Config
    options: RunOptions
    namespace: str
    attempt: str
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
        prepare_network()  # The worker's .env may name a proxy.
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
                attempt=description.attempt,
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


class Host(Protocol):
    """The run as one process has it. The other process puts its own in its place."""

    cache: Cache
    providers: Providers


@dataclass(frozen=True)
class PackedStudy:
    """A study that both sides hold. Shards name its frozen parts by number.

    So a shard does not drag a whole test or task along, and comes back with the very objects that
    it left with.
    """

    study: object
    parts: Sequence[object]
    numbers: dict[int, int]  # By the id of a part.

    def pack(self, shard: object) -> bytes:
        file = io.BytesIO()
        _Pickler(file, lambda value: self.numbers.get(id(value))).dump(shard)
        return file.getvalue()

    def unpack(self, content: bytes) -> Any:
        return _Unpickler(io.BytesIO(content), self.parts.__getitem__).load()


def pack_study(study: object, host: Host) -> tuple[PackedStudy, bytes]:
    """Pickle a study, with names in place of its locks and of what belongs to this process."""
    names = {id(value): name for name, value in _own_parts(host).items()}
    parts: dict[int, object] = {}

    def name_of(value: Any) -> str | None:
        if is_dataclass(type(value)) and value.__dataclass_params__.frozen:
            parts[id(value)] = value
        return "lock" if isinstance(value, _LOCK) else names.get(id(value))

    file = io.BytesIO()
    pickler = _Pickler(file, name_of)
    pickler.dump(study)
    listed = list(parts.values())
    pickler.dump(listed)
    return _numbered(study, listed), file.getvalue()


def unpack_study(content: bytes, host: Host) -> PackedStudy:
    own = _own_parts(host)
    unpickler = _Unpickler(
        io.BytesIO(content), lambda name: threading.Lock() if name == "lock" else own[name]
    )
    return _numbered(unpickler.load(), unpickler.load())


def _numbered(study: object, parts: list[object]) -> PackedStudy:
    return PackedStudy(study, parts, {id(part): number for number, part in enumerate(parts)})


def _own_parts(host: Host) -> dict[str, object]:
    return {"run": host, "cache": host.cache, "halt": host.providers.halt}


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, name_of: Callable[[object], object]) -> None:
        super().__init__(file)
        self._name_of = name_of

    def persistent_id(self, obj: object) -> object:
        return self._name_of(obj)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, find: Callable[[Any], object]) -> None:
        super().__init__(file)
        self._find = find

    def persistent_load(self, pid: object) -> object:
        return self._find(pid)


def without_keys(config: Config) -> Config:
    """Return the flow's settings without the keys in them. Each worker has its own."""
    apps = {name: _WITHHELD if written_keys(app) else app for name, app in config.apps.items()}
    return _with_bodies(config.model_copy(update={"apps": apps}), lambda _, body: masked(body))


def with_own_keys(config: Config) -> Config:
    """Fill the keys in from this machine's settings, where those are otherwise the same."""

    def own_body(name: str, body: dict[str, Any]) -> dict[str, Any]:
        if not is_masked(body):
            return body
        own = load_config().models.get(name, ModelSettings()).extra_body
        return own if masked(own) == body else body

    apps = {name: app for name, app in config.apps.items() if app != _WITHHELD}
    if apps != config.apps:
        apps = load_config().apps | apps
    return _with_bodies(config.model_copy(update={"apps": apps}), own_body)


def _with_bodies(config: Config, change: Callable[[str, dict[str, Any]], Any]) -> Config:
    models = {
        name: model.model_copy(update={"extra_body": change(name, model.extra_body)})
        for name, model in config.models.items()
    }
    return config.model_copy(update={"models": models})
