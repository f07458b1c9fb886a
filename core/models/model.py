"""A model as the stages see it: requests in, readable results out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from langgap.core.calls.caller import Call, Caller, Concealed, Service
from langgap.core.calls.money import Price, Usage
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import CutCheck, Deliver
from langgap.core.text.replies import strip_reasoning


@dataclass(frozen=True, slots=True)
class Request:
    """One text to generate. Every field is part of the cache key."""

    prompt: str
    max_tokens: int
    system: str | None = None
    temperature: float = 0.0
    stop: tuple[str, ...] = ()  # Applied to the reply once its reasoning is removed.
    repeat: int = 0

    def fields(self) -> dict[str, Any]:
        """Leave out what is unset, so that a field added later keeps today's keys valid."""
        fields = {name: getattr(self, name) for name in self.__slots__}
        fields["temperature"] = float(self.temperature)
        return {name: value for name, value in fields.items() if value or name == "prompt"}


@dataclass(frozen=True, slots=True)
class Continuation:
    """A text whose log-probability after a prompt is wanted. No chat template is applied."""

    prompt: str
    text: str

    def fields(self) -> dict[str, Any]:
        return {"prompt": self.prompt, "continuation": self.text}


# Some self-hosted servers truncate in silence, so the guess at an unknown window is low.
LOW_WINDOW = 8192

Send = Callable[[Sequence[Request], Deliver], None]


class Backend(Protocol):
    """A model that generates text. Several threads use one instance at once."""

    @property
    def identity(self) -> str:
        """Differs between any two models that could reply differently. Holds no secret."""

    @property
    def concealed(self) -> Concealed | None:
        """What stands behind the identity, if its settings hold a key."""

    @property
    def fixed(self) -> Mapping[str, Any]:
        """The fields of a `Request` that the user's settings overrule."""

    @property
    def window(self) -> int | None:
        """How many tokens a prompt and its reply may take, if known."""

    @property
    def assumed_window(self) -> int:
        """What to go by if the window is unknown."""

    @property
    def cut_check(self) -> CutCheck | None:
        """None if a prompt that is too long is sure to be refused."""

    @property
    def is_local(self) -> bool:
        """Whether it runs in this process, and so for free."""

    @property
    def reasoning_tokens(self) -> int:
        """The room to leave for reasoning, on top of the visible reply."""

    @property
    def is_instructed(self) -> bool:
        """False for a base model, which continues a text and does not end its reply."""

    @property
    def can_score(self) -> bool:
        """Whether `score` may be called."""

    def count_parameters(self) -> tuple[int | None, int | None]:
        """Return the model's size with and without its embeddings, if known."""

    def count_tokens(self, text: str) -> int:
        """Return the tokens in a text, or a high estimate."""

    def spare_tokens(self, request: Request) -> int | None:
        """Return how many more tokens the prompt could hold: negative if it is too long."""

    def unreadable_share(self, text: str) -> float | None:
        """Return the share of a text's letters that the tokenizer loses, if that can be known."""

    def send(self, requests: Sequence[Request], deliver: Deliver) -> None:
        """Call `deliver(index, reply)` once per request, as each reply arrives, then return."""

    def score(self, requests: Sequence[Continuation], deliver: Deliver) -> None:
        """As `send`. Each reply's text is a summed log-probability."""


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


class Model:
    """A back end behind the call cache."""

    def __init__(
        self, name: str, backend: Backend, price: Price, caller: Caller, namespace: str, send: Send
    ) -> None:
        self.name = name
        self.backend = backend
        self._caller = caller
        self._service = Service(
            name,
            backend.identity,
            namespace,
            price,
            send,
            Request.fields,
            self._estimate,
            backend.concealed,
            backend.cut_check,
        )
        self._scoring = Service(
            name,
            backend.identity,
            namespace,
            price.direct,
            backend.score,
            Continuation.fields,
            self._estimate_scoring,
            backend.concealed,
            backend.cut_check,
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
        n_prompt = self.backend.count_tokens((request.system or "") + request.prompt)
        return self.backend.assumed_window - n_prompt - request.max_tokens

    def generate(self, requests: Sequence[Request], job: Job) -> list[Generation]:
        requests = list(map(self._as_sent, requests))
        calls = self._caller.call(self._service, requests, job)
        return [_read(call, request) for call, request in zip(calls, requests, strict=True)]

    def log_likelihood(self, requests: Sequence[Continuation], job: Job) -> list[Likelihood]:
        return list(map(_read_likelihood, self._caller.call(self._scoring, requests, job)))

    def _as_sent(self, request: Request) -> Request:
        """The cache's key must follow what the model is really asked."""
        return replace(request, **self.backend.fixed) if self.backend.fixed else request

    def _estimate_scoring(self, request: Continuation) -> Usage:
        return Usage(self.backend.count_tokens(request.prompt + request.text), 0)

    def _estimate(self, request: Request) -> Usage:
        visible = request.max_tokens - self.backend.reasoning_tokens
        n_prompt = self.backend.count_tokens((request.system or "") + request.prompt)
        # Stages set their limits at about four times a usual reply.
        return Usage(n_prompt, (visible if visible > 0 else request.max_tokens) // 4)


def _read(call: Call, request: Request) -> Generation:
    reply = call.reply
    if reply.finish == "planned":
        # Distinct, as real replies are taken to be, so that later stages count one call for each.
        text = f"planned {call.id[:12]}"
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
