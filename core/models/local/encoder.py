"""Sentence embeddings and BERTScore from a Hugging Face model that runs in this process."""

import base64
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from langgap.core.calls.cache import Cache
from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import fingerprint
from langgap.core.models.local.loading import (
    POOLING,
    ModelFiles,
    blame_model,
    holding,
    importing_transformers,
    locate,
    require_extra,
)

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WIDE_ENCODER = "sentence-transformers/LaBSE"
# The languages that their cards list. The first is the better one where both have a language.
COVERED = {
    DEFAULT_ENCODER: """
        ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr
        ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh""".split(),  # noqa: SIM905
    WIDE_ENCODER: """
        af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi fil fr fy ga gd
        gl gu ha haw he hi hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg
        mi mk ml mn mr ms mt my nb ne nl no ny or pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv
        sw ta te tg th tk tr tt ug uk ur uz vi wo xh yi yo zh zu""".split(),  # noqa: SIM905
}
_STORED = "<f4"
Vectors = NDArray[np.float32]
Pair = tuple[str, str]
_PAIRS_AT_ONCE = 64  # A vector per token takes much memory.


class Encoder:
    """A model by hub name or folder, opened only when needed. Threads may share it."""

    # Sentence encoders are trained on about 128 tokens. Bytes follow tokens across scripts better
    # than characters do, and counting them needs no tokenizer.
    window_bytes = 500

    def __init__(self, name: str, cache: Cache, halt: threading.Event) -> None:
        self.name = name.removeprefix("hf:")
        require_extra(f"The encoder {self.name}")
        self._cache = cache
        self._halt = halt
        self._expected: str | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the name and version: a worker opens the model, and must find the same."""
        expected = None
        with suppress(InputError):  # A run whose documents all fit does without.
            expected = self._version
        return Encoder, (self.name, self._cache, self._halt), {"_expected": expected}

    def check(self) -> None:
        """Raise unless the model can be found."""
        assert self._files

    def fetch(self, texts: Sequence[str], language: str) -> None:
        """Do nothing: only a hosted encoder gains by knowing its texts beforehand."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each text, of which the model reads as much as fits its window.

        The texts are cached as one list, since a vector's last digits depend on its batch.
        """
        if not texts:
            return np.empty((0, 0), np.float32)
        stored = self._remember(
            "embeddings",
            texts,
            lambda: base64.b64encode(self._model.embed(texts).astype(_STORED).data).decode(),
        )
        return np.frombuffer(base64.b64decode(stored), _STORED).reshape(len(texts), -1)

    def has_embedded(self, texts: Sequence[str]) -> bool:
        return self._cache.recall(self._key("embeddings", texts)) is not None

    def similarities(self, pairs: Sequence[Pair]) -> list[float]:
        """Return the cosine between the vectors of each pair of texts."""
        return list(self._remember("similarities", pairs, lambda: self._model.similarities(pairs)))

    def bert_scores(self, pairs: Sequence[Pair], layer: int | None) -> list[list[float] | None]:
        """Return precision, recall and F1 for each candidate and reference, if both have tokens.

        Layer 0 is the embeddings, and None the last.
        """
        kind = f"bertscore:{layer}"
        return list(self._remember(kind, pairs, lambda: self._model.bert_scores(pairs, layer)))

    def _remember(self, kind: str, inputs: Sequence[object], work: Callable[[], Any]) -> Any:
        """Return what `work` gives, or gave before for this model and these inputs."""
        if not inputs:
            return []
        with holding(self._lock, self._halt):
            return self._cache.remember(self._key(kind, inputs), work)

    def _key(self, kind: str, inputs: Sequence[object]) -> str:
        return f"{kind}:{fingerprint(self._version, list(inputs))}"

    @cached_property
    def _files(self) -> ModelFiles:
        return locate(self.name)

    @cached_property
    def _version(self) -> str:
        version = self._files.version()
        if self._expected not in (None, version):
            raise InputError(f"Its {self.name} differs from the flow's. Give both the same files.")
        return version

    @cached_property
    def _model(self) -> "Embedder":
        files = self._files  # Before the lock, which `locate` takes too.
        with importing_transformers():
            return Embedder(files, self._halt)


class Embedder:
    """An open encoder: a text's vector, pooled as the model's makers state, and BERTScore."""

    def __init__(self, files: ModelFiles, halt: threading.Event) -> None:
        from transformers import AutoModel

        from langgap.core.models.local.tokenizer import Tokenizer
        from langgap.core.models.local.weights import (
            Weights,
            choose_window,
            pad_batch,
            read_encoder_config,
        )

        config = read_encoder_config(files)
        self._name = files.name
        self._pooling = _pooling(files)
        self._n_layers: int = config.num_hidden_layers
        self._tokenizer = Tokenizer(files)
        self._weights = Weights(files, config, "float32", halt, AutoModel)
        self._pad = partial(pad_batch, pad_id=self._tokenizer.pad_id or 0)
        limit = self._tokenizer.limit
        positions = choose_window(files.name, config, wanted=None, tokenizer_limit=limit)
        # RoBERTa states two more positions than it can read.
        self._window = min(filter(None, (positions, limit)), default=None)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.stack(self._run(texts, self._pool))

    def similarities(self, pairs: Sequence[Pair]) -> list[float]:
        vectors = self.embed([text for pair in pairs for text in pair])
        return list(map(float, (vectors[::2] * vectors[1::2]).sum(axis=1)))

    def bert_scores(self, pairs: Sequence[Pair], layer: int | None) -> list[list[float] | None]:
        if layer is not None and layer > self._n_layers:
            raise InputError(f"--layer must be from 0 to {self._n_layers} for hf:{self._name}.")
        read = partial(self._tokens, self._n_layers if layer is None else layer)
        scores: list[list[float] | None] = []
        for some in chunked(pairs, _PAIRS_AT_ONCE):
            vectors = self._run([text.strip() for pair in some for text in pair], read)
            scores += map(_match_tokens, vectors[::2], vectors[1::2])
        return scores

    def _run(
        self, texts: Sequence[str], read: Callable[[Any, Sequence[Sequence[int]]], list[Vectors]]
    ) -> list[Vectors]:
        rows = [self._encode(text) for text in texts]
        vectors = {}
        distinct = sorted(dict.fromkeys(rows), key=len, reverse=True)
        for row, vector in self._weights.run_batches(distinct, len, read):
            if vector is None:
                raise RunStopped(f"hf:{self._name} ran out of memory. Choose a smaller encoder.")
            vectors[row] = vector
        return [vectors[row] for row in rows]

    def _encode(self, text: str) -> tuple[int, ...]:
        ids = self._tokenizer.encode_text(text, is_whole=True)
        if self._window:
            del ids[self._window - 1 : -1]  # The end token stays.
        return tuple(ids)

    def _pool(self, model: Any, rows: Sequence[Sequence[int]]) -> list[Vectors]:
        inputs = self._pad(model, rows)
        output = model(**inputs)
        if self._pooling == "pooler":
            return list(_unit_vectors(output.pooler_output))
        states = output.last_hidden_state * inputs["attention_mask"].unsqueeze(-1)
        return list(_unit_vectors(states[:, 0] if self._pooling == "first" else states.sum(dim=1)))

    def _tokens(self, layer: int, model: Any, rows: Sequence[Sequence[int]]) -> list[Vectors]:
        inputs = self._pad(model, rows)
        vectors = _unit_vectors(model(**inputs, output_hidden_states=True).hidden_states[layer])
        return [own[: len(row)] for own, row in zip(vectors, rows, strict=True)]


def _pooling(files: ModelFiles) -> str:
    """Return how a text's vector is made: from its first token, or as the mean of all."""
    if files.name == WIDE_ENCODER:
        return "pooler"  # Its last layer, which is kept apart too, is BERT's own pooler.
    path = files.folder / POOLING
    with blame_model(files.name, f"has a damaged {POOLING}"):
        stated = json.loads(path.read_bytes()) if path.is_file() else {}
        is_first = stated.get("pooling_mode_cls_token") or stated.get("pooling_mode") == "cls"
    return "first" if is_first else "mean"


def _unit_vectors(states: Any) -> Vectors:
    vectors: Vectors = (states / states.norm(dim=-1, keepdim=True).clamp_min(1e-12)).cpu().numpy()
    return vectors


def _match_tokens(candidate: Vectors, reference: Vectors) -> list[float] | None:
    # As in the bert-score package, the start and end tokens can be matched but carry no weight.
    if min(len(candidate), len(reference)) <= 2:
        return None
    cosines = candidate @ reference.T
    precision, recall = (float(cosines.max(axis=axis)[1:-1].mean()) for axis in (1, 0))
    return [precision, recall, 2 * precision * recall / (precision + recall or 1)]
