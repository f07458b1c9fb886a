"""Run one batch on a local model: generate replies, or weigh continuations."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from langgap.core.calls.reply import Reply
from langgap.core.models.local.prefixes import Prefixes, Stem
from langgap.core.models.local.tokenizer import Tokenizer
from langgap.core.models.local.weights import can_share, like_lengths, linear, pad_batch
from langgap.core.models.model import Request

MOST_ENDINGS = 16  # Each holds a copy of the prompt's keys and values.
_PADDING = 0  # Always masked.
_WORDS_AT_ONCE = 2048  # A whole output layer in float32 can take gigabytes.


@dataclass(frozen=True, slots=True)
class Prompt:
    """A request, its place among those sent, and its tokens."""

    index: int
    request: Request
    ids: list[int]
    stem: Stem | None = None  # Leads up to the last token.

    @property
    def size(self) -> int:
        return len(self.ids) + self.request.max_tokens

    @property
    def seed(self) -> int:
        digest = hashlib.sha256(repr((self.ids, self.request.repeat)).encode()).digest()
        return int.from_bytes(digest[:4])


def generate(
    tokenizer: Tokenizer, prefixes: Prefixes, model: Any, batch: Sequence[Prompt]
) -> list[Reply]:
    """Reply to prompts that share `max_tokens` and `temperature`."""
    started = time.perf_counter()
    first = batch[0].request
    # Replaced, not overridden: generate() fills every unset option from the model's own.
    model.generation_config = config = _plain_config(
        model.generation_config, tokenizer, first.max_tokens
    )
    inputs = pad_batch(model, [prompt.ids for prompt in batch], config.pad_token_id)
    start = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
    rows = _Rows(tokenizer, config, batch, start)
    output = model.generate(
        **inputs,
        cache=prefixes.past(model, [prompt.stem for prompt in batch]),
        generation_config=config,
        stopping_criteria=[rows],
        logits_processor=[_Sampler(batch, model.device)] if first.temperature > 0 else [],
    )
    latency = (time.perf_counter() - started) / len(batch)

    replies = []
    for row, prompt in enumerate(batch):
        ids = rows.ended.get(row) or output[row, start:].tolist()
        sent = {
            "max_tokens": first.max_tokens,
            "temperature": first.temperature,
            "seed": prompt.seed if first.temperature > 0 else None,
            "device": model.device.type,
            "precision": str(model.dtype).removeprefix("torch."),
        }
        replies.append(
            Reply(
                text=rows.text(ids),
                finish="stop" if row in rows.ended else "length",
                input_tokens=len(prompt.ids),
                output_tokens=len(ids),
                latency_seconds=latency,
                sent=sent,
            )
        )
    return replies


def _plain_config(own: Any, tokenizer: Tokenizer, max_tokens: int) -> Any:
    """Return greedy settings that keep only the model's start, end and padding tokens."""
    stated = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
    # A chat model often ends its turn with a token that only its tokenizer names.
    ends = sorted({index for index in [*stated, tokenizer.end_id] if index is not None})
    # A tokenizer's padding token may have been added after training, and have no embedding.
    pads = [own.pad_token_id, *ends, 0]
    return GenerationConfig(  # type: ignore[no-untyped-call]
        max_new_tokens=max_tokens,
        bos_token_id=own.bos_token_id,
        decoder_start_token_id=own.decoder_start_token_id,
        forced_bos_token_id=own.forced_bos_token_id,
        eos_token_id=ends or None,
        pad_token_id=next(index for index in pads if index is not None and index >= 0),
    )


class _Rows:
    """Tells generate() which rows have ended, and keeps their tokens before they are padded."""

    def __init__(
        self, tokenizer: Tokenizer, config: Any, batch: Sequence[Prompt], start: int
    ) -> None:
        self._tokenizer = tokenizer
        self._batch = batch
        self._start = start
        self._ends = set(config.eos_token_id or ())
        self._unspoken = {*self._ends, config.bos_token_id, tokenizer.pad_id}
        self.ended: dict[int, list[int]] = {}

    def __call__(self, sequences: torch.Tensor, scores: object, **_: object) -> torch.Tensor:
        for row, ids in enumerate(sequences[:, self._start :].tolist()):
            request = self._batch[row].request
            # On some devices generate() runs one step past the limit, then discards it.
            if row in self.ended or len(ids) > request.max_tokens:
                continue
            if ids[-1] in self._ends or self._reached_stop(ids, request.stop):
                self.ended[row] = ids
        flags = [row in self.ended for row in range(len(self._batch))]
        return torch.tensor(flags, device=sequences.device)

    def text(self, ids: list[int]) -> str:
        spoken = [index for index in ids if index not in self._unspoken]
        return self._tokenizer.reply_opening + self._tokenizer.decode(spoken)

    def _reached_stop(self, ids: list[int], stops: tuple[str, ...]) -> bool:
        if not stops or self._tokenizer.thinks:
            return False
        text = self.text(ids).lstrip()
        return "<think>" not in text and any(stop in text[1:] for stop in stops)


class _Sampler:
    """Draws each row's next token from its own generator, so that its batch has no say in it."""

    def __init__(self, batch: Sequence[Prompt], device: torch.device) -> None:
        self._temperature = batch[0].request.temperature
        self._generators = [torch.Generator(device).manual_seed(prompt.seed) for prompt in batch]

    def __call__(self, sequences: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        chances = torch.softmax(scores / self._temperature, dim=-1)
        drawn = torch.full_like(scores, -torch.inf)
        for row, generator in enumerate(self._generators):
            drawn[row, torch.multinomial(chances[row], 1, generator=generator)] = 0
        return drawn


@dataclass(frozen=True, slots=True)
class Fork:
    """A prompt's tokens, and those of its continuations by their place among the requests."""

    ids: list[int]
    endings: dict[int, list[int]]
    stem: Stem | None = None  # Leads up to the last token of the prompt.

    @property
    def size(self) -> int:
        longest = max(map(len, self.endings.values()))
        return len(self.ids) + len(self.endings) * (longest + len(self.ids) // MOST_ENDINGS)


def score(prefixes: Prefixes, model: Any, batch: Sequence[Fork]) -> list[dict[int, Reply]]:
    """Return each continuation's summed log-probability, as the text of a reply.

    A prompt is computed once for all its continuations.
    """
    started = time.perf_counter()
    rows = [(n, *each) for n, fork in enumerate(batch) for each in fork.endings.items()]
    rows.sort(key=lambda row: len(row[2]), reverse=True)
    lengths = [len(ending) for *_, ending in rows]
    padded = [ending + [_PADDING] * (max(1, lengths[0]) - len(ending)) for *_, ending in rows]
    targets = torch.tensor(padded, device=model.device)
    owners = torch.tensor([owner for owner, *_ in rows], device=model.device)
    is_real = (torch.arange(targets.shape[1]) < torch.tensor(lengths)[:, None]).to(model.device)

    prompts = pad_batch(model, [fork.ids for fork in batch], _PADDING)
    if model.config.is_encoder_decoder:
        values = _decoded(model, prompts, owners, targets, is_real)
    else:
        past = prefixes.past(model, [fork.stem for fork in batch])
        values = _continued(model, prompts, past, owners, targets, is_real)
    totals = values.where(is_real, 0).sum(dim=1).tolist()

    latency = (time.perf_counter() - started) / len(rows)
    sent = {"device": model.device.type, "precision": str(model.dtype).removeprefix("torch.")}
    replies: list[dict[int, Reply]] = [{} for _ in batch]
    for (owner, place, ending), total in zip(rows, totals, strict=True):
        n_tokens = len(batch[owner].ids) + len(ending)
        replies[owner][place] = Reply(repr(total), "stop", n_tokens, 0, latency, sent)
    return replies


def _continued(
    model: Any,
    prompts: dict[str, torch.Tensor],
    past: Any,
    owners: torch.Tensor,
    targets: torch.Tensor,
    is_real: torch.Tensor,
) -> torch.Tensor:
    """Return each target token's log-probability. The longest targets come first."""
    mask, width = prompts["attention_mask"], prompts["input_ids"].shape[1]
    positions = (mask.cumsum(-1) - 1).clamp(min=0)
    unread = slice(None) if past is None else slice(-1, None)
    logits, cache = _predict(
        model,
        (slice(None), -1),
        input_ids=prompts["input_ids"][:, unread],
        attention_mask=mask,
        position_ids=positions[:, unread],
        cache=past,
        use_cache=True,
    )
    values = torch.zeros_like(targets, dtype=torch.float32)
    values[:, 0] = _log_probs(logits, owners, targets[:, 0])

    # Each pass takes the endings as far as the shortest kind reaches, and leaves those behind.
    lengths = is_real.sum(dim=1).tolist()
    # The padding comes after every real token, which therefore never sees it.
    mask = torch.cat([mask[owners], torch.ones_like(targets)], dim=1)
    positions = positions[owners, -1:] + is_real.cumsum(-1)
    start, kept = 1, owners
    for end in _pass_ends(model, [length for length in lengths if length > 1]):
        n_rows = sum(length > start for length in lengths)
        cache.reorder_cache(kept[:n_rows])
        given, predicted = (slice(n_rows), slice(start - 1, end - 1)), slice(start, end)
        wanted = is_real[:n_rows, predicted]
        logits, cache = _predict(
            model,
            wanted,
            input_ids=targets[given],
            # A model without attention, such as Mamba, takes no mask of what it has read.
            attention_mask=None if all(cache.is_linear) else mask[:n_rows, : width + end - 1],
            position_ids=positions[given],
            cache=cache,
            use_cache=True,
        )
        tokens = targets[:n_rows, predicted][wanted]
        values[:n_rows, predicted][wanted] = _log_probs(logits, None, tokens)
        start, kept = end, torch.arange(n_rows, device=model.device)
    return values


def _pass_ends(model: Any, lengths: list[int]) -> list[int]:
    if not can_share(model.config):
        # Every model can go on from its cache by one token. With several, Mamba forgets its state.
        return list(range(2, max(lengths, default=0) + 1))
    ends = []
    while lengths:
        ends.append(lengths[0])
        lengths = [n for n in lengths[like_lengths(model, lengths) :] if n < lengths[0]]
    return ends[::-1]


def _decoded(
    model: Any,
    prompts: dict[str, torch.Tensor],
    owners: torch.Tensor,
    targets: torch.Tensor,
    is_real: torch.Tensor,
) -> torch.Tensor:
    encoded = model.get_encoder()(**prompts).last_hidden_state
    logits, _ = _predict(
        model,
        is_real,
        encoder_outputs=BaseModelOutput(last_hidden_state=encoded[owners]),
        attention_mask=prompts["attention_mask"][owners],
        decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels=targets),
        use_cache=False,
    )
    values = torch.zeros_like(targets, dtype=torch.float32)
    values[is_real] = _log_probs(logits, None, targets[is_real])
    return values


def _log_probs(
    logits: torch.Tensor, rows: torch.Tensor | None, tokens: torch.Tensor
) -> torch.Tensor:
    if rows is None:
        rows = torch.arange(len(tokens), device=tokens.device)
    # In parts, since a second copy of all the logits can outgrow the model.
    totals = torch.cat([part.float().logsumexp(-1) for part in torch.split(logits, 16)])
    return logits[rows, tokens] - totals[rows]


def _predict(model: Any, wanted: Any, **inputs: Any) -> tuple[torch.Tensor, Any]:
    """Return the logits at the wanted rows and places, and the cache.

    The output layer reads only those places, and in float32: in bfloat16 a logit near 20 is
    rounded to an eighth, so that close choices tie.
    """
    head, n_calls = model.get_output_embeddings(), 0
    if not isinstance(head, torch.nn.Linear):
        head = torch.nn.Identity()  # Never called, so the model gives all its logits.

    def project(hidden: torch.Tensor) -> torch.Tensor:
        nonlocal n_calls
        n_calls += 1
        hidden = hidden[wanted].float()
        parts = torch.split(head.weight, _WORDS_AT_ONCE)
        logits = torch.cat([linear(hidden, part.float(), None) for part in parts], dim=-1)
        return (logits if head.bias is None else logits + head.bias)[None]

    # The model still runs its own last steps, such as scaling or capping the logits.
    forward, head.forward = head.forward, project
    try:
        output = model(**inputs)
    finally:
        head.forward = forward
    return output.logits[0] if n_calls else output.logits[wanted], output.get("cache")
