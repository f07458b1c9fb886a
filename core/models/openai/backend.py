"""A chat model behind an OpenAI-compatible endpoint."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from langgap.core.calls.batches import BatchQueue
from langgap.core.calls.cache import Cache
from langgap.core.calls.endpoint import Attempt, PassingFault, PendingCall, Retakes
from langgap.core.calls.keys import without_echoes
from langgap.core.calls.money import Overbilling, Price, Usage
from langgap.core.calls.network import connection_fault
from langgap.core.calls.reply import Deliver, Reply
from langgap.core.files.digest import to_json
from langgap.core.models.model import ADVISED_ROOM, Backend, Continuation, Request
from langgap.core.models.openai.clients import Connection
from langgap.core.models.openai.extra_body import ExtraBody
from langgap.core.models.openai.failures import Failure, Faults, is_error
from langgap.core.models.openai.price_table import look_up
from langgap.core.models.openai.reasoning import Reasoning
from langgap.core.models.openai.replies import read_completion, read_echo
from langgap.core.models.openai.windows import (
    CutDetector,
    Inquiry,
    Stated,
    choose_window,
    is_openai_itself,
)
from langgap.core.settings import ModelSettings

# A name does not always tell whether a model reasons, and unused room costs nothing.
_REASONING_TOKENS = 2048
_REASONING_SECONDS = 600
_AMPLE_BUDGET = 20  # In replies that use all of the advised room.
_TOO_SMALL_TO_REASON = 1024
_OPENAI_WINDOW = 128_000
_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class HostedBackend(Backend):
    """Sends chat completions. Stop strings are left out: one could fall inside the reasoning."""

    cut_check: CutDetector | None

    def __init__(
        self,
        full_name: str,
        settings: ModelSettings,
        connection: Connection,
        choose_price: Callable[[Price | None], Price],
        cache: Cache,
        windows: dict[str, Stated | None],
        *,
        budget: float | None,
        own_limit: int | None,
    ) -> None:
        """The server is asked for its window unless `windows` has it, which then gains it.

        `choose_price` is given the table's price, if that has one. `own_limit` is --max-tokens.
        """
        self._name = name = full_name.partition(":")[2]
        has_budget = budget is not None
        self._n_parameters = settings.parameters
        self._extra = extra = ExtraBody(settings.extra_body, full_name, has_budget=has_budget)
        connection.keys.add(extra.secrets)
        self.connection, self.endpoint = connection, connection.endpoint
        self.faults = Faults(name, connection, extra)
        self._post = partial(post, connection)
        self.batch_queue = BatchQueue(settings.batch_tokens)
        self.fixed = extra.fixed
        self.can_score = self.endpoint.settings.log_likelihood
        self.identity, self.cache_identity = (
            f"{connection.address} {name}" + (f" {to_json(fields)}" if fields else "")
            for fields in (extra.shown, extra.fields)
        )

        never_cuts = self.endpoint.name == "azure" or is_openai_itself(connection.address)
        inquiry = None if never_cuts else Inquiry(connection, name)
        if full_name not in windows:
            windows[full_name] = inquiry.learn(cache, full_name) if inquiry else None
        stated = windows[full_name]
        if connection.is_built_in:
            self.assumed_window = _OPENAI_WINDOW
        # A server that states the window that it runs with is somebody's own, whatever its name.
        is_self_hosted = stated and stated.source != "reseller"
        listing = None if is_self_hosted else look_up(self.endpoint.name, connection.address, name)
        tier = str(extra.fields.get("service_tier", ""))
        self.price = choose_price(listing.price(tier) if listing and not extra.dearer else None)
        is_billed = self.price.input or self.price.output
        self.overbilling = Overbilling(self.price) if has_budget and is_billed else None
        listed_window = listing.model.context_window if listing else None
        self.window = choose_window(stated, settings.context_window) or listed_window
        self.reasoning_tokens = _reasoning_tokens(settings, self.window)
        ample = _AMPLE_BUDGET * (self.price.of_usage(Usage(0, ADVISED_ROOM)) or 0)
        is_paced = connection.is_azure or bool(self.endpoint.settings.tokens_per_minute)
        is_chosen = settings.reasoning_tokens is not None or "max_tokens" in self.fixed
        self.reasoning = Reasoning(
            name,
            0 if is_chosen else self.reasoning_tokens,
            own_limit,
            self.spare_tokens,
            is_thrifty=is_paced or (budget is not None and budget < ample),
            has_own_temperature="temperature" in self.fixed,
        )
        self.cut_check = CutDetector(stated, settings.context_window, inquiry) if inquiry else None

        self._limit = "max_completion_tokens" if connection.is_built_in else "max_tokens"
        self._rejected: set[str] = set()  # The parameters that the model does not take.
        self._took_schema = False
        if stated and stated.source == "ollama":
            self._rejected.add("max_completion_tokens")  # It ignores that, and writes on and on.

    def count_parameters(self) -> tuple[int | None, int | None]:
        return self._n_parameters, None

    def send(self, requests: Sequence[Request], deliver: Deliver) -> None:
        self._send(list(map(self._retakes, requests)), deliver)
        if self.cut_check:
            self.cut_check.catch_up()

    def score(self, requests: Sequence[Continuation], deliver: Deliver) -> None:
        calls = [
            self._pending_call(
                Request(each.prompt + each.text, 1), partial(self._attempt_scoring, each)
            )
            for each in requests
        ]
        self._send(calls, deliver)

    def will_do(self, request: Request, reply: Reply) -> bool | None:
        return self.reasoning.will_do(request, reply)

    def most_usage(self, request: Request) -> Usage:
        """Return what a request may use within its limits: at worst, a token is a byte."""
        n_bytes = len(request.text.encode())
        return Usage(
            (n_bytes + request.formatting_tokens + self._extra.more_input) * self._extra.n_copies,
            (request.max_tokens + self._extra.more_output) * self._extra.n_copies,
        )

    def compose(self, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return a request's settings without any key, and its whole body."""
        limit = _OTHER_LIMIT[self._limit] if self._limit in self._rejected else self._limit
        settings: dict[str, Any] = {"model": self._name}
        if "max_tokens" not in self.fixed:
            settings[limit] = request.max_tokens
        is_avoided = self.reasoning.avoids_zero and not request.temperature
        if not (is_avoided or "temperature" in self._rejected):
            settings["temperature"] = request.temperature
        messages = [{"role": each.role, "content": each.content} for each in request.messages]
        body = self._extra.fields | settings | {"messages": messages}
        if request.schema and "response_format" not in (*self._rejected, *self._extra.fields):
            settings["response_format"] = {"type": "json_schema"}
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return self._extra.shown | settings, body

    def read(self, body: Any, sent: dict[str, Any]) -> Reply | None:
        """Return the reply in a completion, without any key that it echoes, or None."""
        reply = read_completion(body, sent, self.endpoint.settings.normal_finish_reasons)
        if reply and "response_format" in sent:
            self._took_schema = True
        return reply and without_echoes(reply, [*self._extra.secrets, *self.connection.secrets])

    def adapt(self, failure: Failure, sent: dict[str, Any]) -> bool:
        """Stop sending a parameter that the model does not take. Return whether there was one."""
        is_rejected = {name: failure.rejects(name) for name in ("temperature", self._limit)}
        # No wording is common to the services that take no schema, and some give no cause at all.
        others = ("temperature", *_OTHER_LIMIT, *self._extra.fields)
        is_suspect = not self._took_schema and failure.is_unexplained(others)
        is_rejected["response_format"] = failure.is_about_schema or is_suspect
        for parameter in is_rejected:
            if is_rejected[parameter] and parameter in sent.keys() - self._extra.fields:
                self._rejected.add(parameter)
                return True
        return False

    def _send(self, calls: Sequence[PendingCall | Retakes], deliver: Deliver) -> None:
        self.connection.open()  # Here, since the import would stall the endpoint's loop.
        self.endpoint.send(calls, deliver)

    def _retakes(self, request: Request) -> Retakes:
        def has_learnt(n_cut_off: int) -> bool:
            return self.reasoning.n_cut_off > n_cut_off

        attempts = self.reasoning.attempts(request)
        sent = next(attempts)
        may_wait = "timeout_seconds" not in self.endpoint.settings.model_fields_set
        with suppress(StopIteration):
            while True:
                reply = yield replace(
                    self._pending_call(sent, partial(self._attempt, sent)),
                    least_patience=_REASONING_SECONDS if may_wait and sent != request else 0,
                    is_outdated=partial(has_learnt, self.reasoning.n_cut_off),
                )
                sent = attempts.send(reply)

    def _pending_call(self, request: Request, attempt: Attempt) -> PendingCall:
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

    async def _attempt(self, request: Request) -> Reply:
        size = (
            self.prompt_tokens(request) + request.max_tokens,
            len(request.text) // 4 + request.max_tokens,
        )
        while True:
            sent, body = self.compose(request)
            outcome = await self._post("/chat/completions", body, partial(self.read, sent=sent))
            if isinstance(outcome, Reply):
                self.faults.note_success(size)
                return outcome
            if not self.adapt(outcome, sent):
                return self.faults.failed(outcome, sent, size)

    async def _attempt_scoring(self, request: Continuation) -> Reply:
        sent = {"model": self._name, "echo": True, "logprobs": 1, "max_tokens": 0, "temperature": 0}
        body = sent | {"prompt": request.prompt + request.text}
        outcome = await self._post("/completions", body, lambda got: read_echo(got, request, sent))
        return outcome if isinstance(outcome, Reply) else self.faults.failed(outcome, sent)


async def post(
    connection: Connection, path: str, body: dict[str, Any], read: Callable[[Any], Reply | None]
) -> Reply | Failure:
    """Make one request. `read` gives None for a body that is not what was asked for."""
    import openai

    try:
        # As bytes: the SDK's typed replies take longer to build than all else in a call.
        got = json.loads(await connection.open().post(path, cast_to=bytes, body=body))
        if (reply := read(got)) is None and is_error(got):
            return Failure.read(200, got, {})
    except openai.APIStatusError as error:
        return Failure.read(error.status_code, error.body, error.response.headers)
    except (openai.APIConnectionError, OSError) as error:
        raise connection_fault(error, connection.address, connection.address) from None
    except (ValueError, RecursionError):
        reply = None
    if reply is None:
        wanted = "embeddings" if path == "/embeddings" else "a completion"
        raise PassingFault(f"{connection.endpoint.name} sent something other than {wanted}.")
    return reply


def _reasoning_tokens(settings: ModelSettings, window: int | None) -> int:
    if settings.reasoning_tokens is not None:
        return settings.reasoning_tokens
    if window and window != settings.context_window and window <= _TOO_SMALL_TO_REASON:
        return 0
    return min(_REASONING_TOKENS, (window or 4 * _REASONING_TOKENS) // 4)
