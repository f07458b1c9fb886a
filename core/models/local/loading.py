"""Open a local model: import its libraries late and quietly, and name its faults."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from langgap.core.calls.progress import check_halt
from langgap.core.errors import InputError, missing_extra

if TYPE_CHECKING:
    from langgap.core.models.local.files import ModelFiles

# The lazy imports in transformers fail when two threads start them together, and while it loads a
# model it changes process-wide state in torch.
OPENING = threading.Lock()
POLL_SECONDS = 0.1


def has_extra() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_extra(feature: str, remedy: str = "Run") -> None:
    if not has_extra():
        raise missing_extra(feature, "local", remedy)


def locate(name: str) -> "ModelFiles":
    """Find a model's files, without importing torch."""
    with OPENING:
        _quieten_hub()
        from langgap.core.models.local.files import find_model

        return find_model(name)


@contextmanager
def importing_transformers() -> Iterator[None]:
    with OPENING:
        # Spinning threads make torch over 20 times slower when anything else wants a core.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        # oneDNN keeps code for each shape of product, and its 1,024 shapes take half a gigabyte.
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, "256")
        _quieten_transformers()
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


def _quieten_transformers() -> None:
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if "TRANSFORMERS_VERBOSITY" not in os.environ:
        transformers_logging.set_verbosity(logging.CRITICAL)


@contextmanager
def holding(lock: threading.Lock, halt: threading.Event) -> Iterator[None]:
    """Hold a lock, unless the run is halted first."""
    while not lock.acquire(timeout=POLL_SECONDS):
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
        raise InputError(f"hf:{name} {fault}: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
