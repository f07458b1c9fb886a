"""Log-likelihoods on a local model. A prompt is computed once for all its continuations."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

from langgap.core.models.backend import Reply
from langgap.core.models.local_weights import pad_batch

MOST_ENDINGS = 16  # Each holds a copy of the prompt's keys and values.
_PADDING = 0  # Always masked.
_WORDS_AT_ONCE = 8192  # A whole output layer in float32 can take gigabytes.


@dataclass(frozen=True, slots=True)
class Fork:
    """A prompt's tokens, and those of its continuations by their place among the requests."""

    prompt: list[int]
    endings: dict[int, list[int]]

    @property
    def size(self) -> int:
        longest = max(map(len, self.endings.values()))
        return len(self.prompt) + len(self.endings) * (longest + len(self.prompt) // MOST_ENDINGS)


def score(model: Any, batch: Sequence[Fork]) -> list[dict[int, Reply]]:
    """Return each continuation's summed log-probability, as the text of a reply."""
    started = time.perf_counter()
    endings = [ending for fork in batch for ending in fork.endings.values()]
    owners = [number for number, fork in enumerate(batch) for _ in fork.endings]
    width = max(1, *map(len, endings))
    targets = torch.tensor(
        [e + [_PADDING] * (width - len(e)) for e in endings], device=model.device
    )
    is_real = torch.arange(width) < torch.tensor([[len(ending)] for ending in endings])

    predict = _decoder_logits if model.config.is_encoder_decoder else _causal_logits
    prompts = pad_batch(model, [fork.prompt for fork in batch], _PADDING)
    with _projecting_in_float32(model.get_output_embeddings()):
        logits = predict(model, prompts, torch.tensor(owners, device=model.device), targets)
    # Row by row, since a second copy of all the logits can outgrow the model.
    totals = iter(
        row[real].float().log_softmax(-1).gather(-1, own[real][:, None]).sum().item()
        for row, own, real in zip(logits, targets, is_real, strict=True)
    )
    latency = (time.perf_counter() - started) / len(endings)
    sent = {"device": model.device.type, "precision": str(model.dtype).removeprefix("torch.")}
    return [
        {
            place: Reply(
                repr(next(totals)), "stop", len(fork.prompt) + len(ending), 0, latency, sent
            )
            for place, ending in fork.endings.items()
        }
        for fork in batch
    ]


@contextmanager
def _projecting_in_float32(head: torch.nn.Module | None) -> Iterator[None]:
    """In bfloat16 a logit near 20 is rounded to an eighth, so that close choices tie."""
    if not isinstance(head, torch.nn.Linear) or head.weight.dtype == torch.float32:
        yield
        return

    def project(hidden: torch.Tensor) -> torch.Tensor:
        hidden = hidden.float()
        parts = torch.split(head.weight, _WORDS_AT_ONCE)
        logits = torch.cat([hidden @ part.float().T for part in parts], dim=-1)
        return logits if head.bias is None else logits + head.bias

    with head.register_forward_hook(lambda _, inputs, __: project(inputs[0])):
        yield


def _causal_logits(
    model: Any, prompts: dict[str, torch.Tensor], owners: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    mask = prompts["attention_mask"]
    positions = (mask.cumsum(-1) - 1).clamp(min=0)
    has_more = targets.shape[1] > 1
    read = model(**prompts, position_ids=positions, use_cache=has_more, logits_to_keep=1)
    first: torch.Tensor = read.logits[owners, -1:]
    if not has_more:
        return first
    read.past_key_values.reorder_cache(owners)
    # The padding comes after every real token, which therefore never sees it. Its positions
    # alone may pass the end of a learned table.
    following = torch.ones_like(targets[:, :-1])
    last = getattr(model.config, "max_position_embeddings", None) or torch.iinfo(torch.int32).max
    rest = model(
        input_ids=targets[:, :-1],
        attention_mask=torch.cat([mask[owners], following], dim=1),
        position_ids=(positions[owners, -1:] + following.cumsum(-1)).clamp(max=last - 1),
        past_key_values=read.past_key_values,
    )
    return torch.cat([first, rest.logits], dim=1)


def _decoder_logits(
    model: Any, prompts: dict[str, torch.Tensor], owners: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    encoded = model.get_encoder()(**prompts).last_hidden_state
    logits: torch.Tensor = model(
        encoder_outputs=BaseModelOutput(last_hidden_state=encoded[owners]),
        attention_mask=prompts["attention_mask"][owners],
        decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels=targets),
        use_cache=False,
    ).logits
    return logits
