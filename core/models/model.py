"""A model as the stages see it: requests in, readable results out, with a back end between."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Literal

from langgap.core.calls.caller import Call, Caller, Service, text_of
from langgap.core.calls.money import Price, Usage
from langgap.core.calls.plan import PLACEHOLDER
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import CutCheck, Deliver, Reply
from langgap.core.text.messages import Message
from langgap.core.text.replies import strip_reasoning

# Some self-hosted servers truncate in silence, so the guess at an unknown window is low.
LOW_WINDOW = 8192
ADVISED_ROOM = 25_000  # In tokens, for reasoning, as OpenAI advises.
_SENTENCE_WINDOW = 1024  # Such a model is trained on single sentences, and translates instructions.
_JSON_WINDOW = 2048  # The least for long instructions, a passage and the JSON that they ask for.
_JSON_PARAMETERS = 3e9  # The least for a local model, which nothing holds to a schema.
_MESSAGE_TOKENS = 32  # Roles and other chat formatting, for each exchange.

Status = Literal[
    "ok",
    "empty",
    "cut_off",
    "refused",
    "filtered",
    "too_long",
    "translation_failed",
    "no_verdict",
    "error",
]

# The other statuses tell how the model behaves, and no rerun or setting would mend them.
FAILED: frozenset[Status] = frozenset(
    {"cut_off", "too_long", "translation_failed", "no_verdict", "error"}
)
# The model was asked and gave no answer, which counts against it.
UNANSWERED: frozenset[Status] = frozenset({"empty", "refused", "filtered"})


@dataclass(frozen=True, slots=True)
class Request:
    """A conversation to reply to. Every field but the last is part of the cache key."""

    prompt: str  # The user's last message.
    max_tokens: int
    system: str | None = None
    temperature: float = 0.0
    stop: tuple[str, ...] = ()  # Applied to the reply once its reasoning is removed.
    repeat: int = 0
    history: tuple[Message, ...] = ()  # The turns before the prompt.
    # A JSON schema for the reply, which the prompt must also ask for: not every model is held to
    # it. OpenAI wants every property required, and no others allowed.
    schema: Mapping[str, Any] | None = field(default=None, hash=False)
    usual_tokens: int = 0  # What a plan expects of the reply, if its limit is no guide.

    @property
    def messages(self) -> list[Message]:
        system = [Message("system", self.system)] if self.system else []
        return [*system, *self.history, Message("user", self.prompt)]

    @property
    def text(self) -> str:
        """All that the model reads, for counting its tokens."""
        return text_of(self.fields())

    @property
    def formatting_tokens(self) -> int:
        """An estimate of what a chat template adds to the text."""
        return _MESSAGE_TOKENS * (1 + math.ceil(len(self.history) / 2))

    def fields(self) -> dict[str, Any]:
        """Return what the cache key hashes.

        What is unset is left out, so that a field added later keeps today's keys valid.
        """
        fields = {name: getattr(self, name) for name in self.__slots__ if name != "usual_tokens"}
        fields["temperature"] = float(self.temperature)
        fields["history"] = list(map(asdict, self.history))
        # As text, since a model writes the properties in their order, which a key would sort.
        fields["schema"] = self.schema and json.dumps(self.schema, ensure_ascii=False)
        return {name: value for name, value in fields.items() if value or name == "prompt"}


@dataclass(frozen=True, slots=True)
class Continuation:
    """A text whose log-probability after a prompt is wanted. No chat template is applied."""

    prompt: str
    text: str

    def fields(self) -> dict[str, Any]:
        return {"prompt": self.prompt, "continuation": self.text}


@dataclass(frozen=True, slots=True)
class Generation:
    """A reply without its reasoning."""

    call_id: str
    status: Status
    text: str = ""
    detail: str | None = None
    is_chopped: bool = False  # The text ends where the token limit fell.
    is_planned: bool = False  # No call was made, and the text only holds a reply's place.
    untrimmed: str = ""  # With its white space, and past any stop string.


@dataclass(frozen=True, slots=True)
class Likelihood:
    call_id: str
    status: Status
    value: float | None = None  # The summed log-probability, in nats.
    detail: str | None = None


class Backend(ABC):
    """A model that generates text. It needs an `identity` and `send`; the rest has defaults.

    Several threads use one instance at once.
    """

    identity: str  # Differs between any two models that could reply differently. Holds no secret.
    cache_identity: str | None = None  # The same with its keys, if its settings hold any.
    window: int | None = None  # How many tokens a prompt and its reply may take, if known.
    assumed_window = LOW_WINDOW  # What to go by if it is not.
    reasoning_tokens = 0  # The room to leave for reasoning, on top of the visible reply.
    fixed: Mapping[str, Any] = {}  # The fields of a `Request` that the user's settings overrule.
    cut_check: CutCheck | None = None  # For a server that may cut a long prompt in silence.
    is_local = False  # Whether it runs in this process, and so for free.
    is_instructed = True  # A base model continues a text, and does not end its reply.
    can_score = False  # Whether it has `score`.

    @property
    def follows_instructions(self) -> bool:
        """Whether it does as a prompt asks, unlike a base model or one for single sentences."""
        return self.is_instructed and (self.window or math.inf) > _SENTENCE_WINDOW

    @property
    def can_write_json(self) -> bool:
        if not self.follows_instructions or (self.window or math.inf) < _JSON_WINDOW:
            return False
        return not self.is_local or (self.count_parameters()[0] or 0) >= _JSON_PARAMETERS

    @abstractmethod
    def send(self, requests: Sequence[Request], deliver: Deliver) -> None:
        """Call `deliver(index, reply)` once per request, as each reply arrives, then return."""

    def score(self, requests: Sequence[Continuation], deliver: Deliver) -> None:
        """As `send`. Each reply's text is a summed log-probability."""
        raise TypeError(f"{self.identity} gives no log-probabilities.")

    def will_do(self, request: Request, reply: Reply) -> bool | None:
        """Return whether a cached reply serves, or None to go by its token limit."""
        return None

    def count_tokens(self, text: str) -> int:
        """Estimate a text's tokens from its bytes, which follow them far better than letters do."""
        return math.ceil(len(text.encode()) / 3)

    def prompt_tokens(self, request: Request) -> int:
        """Return the tokens that the model reads before it replies."""
        return self.count_tokens(request.text) + request.formatting_tokens

    def spare_tokens(self, request: Request) -> int | None:
        """Return how many more tokens the prompt could hold: negative if it is too long."""
        if self.window is None:
            return None
        return self.window - self.prompt_tokens(request) - self.reply_room(request)

    def reply_room(self, request: Request) -> int:
        """Return how much of the window the reply may take."""
        return request.max_tokens

    def unreadable_share(self, text: str) -> float | None:
        """Return the share of a text's letters that the tokenizer loses, if that can be known."""
        return None

    def count_parameters(self) -> tuple[int | None, int | None]:
        """Return the model's size with and without its embeddings, if known."""
        return None, None


class Model:
    """A back end behind the call cache. `send` is the back end's own, or a `Batcher`'s."""

    def __init__(
        self,
        name: str,
        backend: Backend,
        price: Price,
        caller: Caller,
        namespace: str,
        send: Callable[[Sequence[Request], Deliver], None],
        attempt: str = "",
    ) -> None:
        self.name = name
        self.backend = backend
        self._caller = caller
        service = partial(
            Service,
            name,
            backend.identity,
            namespace,
            cache_identity=backend.cache_identity,
            cut_check=backend.cut_check,
            attempt=attempt,
        )
        self._service: Service[Request] = service(
            price, send, Request.fields, self._estimate, will_do=backend.will_do
        )
        self._scoring: Service[Continuation] = service(
            price.direct, backend.score, Continuation.fields, self._estimate_scoring
        )

    @property
    def can_score(self) -> bool:
        return self.backend.can_score

    @property
    def line_stop(self) -> tuple[str, ...]:
        """Where a short answer ends. A base model goes on to invent further questions."""
        return () if self.backend.is_instructed else ("\n",)

    def limit(self, visible_tokens: int) -> int:
        """Return the token limit for a reply of about this length."""
        return visible_tokens + self.backend.reasoning_tokens

    def spare_tokens(self, request: Request) -> int:
        """Return how many more tokens the prompt could hold, guessing at an unknown window."""
        request = self._as_sent(request)
        spare = self.backend.spare_tokens(request)
        if spare is not None:
            return spare
        n_prompt = self.backend.count_tokens(request.text)
        return self.backend.assumed_window - n_prompt - request.max_tokens

    def generate(self, requests: Sequence[Request], job: Job) -> list[Generation]:
        requests = list(map(self._as_sent, requests))
        calls = self._caller.call(self._service, requests, job)
        return [_read(call, request) for call, request in zip(calls, requests, strict=True)]

    def log_likelihood(self, requests: Sequence[Continuation], job: Job) -> list[Likelihood]:
        return list(map(_read_likelihood, self._caller.call(self._scoring, requests, job)))

    def _as_sent(self, request: Request) -> Request:
        """Apply the user's settings, so that the cache key follows what is really asked."""
        return replace(request, **self.backend.fixed) if self.backend.fixed else request

    def _estimate_scoring(self, request: Continuation) -> Usage:
        return Usage(self.backend.count_tokens(request.prompt + request.text), 0)

    def _estimate(self, request: Request) -> Usage:
        visible = request.max_tokens - self.backend.reasoning_tokens
        n_prompt = self.backend.count_tokens(request.text)
        # Stages set their limits at about four times a usual reply.
        limit = visible if visible > 0 else request.max_tokens
        return Usage(n_prompt, min(request.usual_tokens, limit) or limit // 4)


def _read(call: Call, request: Request) -> Generation:
    reply = call.reply
    if reply.finish == "planned":
        # Distinct, as real replies are taken to be, so that later stages count one call for each.
        text = f"{PLACEHOLDER}planned {call.id[:12]}"
        return Generation(call.id, "ok", text, is_planned=True, untrimmed=text)
    if reply.finish not in ("stop", "length"):
        return Generation(call.id, reply.finish, detail=reply.detail or reply.text or None)
    if reply.finish == "length" and reply.detail:  # It was cut here, being no answer at that size.
        return Generation(call.id, "cut_off", detail=reply.detail, is_chopped=True)
    whole = text = strip_reasoning(reply.text).lstrip()
    untrimmed = reply.text if whole.rstrip() == reply.text.strip() else whole
    for stop in request.stop:
        text = text.partition(stop)[0]
    is_chopped = reply.finish == "length" and text == whole
    if text.strip():
        return Generation(call.id, "ok", text.strip(), is_chopped=is_chopped, untrimmed=untrimmed)
    if is_chopped:
        detail = f"All {request.max_tokens} tokens were used before any answer."
        return Generation(call.id, "cut_off", detail=detail, is_chopped=True, untrimmed=untrimmed)
    return Generation(call.id, "empty")


def _read_likelihood(call: Call) -> Likelihood:
    match call.reply.finish:
        case "planned":
            return Likelihood(call.id, "ok", 0.0)
        case "stop" | "length":
            return Likelihood(call.id, "ok", float(call.reply.text))
        case status:
            return Likelihood(call.id, status, detail=call.reply.detail)
