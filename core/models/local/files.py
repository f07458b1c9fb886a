"""Where a local model's files are: in a folder, or in the Hugging Face cache."""

import hashlib
import json
import logging
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors

from langgap.core.calls.progress import check_halt
from langgap.core.errors import InputError
from langgap.core.models.local.loading import POLL_SECONDS, blame_model, first_line
from langgap.core.store.interrupts import in_background

logger = logging.getLogger(__name__)

# In the order in which transformers looks for them.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_TOKENIZERS = {"tokenizer.json", "tokenizer_config.json", "vocab.json", "spiece.model"}
_SETTINGS_SUFFIXES = (".json", ".jinja", ".model", ".spm", ".tiktoken", ".txt")
_TRAINING_LOGS = ("_results.json", "trainer_state.json")  # They can outweigh the tokenizer.
_HUB_TIMEOUT_SECONDS = 10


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


def find_model(name: str) -> ModelFiles:
    """Find a model by folder or hub name. The hub is asked only if files are missing."""
    folder = Path(name).expanduser()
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
    missing = files.missing_weights()
    if not missing or not files.commit:
        return
    logger.info("Downloading the weights of %s from Hugging Face (first use only)", files.name)

    def fetch() -> None:
        for name in missing:
            hub.hf_hub_download(files.name, name, revision=files.commit)

    # A download cannot be interrupted, so it gets a thread that a stopped run can abandon.
    download = in_background(fetch)
    while not wait([download], POLL_SECONDS).done:
        check_halt(halt)
    with _hub_faults(files.name):
        download.result()


def _in_cache(name: str) -> ModelFiles | None:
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
    with _hub_faults(name):
        listing = hub.model_info(name, timeout=_HUB_TIMEOUT_SECONDS).siblings or []
    names = {file.rfilename for file in listing if "/" not in file.rfilename}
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
            f"hf:{name} is not downloaded and could not be fetched ({first_line(error)}). "
            "Check the connection, or name a folder that holds the model."
        ) from None
