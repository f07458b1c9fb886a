"""A local model in memory: what its configuration says, and the batches that fit beside it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Any, TypeVar

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, PreTrainedConfig
from transformers.models.auto import modeling_auto

from langgap.core.calls.progress import check_halt
from langgap.core.errors import InputError
from langgap.core.models.local.loading import (
    OPENING,
    ModelFiles,
    blame_model,
    fetch_weights,
    holding,
)

_GENERATING_HEADS = ("ForCausalLM", "ForConditionalGeneration", "LMHeadModel", "MTModel")
# A model whose state is more than keys and values would share a prefix wrongly, and in silence.
# So only these types take the short cuts, and the tests hold each to a plain forward pass.
TESTED_TYPES = {
    "bloom",
    "cohere",
    "cohere2",
    "deepseek_v3",
    "falcon",
    "gemma",
    "gemma2",
    "gemma3",
    "gemma3_text",
    "glm4",
    "gpt2",
    "gpt_neox",
    "gpt_oss",
    "gptj",
    "granite",
    "llama",
    "mistral",
    "mixtral",
    "olmo2",
    "olmo3",
    "opt",
    "phi",
    "phi3",
    "qwen2",
    "qwen2_moe",
    "qwen3",
    "qwen3_moe",
    "smollm3",
    "stablelm",
    "xglm",
}

Row = TypeVar("Row")
Result = TypeVar("Result")
_CPU_BATCH_TOKENS = 4096
_GPU_BATCH_TOKENS = 32768
_MAX_BATCH_ROWS = 64
# One more pass through a model takes about as long as this many more tokens.
_CPU_PASS_COST = 64
_GPU_PASS_COST = 2048


def read_config(files: ModelFiles) -> PreTrainedConfig:
    """Return the configuration of a model that generates text, and refuse any other."""
    config = _any_config(files)
    generating_types = (
        modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
        if config.is_encoder_decoder
        else modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    )
    # The type is not enough: transformers will load BERT as a causal model, and it writes noise.
    kind = (config.architectures or ["model of unstated architecture"])[0]
    if config.model_type not in generating_types or not kind.endswith(_GENERATING_HEADS):
        raise InputError(
            f"hf:{files.name} is a {kind}, which does not generate text from text. "
            "Choose a causal or encoder-decoder language model."
        )
    return config


def read_encoder_config(files: ModelFiles) -> PreTrainedConfig:
    """Return the configuration of a model of BERT's kind, and refuse any other."""
    config = _any_config(files)
    is_masked = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if config.is_encoder_decoder or not is_masked:
        raise InputError(
            f"hf:{files.name} is a {config.model_type} model, not a text encoder. "
            "Choose a sentence-embedding model of BERT's kind."
        )
    return config


def can_share(config: PreTrainedConfig) -> bool:
    """Whether the keys and values of a prompt's opening may serve another prompt."""
    # These rotary embeddings depend on the length of the whole prompt.
    rope = str(getattr(config.get_text_config(), "rope_parameters", None))
    return config.model_type in TESTED_TYPES and not ("dynamic" in rope or "longrope" in rope)


def choose_window(
    name: str, config: PreTrainedConfig, *, wanted: int | None, tokenizer_limit: int | None
) -> int | None:
    """Return the user's window if the model can take it, or else the model's own."""
    text = config.get_text_config()
    positions: int | None = getattr(text, "max_position_embeddings", None)
    if wanted is None:
        stated = (getattr(text, key, None) for key in ("n_positions", "max_seq_len"))
        return next(filter(None, (positions, *stated, tokenizer_limit)), None)
    # Rotary positions are computed. Learned ones are a table, and reading past it crashes.
    if positions and wanted > positions and not getattr(text, "rope_parameters", None):
        raise InputError(f"hf:{name} has {positions} positions, so its window cannot be {wanted}.")
    return wanted


def _any_config(files: ModelFiles) -> PreTrainedConfig:
    with blame_model(files.name, "is not a model that transformers can run by itself"):
        config: PreTrainedConfig = AutoConfig.from_pretrained(
            files.folder, local_files_only=True, trust_remote_code=False
        )
    return config


class Weights:
    """Loads a model when first needed, and runs batches on it. For one thread at a time."""

    def __init__(
        self,
        files: ModelFiles,
        config: PreTrainedConfig,
        precision: str | None,
        halt: threading.Event,
        kind: Any = None,
    ) -> None:
        """`kind` is the class that loads the model: by default, one that generates text."""
        self._files = files
        self._config = config
        self._kind: Any = kind or (
            AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        )
        self._halt = halt
        self._model: Any = None
        self.device, has_bfloat16 = _choose_device()
        self.precision = precision or _choose_precision(config, has_bfloat16)
        self._batch_tokens = _CPU_BATCH_TOKENS if self.device == "cpu" else _GPU_BATCH_TOKENS

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The parameters with and without embeddings, counted without loading them."""
        with holding(OPENING, self._halt), torch.device("meta"):
            outline = self._kind.from_config(self._config, trust_remote_code=False)
        return outline.num_parameters(), outline.num_parameters(exclude_embeddings=True)

    def run_batches(
        self,
        rows: Sequence[Row],
        size: Callable[[Row], int],
        work: Callable[[Any, Sequence[Row]], list[Result]],
    ) -> Iterator[tuple[Row, Result | None]]:
        """Yield each row's result from `work(model, batch)`: None if it alone exhausts memory.

        Give the largest rows first: like lengths waste little on padding, and a lack of memory
        then shows soonest.
        """
        waiting = list(rows)
        while waiting:
            check_halt(self._halt)
            if self._model is None:
                self._model = self._load()
            widths = accumulate(map(size, waiting[:_MAX_BATCH_ROWS]), max)
            fitting = [w for n, w in enumerate(widths, 1) if n * w <= self._batch_tokens]
            batch = waiting[: max(1, len(fitting))]
            results = _unless_out_of_memory(partial(work, self._model, batch))
            if results is None and len(batch) > 1:
                self._batch_tokens = len(batch) // 2 * fitting[-1]
                continue
            del waiting[: len(batch)]
            if results is None:
                yield batch[0], None
            else:
                yield from zip(batch, results, strict=True)

    def _load(self) -> Any:
        files = self._files
        fetch_weights(files, self._halt)
        with holding(OPENING, self._halt), blame_model(files.name, "could not be loaded"):
            model, report = self._kind.from_pretrained(
                files.folder,
                dtype=getattr(torch, self.precision),
                local_files_only=True,
                trust_remote_code=False,
                weights_only=True,
                output_loading_info=True,
            )
            model.to(self.device).eval()
        # Missing weights are filled with random numbers, which would score as a bad model.
        # An encoder's pooler is never read, and is often left out.
        if missing := sorted(k for k in report["missing_keys"] if not k.startswith("pooler.")):
            raise InputError(
                f"hf:{files.name} lacks {len(missing)} of its weights, such as {missing[0]}. "
                "Save or download it again."
            )
        for module in model.modules():
            if type(module) is torch.nn.Linear and _suits(module.weight):
                module.forward = partial(linear, weight=module.weight, bias=module.bias)  # type: ignore[method-assign]
            # One pass over a long batch can take many seconds on a CPU; one layer does not.
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:
                    layer.register_forward_pre_hook(lambda *_: check_halt(self._halt))
        return model


def pad_batch(model: Any, rows: Sequence[Sequence[int]], pad_id: int) -> dict[str, torch.Tensor]:
    """Return a model's inputs. A causal model continues the last token, so it pads on the left."""
    is_causal = model.can_generate() and not model.config.is_encoder_decoder
    width = max(map(len, rows))
    ids = torch.full((len(rows), width), pad_id)
    mask = torch.zeros_like(ids)
    for number, row in enumerate(rows):
        start = width - len(row) if is_causal else 0
        ids[number, start : start + len(row)] = torch.tensor(row)
        mask[number, start : start + len(row)] = 1
    return {"input_ids": ids.to(model.device), "attention_mask": mask.to(model.device)}


def like_lengths(model: Any, lengths: Sequence[int]) -> int:
    """Return how many of these falling lengths to pad to the first, rather than pass apart."""
    cost = _CPU_PASS_COST if model.device.type == "cpu" else _GPU_PASS_COST
    saved = [(lengths[0] - length) * (len(lengths) - n) for n, length in enumerate(lengths)]
    if max(saved) <= cost:
        return len(lengths)
    return like_lengths(model, lengths[: saved.index(max(saved))])


def _choose_device() -> tuple[str, bool]:
    """Return the best device, and whether it has instructions for bfloat16."""
    if torch.cuda.is_available():
        return "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    if torch.backends.mps.is_available():
        return "mps", False
    abilities = torch.cpu.get_capabilities()
    return "cpu", bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))


def _choose_precision(config: PreTrainedConfig, has_bfloat16: bool) -> str:
    # Models trained otherwise, such as GPT-2 and Pythia, have logits too large for bfloat16's
    # eight bits. T5 was trained in it, though it is published in float32.
    suits_bfloat16 = config.dtype == torch.bfloat16 or config.model_type in ("t5", "mt5")
    return "bfloat16" if has_bfloat16 and suits_bfloat16 else "float32"


def _unless_out_of_memory(work: Callable[[], Result]) -> Result | None:
    try:
        with torch.inference_mode():
            return work()
    except (MemoryError, torch.OutOfMemoryError):
        return None
    except RuntimeError as error:
        # The allocators of the CPU, MPS and cuBLAS have no exception type of their own.
        signs = ("out of memory", "DefaultCPUAllocator", "Invalid buffer size", "ALLOC_FAILED")
        if any(sign in str(error) for sign in signs):
            return None
        raise


def linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """Apply a linear layer, in float32 through oneDNN, which comes with torch.

    Left alone, torch calls MKL, which runs at half speed on AMD's processors.
    """
    if not _suits(weight):
        return torch.nn.functional.linear(inputs, weight, bias)
    return torch.nn.functional.linear(inputs.to_mkldnn(), weight, bias).to_dense()


def _suits(weight: torch.Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and _has_onednn()


@cache
def _has_onednn() -> bool:
    is_built_in = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    return bool(is_built_in and torch.cpu.get_capabilities().get("avx2"))
