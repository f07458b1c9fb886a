"""A local model in memory, and the batches that fit beside it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, PreTrainedConfig

from langgap.core.errors import InputError
from langgap.core.models.local_faults import blame_model, check_halt, holding
from langgap.core.models.local_files import ModelFiles, fetch_weights

Row = TypeVar("Row")
Result = TypeVar("Result")

_CPU_BATCH_TOKENS = 4096
_GPU_BATCH_TOKENS = 32768
_MAX_BATCH_ROWS = 64
# While it loads a model, transformers changes process-wide state in torch.
_LOADING = threading.Lock()


class Weights:
    """Loads a model when first needed, and lets one batch at a time use it."""

    def __init__(self, files: ModelFiles, config: PreTrainedConfig, halt: threading.Event) -> None:
        self._files = files
        self._config = config
        self._halt = halt
        self._lock = threading.Lock()
        self._model: Any = None
        self.device, self.precision = _choose_device()
        self._batch_tokens = _CPU_BATCH_TOKENS if self.device == "cpu" else _GPU_BATCH_TOKENS

    def run_batches(
        self,
        rows: Sequence[Row],
        size: Callable[[Row], int],
        work: Callable[[Any, Sequence[Row]], list[Result]],
    ) -> Iterator[tuple[Row, Result | None]]:
        """Yield each row's result from `work(model, batch)`: None if it alone exhausts memory."""
        # Like lengths waste little on padding, and the longest meet a lack of memory soonest.
        waiting = sorted(rows, key=size, reverse=True)
        while waiting:
            with holding(self._lock, self._halt):
                if self._model is None:
                    self._model = self._load()
                width = size(waiting[0])
                batch = waiting[: max(1, min(self._batch_tokens // width, _MAX_BATCH_ROWS))]
                results = _unless_out_of_memory(partial(work, self._model, batch))
                if results is None and len(batch) > 1:
                    self._batch_tokens = len(batch) // 2 * width
                    continue
            del waiting[: len(batch)]
            if results is None:
                yield batch[0], None
            else:
                yield from zip(batch, results, strict=True)

    def _load(self) -> Any:
        files = self._files
        fetch_weights(files, self._halt)
        kind: Any = (
            AutoModelForSeq2SeqLM if self._config.is_encoder_decoder else AutoModelForCausalLM
        )
        with holding(_LOADING, self._halt), blame_model(files.name, "could not be loaded"):
            model, report = kind.from_pretrained(
                files.folder,
                dtype=getattr(torch, self.precision),
                local_files_only=True,
                trust_remote_code=False,
                weights_only=True,
                output_loading_info=True,
            )
            model.to(self.device).eval()
        # Missing weights are filled with random numbers, which would score as a bad model.
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"hf:{files.name} lacks {len(missing)} of its weights, such as {missing[0]}. "
                "Save or download it again."
            )
        # One pass over a long batch can take many seconds on a CPU; one layer does not.
        for module in model.modules():
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:
                    layer.register_forward_pre_hook(lambda *_: check_halt(self._halt))
        return model


def pad_batch(model: Any, rows: Sequence[Sequence[int]], pad_id: int) -> dict[str, torch.Tensor]:
    """Return a model's inputs. A causal model continues the last token, so it pads on the left."""
    width = max(map(len, rows))
    ids = torch.full((len(rows), width), pad_id)
    mask = torch.zeros_like(ids)
    for number, row in enumerate(rows):
        start = 0 if model.config.is_encoder_decoder else width - len(row)
        ids[number, start : start + len(row)] = torch.tensor(row)
        mask[number, start : start + len(row)] = 1
    return {"input_ids": ids.to(model.device), "attention_mask": mask.to(model.device)}


def _choose_device() -> tuple[str, str]:
    # Never float16: models trained in bfloat16, T5 among them, overflow in it.
    if torch.cuda.is_available():
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", "bfloat16" if has_bfloat16 else "float32"
    return "mps" if torch.backends.mps.is_available() else "cpu", "float32"


def _unless_out_of_memory(work: Callable[[], Result]) -> Result | None:
    try:
        with torch.inference_mode():
            return work()
    except (MemoryError, torch.OutOfMemoryError):
        return None
    except RuntimeError as error:
        # The CPU and MPS allocators have no exception type of their own.
        signs = ("out of memory", "DefaultCPUAllocator", "Invalid buffer size")
        if any(sign in str(error) for sign in signs):
            return None
        raise
