"""A model as the stages see it: requests in, readable results out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from langgap.core.calls.caller import Call, Caller, Service
from langgap.core.calls.prices import Price, Usage
from langgap.core.calls.progress import Job
from langgap.core.models.backend import Backend, Continuation, Request, Send
from langgap.core.text.reasoning import strip_reasoning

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
