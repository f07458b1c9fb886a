"""Embeddings from an OpenAI-compatible endpoint, cached text by text and sent in packs."""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from langgap.core.calls.caller import Caller, Service
from langgap.core.calls.endpoint import PendingCall
from langgap.core.calls.money import Price, Usage
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import Deliver, Reply, as_count
from langgap.core.errors import RunStopped
from langgap.core.files.digest import to_json
from langgap.core.models.openai.backend import post
from langgap.core.models.openai.clients import Connection
from langgap.core.models.openai.extra_body import ExtraBody
from langgap.core.models.openai.failures import Faults
from langgap.core.models.openai.price_table import look_up
from langgap.core.settings import ModelSettings

_STORED = "<f2"
_MOST_TEXTS = 32  # In one request: the default of Hugging Face's server, and less than others take.
_BYTES_PER_TOKEN = 4
_END_TOKENS = 2


class HostedEncoder:
    window_bytes = 1500  # Few such models read less than 512 tokens, and servers cut in silence.

    def __init__(
        self,
        full_name: str,
        settings: ModelSettings,
        connection: Connection,
        choose_price: Callable[[Price | None], Price],
        caller: Caller,
        namespace: str,
    ) -> None:
        self._name = name = full_name.partition(":")[2]
        self._extra = extra = ExtraBody(settings.extra_body, full_name, has_budget=False)
        connection.keys.add(extra.secrets)
        self._connection, self._caller = connection, caller
        self._faults = Faults(name, connection, extra)
        listing = look_up(connection.endpoint.name, connection.address, name)
        self._price = choose_price(listing.price(is_encoder=True) if listing else None).direct
        shown, whole = (
            f"{connection.address} embeddings {name} {to_json(fields)}"
            for fields in (extra.shown, extra.fields)
        )
        self._service: Service[str] = Service(
            full_name,
            shown,
            namespace,
            self._price,
            self._send,
            lambda text: {"prompt": text},
            lambda text: Usage(len(text.encode()) // _BYTES_PER_TOKEN + _END_TOKENS, 0),
            cache_identity=whole,
            is_text=False,
        )
        self._sizes: set[int] = set()
        self._vectors: dict[str, NDArray[np.float16] | None] = {}

    def fetch(self, texts: Sequence[str], language: str) -> None:
        """Get the vectors of many texts side by side, for `embed` to find."""
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        calls = self._caller.call(self._service, new, Job("embed", language, len(new)))
        for text, call in zip(new, calls, strict=True):
            reply = call.reply
            if reply.finish not in ("stop", "planned"):
                raise RunStopped(
                    f"{self._service.name} gave no embeddings. {reply.detail or ''} Check that "
                    "--encoder names an embedding model. Finished calls are kept."
                )
            stored = base64.b64decode(reply.text)
            self._vectors[text] = np.frombuffer(stored, _STORED) if stored else None
            self._sizes.add(len(stored))
        if len(self._sizes - {0}) > 1:
            raise RunStopped(
                f"{self._service.name} now gives vectors of another size than those in the cache, "
                f"so it is another model. Run: langgap cache prune --model {self._service.name}"
            )

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32] | None:
        """Return a unit vector for each fetched text, or None in a plan that lacks any."""
        vectors = [each for text in texts if (each := self._vectors[text]) is not None]
        return np.array(vectors, np.float32) if len(vectors) == len(texts) else None

    def _send(self, texts: Sequence[str], deliver: Deliver) -> None:
        packs = list(chunked(range(len(texts)), _MOST_TEXTS))

        def unpack(number: int, reply: Reply) -> None:
            """Give each text its vector, and its share of the tokens."""
            pack, n_tokens = packs[number], reply.input_tokens
            ends = list(accumulate((len(texts[index].encode()) for index in pack), initial=0))
            shares = pairwise((n_tokens or 0) * end // ends[-1] for end in ends)
            vectors = json.loads(reply.text) if reply.text else [""] * len(pack)
            for index, vector, (start, stop) in zip(pack, vectors, shares, strict=True):
                deliver(index, replace(reply, text=vector, input_tokens=n_tokens and stop - start))

        self._connection.open()
        calls = [self._pending_call([texts[index] for index in pack]) for pack in packs]
        self._connection.endpoint.send(calls, unpack)

    def _pending_call(self, texts: list[str]) -> PendingCall:
        most = Usage(sum(len(text.encode()) + _END_TOKENS for text in texts), 0)
        return PendingCall(
            partial(self._attempt, texts),
            (most.input_tokens or 0) // _BYTES_PER_TOKEN,
            self._price.of_usage(most) or 0.0,
            partial(self._price.at_most, most=most),
        )

    async def _attempt(self, texts: list[str]) -> Reply:
        sent = self._extra.shown | {"model": self._name}
        body = self._extra.fields | {"model": self._name, "input": texts}
        read = partial(_read, n_texts=len(texts), sent=sent)
        outcome = await post(self._connection, "/embeddings", body, read)
        return outcome if isinstance(outcome, Reply) else self._faults.failed(outcome, sent)


def _read(body: Any, n_texts: int, sent: dict[str, Any]) -> Reply | None:
    """Return one reply for a pack, whose text is a JSON list of vectors, or else None."""
    try:
        listed = sorted(body["data"], key=lambda each: each.get("index") or 0)
        vectors = np.array([each["embedding"] for each in listed], np.float32)
        n_tokens = as_count((body.get("usage") or {}).get("prompt_tokens"))
    except (AttributeError, KeyError, TypeError):
        return None
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if vectors.shape[:-1] != (n_texts,) or not (np.isfinite(norms).all() and norms.all()):
        return None
    stored = (base64.b64encode(each.data).decode() for each in (vectors / norms).astype(_STORED))
    return Reply(json.dumps(list(stored)), "stop", n_tokens, 0, sent=sent)
