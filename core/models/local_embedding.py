"""A local encoder's vector for a text: the mean of its tokens' vectors."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from langgap.core.errors import RunStopped
from langgap.core.models.local_config import choose_window, read_encoder_config
from langgap.core.models.local_files import ModelFiles
from langgap.core.models.local_tokenizer import Tokenizer
from langgap.core.models.local_weights import Weights, pad_batch


class Embedder:
    def __init__(self, files: ModelFiles, halt: threading.Event) -> None:
        config = read_encoder_config(files)
        self._name = files.name
        self._tokenizer = Tokenizer(files)
        self._weights = Weights(files, config, "float32", halt, AutoModel)
        limit = self._tokenizer.limit
        positions = choose_window(files.name, config, wanted=None, tokenizer_limit=limit)
        # RoBERTa states two more positions than it can read.
        self._window = min(filter(None, (positions, limit)), default=None)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = [self._encode(text) for text in texts]
        distinct = list(dict.fromkeys(rows))
        vectors = {}
        for row, vector in self._weights.run_batches(distinct, len, self._pool):
            if vector is None:
                raise RunStopped(f"hf:{self._name} ran out of memory. Choose a smaller encoder.")
            vectors[row] = vector
        return np.stack([vectors[row] for row in rows])

    def _encode(self, text: str) -> tuple[int, ...]:
        ids = self._tokenizer.encode_text(text, is_whole=True)
        if self._window:
            del ids[self._window - 1 : -1]  # The end token stays.
        return tuple(ids)

    def _pool(self, model: Any, rows: Sequence[Sequence[int]]) -> list[NDArray[np.float32]]:
        inputs = pad_batch(model, rows, self._tokenizer.pad_id or 0)
        states = model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)
        return list(torch.nn.functional.normalize(states.sum(dim=1)).cpu().numpy())
