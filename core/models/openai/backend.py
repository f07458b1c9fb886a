"""A chat model behind an OpenAI-compatible endpoint."""

import math
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from langgap.core.calls.batches import BatchQueue
from langgap.core.calls.caller import Concealed
from langgap.core.calls.endpoint import Endpoint, PassingFault, PendingCall
from langgap.core.calls.keys import Keys
from langgap.core.calls.money import Overbilling, Price, Usage
from langgap.core.calls.reply import Deliver, Reply
from langgap.core.files.digest import to_json
from langgap.core.models.model import Continuation, Request
from langgap.core.models.openai.clients import Connection
from langgap.core.models.openai.extra_body import ExtraBody
from langgap.core.models.openai.failures import Failure, Faults, is_error
from langgap.core.models.openai.replies import read_completion, read_echo
from langgap.core.models.openai.windows import CutDetector, Inquiry, Stated, choose_window
from langgap.core.settings import ModelSettings

if TYPE_CHECKING:
    from langgap.core.models.openai.poster import Poster

# A name does not tell whether a model reasons, and unused room costs nothing.
_REASONING_TOKENS = 2048
_TOO_SMALL_TO_REASON = 1024
_MESSAGE_TOKENS = 32  # Roles and other chat formatting.
_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class HostedBackend:
    """Implements `Backend`. Stop strings are not sent: one could fall inside the reasoning."""

    is_instructed = True
    is_local = False

    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        extra: ExtraBody,
        connection: Connection,
        endpoint: Endpoint,
        keys: Keys,
        price: Price,
        overbilling: Overbilling | None,
        inquiry: Inquiry | None,
        stated: Stated | None,
    ) -> None:
        self._name = name
        self._extra = extra
        self.connection = connection
        self.endpoint = endpoint
        self.keys = keys
        self.price = price
        self._rejected: set[str] = set()
        self.overbilling = overbilling
        self.faults = Faults(endpoint.name, name, connection, extra, keys)
        self.batch_queue = BatchQueue(settings.batch_tokens)
        self.fixed = extra.fixed
        self.identity, self.unmasked_identity = (
            f"{connection.address} {name}" + (f" {to_json(fields)}" if fields else "")
            for fields in (extra.shown, extra.fields)
        )
        self.concealed = Concealed(self.unmasked_identity, extra.clean) if extra.secrets else None
        keys.add(extra.secrets)
        self._n_parameters = settings.parameters
        self.can_score = endpoint.settings.log_likelihood
        self.assumed_window = connection.assumed_window
        self.window = choose_window(stated, settings.context_window, self.assumed_window)
        self.reasoning_tokens = _reasoning_tokens(settings, self.window)
        self.cut_check = CutDetector(stated, settings.context_window, inquiry) if inquiry else None
        if stated and stated.source == "ollama":
            self._rejected.add("max_completion_tokens")  # It ignores that, and writes on and on.

    def count_parameters(self) -> tuple[int | None, int | None]:
        return self._n_parameters, None

    def count_tokens(self, text: str) -> int:
        """Estimate from bytes, which follow tokens across scripts far better than letters do."""
        return math.ceil(len(text.encode()) / 3)

    def spare_tokens(self, request: Request) -> int | None:
        if self.window is None:
            return None
        return self.window - self.prompt_tokens(request) - request.max_tokens

    def unreadable_share(self, text: str) -> float | None:
        return None

    def send(self, requests: Sequence[Request], deliver: Deliver) -> None:
        attempt = partial(self._attempt, self.connection.poster)
        self.endpoint.send([self._pending_call(r, partial(attempt, r)) for r in requests], deliver)
        if self.cut_check:
            self.cut_check.catch_up()

    def score(self, requests: Sequence[Continuation], deliver: Deliver) -> None:
        attempt = partial(self._attempt_scoring, self.connection.poster)
        pending_calls = [
            self._pending_call(Request(r.prompt + r.text, 1), partial(attempt, r)) for r in requests
        ]
        self.endpoint.send(pending_calls, deliver)

    def most_usage(self, request: Request) -> Usage:
        """Return what a request may use within its limits: at worst, a token is a byte."""
        n_bytes = len(((request.system or "") + request.prompt).encode())
        return Usage(
            (n_bytes + _MESSAGE_TOKENS + self._extra.more_input) * self._extra.n_copies,
            (request.max_tokens + self._extra.more_output) * self._extra.n_copies,
        )

    def _pending_call(
        self, request: Request, attempt: Callable[[], Awaitable[Reply]]
    ) -> PendingCall:
        most = self.most_usage(request)
        return PendingCall(
            attempt,
            self.prompt_tokens(request) + (most.output_tokens or 0),
            self.price.direct.of_usage(most) or 0.0,
            partial(self.price.at_most, most=most),
            self.overbilling,
            most.output_tokens or 0,
            returns_unused=not self.connection.is_azure,
        )

    def prompt_tokens(self, request: Request) -> int:
        return self.count_tokens((request.system or "") + request.prompt) + _MESSAGE_TOKENS

    async def _attempt(self, poster: "Poster", request: Request) -> Reply:
        n_characters = len(request.system or "") + len(request.prompt)
        size = (
            self.prompt_tokens(request) + request.max_tokens,
            n_characters // 4 + request.max_tokens,
        )
        while True:
            sent, body = self.compose(request)
            outcome = await self._post(
                poster, "/chat/completions", body, partial(self.read, sent=sent)
            )
            if isinstance(outcome, Reply):
                self.faults.served(size)
                return outcome
            if not self.adapt(outcome, sent):
                return self.faults.failed(outcome, sent, size)

    async def _attempt_scoring(self, poster: "Poster", request: Continuation) -> Reply:
        sent = {"model": self._name, "echo": True, "logprobs": 1, "max_tokens": 0, "temperature": 0}
        body = sent | {"prompt": request.prompt + request.text}
        outcome = await self._post(
            poster, "/completions", body, lambda got: read_echo(got, request, sent)
        )
        return outcome if isinstance(outcome, Reply) else self.faults.failed(outcome, sent)

    async def _post(
        self,
        poster: "Poster",
        path: str,
        body: dict[str, Any],
        read: Callable[[Any], Reply | None],
    ) -> Reply | Failure:
        try:
            if isinstance(got := await poster.post(path, body), Failure):
                return got
            if (reply := read(got)) is None and is_error(got):
                return Failure.read(200, got, {})
        except poster.FAULTS as error:
            raise self.faults.of_connection(error) from None
        except (ValueError, RecursionError):
            reply = None
        if reply is None:
            raise PassingFault(f"{self.endpoint.name} sent something other than a completion.")
        return reply

    def read(self, body: Any, sent: dict[str, Any]) -> Reply | None:
        return read_completion(body, sent, self.endpoint.settings.normal_finish_reasons)

    def compose(self, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return a request's settings without any key, and its whole body."""
        limit = self.connection.limit_parameter
        if limit in self._rejected:
            limit = _OTHER_LIMIT[limit]
        parameters: dict[str, Any] = {"model": self._name}
        if "max_tokens" not in self.fixed:
            parameters[limit] = request.max_tokens
        if "temperature" not in self._rejected:
            parameters["temperature"] = request.temperature
        body = self._extra.fields | parameters | {"messages": _messages(request)}
        return self._extra.shown | parameters, body

    def adapt(self, failure: Failure, sent: dict[str, Any]) -> bool:
        """Stop sending a parameter that the model does not take. Return whether there was one."""
        for parameter in ("temperature", self.connection.limit_parameter):
            if (
                parameter in sent
                and parameter not in self._extra.fields
                and failure.rejects(parameter)
            ):
                self._rejected.add(parameter)
                return True
        return False


def _reasoning_tokens(settings: ModelSettings, window: int | None) -> int:
    if settings.reasoning_tokens is not None:
        return settings.reasoning_tokens
    if window and window != settings.context_window and window <= _TOO_SMALL_TO_REASON:
        return 0
    return min(_REASONING_TOKENS, (window or 4 * _REASONING_TOKENS) // 4)


def _messages(request: Request) -> list[dict[str, str]]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    return [*system, {"role": "user", "content": request.prompt}]
