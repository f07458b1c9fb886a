"""Find the openings that prompts share, and compute a causal model's state for each once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache, PreTrainedConfig

from langgap.core.models.local.weights import like_lengths

_FEWEST_TOKENS_SAVED = 64  # Below this, a stem's own pass through the model costs more.
_SMALLEST_SHARE = 0.1  # Of what its prompts have left. Attending to a stem is a little slower.
_CPU_PASS_TOKENS = 1024  # A larger pass no longer fits the processor's caches.
_GPU_PASS_TOKENS = 32768
_PADDING = 0  # No real token attends to it.


@dataclass(frozen=True, eq=False, slots=True)
class Stem:
    """The tokens that follow a parent's, up to the place `end` in a prompt."""

    parent: "Stem | None"
    ids: Sequence[int]
    end: int

    def lineage(self) -> list["Stem"]:
        """Return the stems from a prompt's first token down to this one."""
        stems = [self]
        while stems[-1].parent:
            stems.append(stems[-1].parent)
        return stems[::-1]


def arrange(rows: Sequence[list[int]], sizes: Sequence[int]) -> dict[int, Stem | None]:
    """Return each row's last stem, by the row's number. An empty row has none.

    The rows under one stem come together. Apart from that, the largest come first.
    """
    ranks: dict[Stem, tuple[int, int]] = {}
    paths: dict[int, list[tuple[int, int]]] = {}
    leaves = dict(_leaves(rows))
    for number in sorted(leaves, key=lambda number: -sizes[number]):
        own, leaf = (-sizes[number], number), leaves[number]
        stems = leaf.lineage() if leaf else []
        paths[number] = [*(ranks.setdefault(stem, own) for stem in stems), own]
    return {number: leaves[number] for number in sorted(paths, key=paths.__getitem__)}


def _leaves(rows: Sequence[list[int]]) -> Iterator[tuple[int, Stem | None]]:
    # Each entry holds rows that agree up to a depth, and the last stem that they have in common.
    waiting: list[tuple[list[int], int, Stem | None]] = [(list(range(len(rows))), 0, None)]
    while rows and waiting:
        numbers, depth, stem = waiting.pop()
        group = [rows[number] for number in numbers]
        first, last = min(group), max(group)
        while depth < len(first) and first[depth] == last[depth]:
            depth += 1
        start = stem.end if stem else 0
        n_left = sum(len(row) - start for row in group) / len(group)
        if (depth - start) * (len(group) - 1) >= _FEWEST_TOKENS_SAVED and (
            depth - start >= _SMALLEST_SHARE * n_left
        ):
            stem, start = Stem(stem, first[start:depth], depth), depth
        branches = defaultdict(list)
        for number, row in zip(numbers, group, strict=True):
            if len(row) > depth:
                branches[row[depth]].append(number)
            else:
                yield number, Stem(stem, row[start:], depth) if depth > start else stem
        waiting += [(branch, depth + 1, stem) for branch in branches.values()]


class Prefixes:
    """Keeps a stem for as long as one batch after another needs it."""

    def __init__(self) -> None:
        # The keys of each layer, then its values, for the stem's own tokens.
        self._states: dict[Stem, list[torch.Tensor]] = {}

    def past(self, model: Any, leaves: Sequence[Stem | None]) -> Any:
        """Return the cache of a left-padded batch whose rows end in these stems, if any does."""
        levels: dict[int, dict[Stem, None]] = defaultdict(dict)
        for leaf in filter(None, leaves):
            for depth, stem in enumerate(leaf.lineage()):
                levels[depth][stem] = None
        self._states = {
            stem: self._states[stem]
            for level in levels.values()
            for stem in level
            if stem in self._states
        }
        for level in levels.values():
            for stems in _passes(model, [stem for stem in level if stem not in self._states]):
                self._compute(model, stems)
        return self._cache(leaves, model.config) if levels else None

    def _compute(self, model: Any, stems: list[Stem]) -> None:
        # With the parents padded on the left and the new tokens on the right, no row has a gap,
        # which a sliding window would count.
        starts = torch.tensor([[stem.end - len(stem.ids)] for stem in stems])
        ends = torch.tensor([[stem.end] for stem in stems])
        n_past, n_new = int(starts.max()), len(stems[0].ids)
        ids = [[*stem.ids, *[_PADDING] * (n_new - len(stem.ids))] for stem in stems]
        # Without a configuration, a cache also keeps what has left a sliding window.
        cache = self._cache([stem.parent for stem in stems], None)
        is_seen = torch.arange(n_past + n_new) >= n_past - starts
        model.base_model(
            input_ids=torch.tensor(ids, device=model.device),
            attention_mask=is_seen.long().to(model.device),
            position_ids=torch.minimum(starts + torch.arange(n_new), ends - 1).to(model.device),
            cache=cache,
            use_cache=True,
        )
        tensors = [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
        for row, stem in enumerate(stems):
            own = slice(n_past, n_past + len(stem.ids))
            self._states[stem] = [tensor[row, :, own].clone() for tensor in tensors]

    def _cache(self, stems: Sequence[Stem | None], config: PreTrainedConfig | None) -> Any:
        width = max(stem.end if stem else 0 for stem in stems)
        pieces = [
            (row, width - stem.end + part.end, self._states[part])
            for row, stem in enumerate(stems)
            if stem
            for part in stem.lineage()
        ]

        def join(number: int) -> torch.Tensor:
            like = pieces[0][2][number]
            joined = like.new_zeros(len(stems), like.shape[0], width, like.shape[2])
            for row, end, tensors in pieces:
                joined[row, :, end - tensors[number].shape[1] : end] = tensors[number]
            return joined

        n_tensors = len(pieces[0][2]) if pieces else 0
        return DynamicCache(((join(n), join(n + 1)) for n in range(0, n_tensors, 2)), config)


def _passes(model: Any, stems: list[Stem]) -> Iterator[list[Stem]]:
    limit = _CPU_PASS_TOKENS if model.device.type == "cpu" else _GPU_PASS_TOKENS
    stems = sorted(stems, key=lambda stem: len(stem.ids), reverse=True)
    while stems:
        lengths = [len(stem.ids) for stem in stems[: max(1, limit // len(stems[0].ids))]]
        n_stems = like_lengths(model, lengths)
        yield stems[:n_stems]
        del stems[:n_stems]
