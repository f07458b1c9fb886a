"""Find a local model's files, and import the Hugging Face libraries: late, and quietly."""

import hashlib
import json
import logging
import os
import threading
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from langgap.core.calls.progress import check_halt
from langgap.core.errors import InputError, missing_extra
from langgap.core.store.interrupts import in_background

logger = logging.getLogger(__name__)

# In the order in which transformers looks for them.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
POOLING = "1_Pooling/config.json"  # Where a sentence encoder says how its tokens are pooled.
_TOKENIZERS = {"tokenizer.json", "tokenizer_config.json", "vocab.json", "spiece.model"}
_SETTINGS_SUFFIXES = (".json", ".jinja", ".model", ".spm", ".tiktoken", ".txt")
_TRAINING_LOGS = ("_results.json", "trainer_state.json")  # They can outweigh the tokenizer.
_HUB_TIMEOUT_SECONDS = 10
# The lazy imports in transformers fail when two threads start them together, and while it loads a
# model it changes process-wide state in torch.
OPENING = threading.Lock()
_POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class ModelFiles:
    """A model whose configuration and tokenizer are on disk. Its weights may not be yet."""

    name: str
    folder: Path
    weights: tuple[str, ...]
    commit: str | None = None  # None for a user's own folder.

    def version(self) -> str:
        """Return a text that changes whenever the model does."""
        if self.commit:
            return f"{self.name}@{self.commit}"
        digest = hashlib.sha256()
        with blame_model(self.name, "cannot be read"):
            for name in sorted({*self.settings(), *self.weights}):
                with (self.folder / name).open("rb") as file:
                    digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{digest.hexdigest()}"

    def settings(self) -> list[str]:
        """Return the files on disk that may hold the configuration or the tokenizer."""
        return sorted(_settings(_names(self.folder)))

    def missing_weights(self) -> list[str]:
        return [name for name in self.weights if not (self.folder / name).is_file()]


def locate(name: str) -> ModelFiles:
    """Find a model by folder or hub name. The hub is asked only if files are missing."""
    folder = Path(name).expanduser()
    with OPENING:
        _quieten_hub()
        if not folder.is_dir():
            return _in_cache(name) or _on_hub(name)
    names = _names(folder)
    _check_listing(name, names)
    files = ModelFiles(name, folder.resolve(), _weights(name, folder, names))
    if missing := files.missing_weights():
        raise InputError(f"hf:{name} is incomplete: {missing[0]} is missing. Copy it again.")
    return files


def fetch_weights(files: ModelFiles, halt: threading.Event) -> None:
    """Download the weights that are not on disk yet."""
    import huggingface_hub as hub

    missing = files.missing_weights()
    if not missing or not files.commit:
        return
    logger.info("Downloading the weights of %s from Hugging Face (first use only)", files.name)

    def fetch() -> None:
        for name in missing:
            hub.hf_hub_download(files.name, name, revision=files.commit)

    # A download cannot be interrupted, so it gets a thread that a stopped run can abandon.
    download = in_background(fetch)
    while not wait([download], _POLL_SECONDS).done:
        check_halt(halt)
    with _hub_faults(files.name):
        download.result()


def _in_cache(name: str) -> ModelFiles | None:
    import huggingface_hub as hub

    with _hub_faults(name):
        config = hub.try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    names = _names(folder)
    files = ModelFiles(name, folder, _weights(name, folder, names), commit=folder.name)
    is_whole = files.weights and not files.missing_weights() and names & _TOKENIZERS
    return files if is_whole else None


def _on_hub(name: str) -> ModelFiles:
    import huggingface_hub as hub

    with _hub_faults(name):
        listing = hub.model_info(name, timeout=_HUB_TIMEOUT_SECONDS).siblings or []
    names = {file.rfilename for file in listing if "/" not in file.rfilename}
    names |= {POOLING} & {file.rfilename for file in listing}
    _check_listing(name, names)
    with _hub_faults(name):
        # Asking by branch records its commit in the cache, where an offline run looks for it.
        folder = Path(hub.hf_hub_download(name, "config.json")).parent
        for file in _settings(names):
            if not file.endswith(_TRAINING_LOGS):
                hub.hf_hub_download(name, file, revision=folder.name)
    return ModelFiles(name, folder, _weights(name, folder, names), commit=folder.name)


def _names(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("*") if path.is_file()}


def _settings(names: Collection[str]) -> list[str]:
    return [name for name in names if name.endswith(_SETTINGS_SUFFIXES)]


def _weights(model: str, folder: Path, names: Collection[str]) -> tuple[str, ...]:
    """Return the files of one copy of the weights."""
    first = next((name for name in _WEIGHTS if name in names), None)
    if first is None:
        return ()
    if not first.endswith(".json"):
        return (first,)
    with blame_model(model, f"has a damaged {first}"):
        return tuple(sorted(set(json.loads((folder / first).read_bytes())["weight_map"].values())))


def _check_listing(model: str, names: set[str]) -> None:
    if "adapter_config.json" in names:
        raise InputError(f"hf:{model} is an adapter. Merge it into its base model first.")
    if "config.json" not in names or names.isdisjoint(_WEIGHTS):
        raise InputError(
            f"hf:{model} is not a transformers model: it needs config.json, and "
            "model.safetensors or pytorch_model.bin. Run other formats behind a server."
        )


@contextmanager
def _hub_faults(name: str) -> Iterator[None]:
    from huggingface_hub import errors as hub_errors

    try:
        yield
    except hub_errors.HFValidationError:
        raise InputError(
            f"hf:{name} is neither a folder nor a hub name such as google/flan-t5-base."
        ) from None
    except hub_errors.GatedRepoError:
        raise InputError(
            f"hf:{name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "then set HF_TOKEN or run: hf auth login"
        ) from None
    except hub_errors.RepositoryNotFoundError:
        raise InputError(
            f"hf:{name} is neither a folder nor a model on Hugging Face. "
            "Check the name, or set HF_TOKEN if it is private."
        ) from None
    except Exception as error:  # The hub lets its HTTP library's own exceptions through.
        raise InputError(
            f"hf:{name} is not downloaded and could not be fetched ({_first_line(error)}). "
            "Check the connection, or name a folder that holds the model."
        ) from None


def has_extra() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_extra(feature: str, remedy: str = "Run") -> None:
    if not has_extra():
        raise missing_extra(feature, "local", remedy)


@contextmanager
def importing_transformers() -> Iterator[None]:
    """Set up torch and quieten transformers, and let one thread at a time import them."""
    with OPENING:
        # Spinning threads make torch over 20 times slower when anything else wants a core.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        # oneDNN keeps code for each shape of product, and its 1,024 shapes take half a gigabyte.
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, "256")
        from transformers.utils import logging as transformers_logging

        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        if "TRANSFORMERS_VERBOSITY" not in os.environ:
            transformers_logging.set_verbosity(logging.CRITICAL)
        yield


def _quieten_hub() -> None:
    # Read once, when the hub is imported.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub.utils import logging as hub_logging
    from huggingface_hub.utils.tqdm import disable_progress_bars

    warnings.filterwarnings("ignore", module=r"(huggingface_hub|transformers|torch)(\.|$)")
    disable_progress_bars()
    if "HF_HUB_VERBOSITY" not in os.environ:
        hub_logging.set_verbosity(logging.CRITICAL)


@contextmanager
def holding(lock: threading.Lock, halt: threading.Event) -> Iterator[None]:
    """Hold a lock, unless the run is halted first."""
    while not lock.acquire(timeout=_POLL_SECONDS):
        check_halt(halt)
    try:
        check_halt(halt)
        yield
    finally:
        lock.release()


@contextmanager
def blame_model(name: str, fault: str) -> Iterator[None]:
    """Report any failure as the model's: bad files raise a dozen unrelated exception types."""
    try:
        yield
    except Exception as error:
        raise InputError(f"hf:{name} {fault}: {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
