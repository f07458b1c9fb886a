"""Find the cause of an error, and what it means for a run.

Services agree neither on an error's status nor on its body's shape.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from langgap.core.calls.endpoint import PassingFault, retry_after
from langgap.core.calls.keys import MASK
from langgap.core.calls.network import check_proxy_status
from langgap.core.calls.reply import Reply
from langgap.core.errors import RunStopped
from langgap.core.models.openai.clients import Connection
from langgap.core.models.openai.extra_body import ExtraBody

Cause = Literal[
    "key",
    "no_keys",
    "firewall",
    "forbidden",
    "quota",
    "model",
    "other_api",
    "region",
    "rate_limit",
    "passing",
    "filtered",
    "too_long",
    "cut_off",
    "rejected",
]

# Other fields may quote the prompt, whose words say nothing about the cause.
_MESSAGE_FIELDS = ("message", "error", "detail", "msg", "raw")
_CODE_FIELDS = ("code", "type", "status", "reason", "quotaId")
_LONGEST_MESSAGE = 4000


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Match codes and prose alike: a space also stands for an underscore, or for nothing."""
    return re.compile("|".join(patterns).replace(" ", "[ _-]?"), re.IGNORECASE)


_IN_FLIGHT = _any_of("in flight (budget|requests)")
# Not "exceeded your current quota", which Gemini also says of a limit by the minute.
_QUOTA = _any_of(
    "insufficient (user )?(quota|balance|credit|funds)|credit balance|(out of|available) credits",
    "(spend(ing)?|usage|billing( hard)?|key|monthly) limit|budget (has been )?exceeded",
    "billing not active|arrearage|exceeded current quota error|PerDayPerProject",
)
_FIREWALL = _any_of(r"virtual network|firewall|public (network )?access|private endpoint|\bip\b")
_TOO_LARGE = _any_of("request too large")
_UNSUPPORTED = _any_of(
    "unsupported|unrecognized|unknown|deprecated|no longer|extra forbidden",
    "(not|n't) (support|permitted|allowed|accept)|cannot be (set|used|specified)",
    r"only (temperature ?=|be set to|the default|1\b)",
)
_SCHEMA = _any_of(
    "response (format|schema|mime)|json (schema|mode|validate)|structured output|guided decoding",
    "grammar|handle the requested parameters",
)
# In order. Words count before the status, which is 400 for nearly anything at some services.
_BY_WORDS: dict[Cause, re.Pattern[str]] = {
    "filtered": _any_of(
        "content (filter|policy|exists risk)|invalid_prompt|data inspection failed",
        "prohibited content|moderation|(input|prompt|content) was flagged",
    ),
    "other_api": _any_of(
        "v1/responses|responses (api|endpoint)|not a chat model|unsupported api for model",
        "operation (not supported|is unsupported|does not work with)",
    ),
    "model": _any_of(
        "(model|deployment) (not found|decommissioned)|(not a valid|invalid|unknown|no such) model",
        r"access to (the )?model|\bmodel (\S+ )?(does )?not exist",
    ),
    "region": _any_of("unsupported country|(location|territory|region) (is )?not supported"),
    "no_keys": _any_of("authentication type disabled|key based authentication is (disabled|not)"),
    "key": _any_of(
        "api key (is )?(not valid|invalid|expired|not found)",
        "(invalid|incorrect|valid) (x )?api key",
        "authentication error|unauthenticated|(missing|invalid) authorization",
    ),
    "cut_off": _any_of("could not finish the message|output limit was reached"),
    "too_long": _any_of(
        "context (length|window|size|limit)|too long|string above max length|too large for model",
        "max(imum)? (allowed )?(model|prompt|input|sequence) (length|tokens)|reduce the length",
        "too many (input )?tokens|(input|prompt) (tokens?|length).{0,40}exceed",
        "range of input length|exceeds the maximum number of tokens|model token limit",
        "`inputs` (tokens|must have)",
    ),
}
_BY_STATUS: dict[int, Cause] = {
    200: "passing",
    401: "key",
    403: "forbidden",
    404: "model",
    405: "model",
    413: "too_long",
    429: "rate_limit",
}


@dataclass(frozen=True)
class Failure:
    """An error reply."""

    status: int
    message: str
    codes: frozenset[str]
    parameter: str | None
    wait: float | None  # The seconds that the service asks for.

    @classmethod
    def read(cls, status: int, body: object, headers: Mapping[str, str]) -> "Failure":
        messages = [body] if isinstance(body, str) else _values(body, _MESSAGE_FIELDS)
        codes = list(_values(body, _CODE_FIELDS))
        if status == 200:  # A gateway has sent its status before it hears from the model.
            status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 200)
        delay = next(_values(body, ("Retry-After", "retryDelay")), "").removesuffix("s")
        wait = retry_after(headers)
        return cls(
            status,
            " ".join(dict.fromkeys(messages))[:_LONGEST_MESSAGE],
            frozenset(code[:100] for code in codes),
            ".".join(each for each in _values(body, ("param", "loc")) if each != "None") or None,
            retry_after({"retry-after": delay}) if wait is None else wait,
        )

    @cached_property
    def cause(self) -> Cause:
        if _IN_FLIGHT.search(self._text) or (self.status == 402 and self.wait is not None):
            return "rate_limit"
        if self.status == 402 or _QUOTA.search(self._text):
            return "quota"
        if self.status in (408, 409) or self.status >= 500:
            codes = " ; ".join(self.codes)
            if _BY_WORDS["filtered"].search(codes):
                return "filtered"
            return "model" if _BY_WORDS["model"].search(codes) else "passing"
        if _TOO_LARGE.search(self._text):
            return "too_long"
        if self.status not in (401, 429):
            for cause, words in _BY_WORDS.items():
                if words.search(self._text):
                    return cause
        if self.status == 403 and _FIREWALL.search(self._text):
            return "firewall"
        return _BY_STATUS.get(self.status, "rejected")

    def rejects(self, parameter: str) -> bool:
        """Return whether the service does not take this parameter at all."""
        is_named = re.search(rf"(?i)\b{re.escape(parameter)}\b", self.parameter or self.message)
        return self.cause == "rejected" and bool(is_named and _UNSUPPORTED.search(self._text))

    @property
    def is_about_schema(self) -> bool:
        """Whether it names a reply's schema. Gateways pass that on as a 404, a 405 or a 500."""
        is_named = _SCHEMA.search(f"{self.parameter} ; {self._text}")
        return bool(is_named) and self.cause not in ("quota", "rate_limit", "filtered", "cut_off")

    def is_unexplained(self, parameters: Collection[str]) -> bool:
        """Return whether a request was rejected for no known cause, and for none of these."""
        is_named = any(name in (self.parameter or self.message) for name in parameters)
        return (self.cause == "rejected" or self.status == 501) and not is_named

    @property
    def _text(self) -> str:
        return " ; ".join([*self.codes, self.message])


def is_error(body: object) -> bool:
    """Return whether a body that came with status 200 tells of an error."""
    first = body[0] if isinstance(body, list) and body else body
    return isinstance(first, dict) and bool(first.get("error") or first.get("object") == "error")


def _values(body: object, fields: Collection[str], field: str = "") -> Iterator[str]:
    """Yield what the fields hold, at any depth."""
    if isinstance(body, dict):
        for name, value in body.items():
            yield from _values(value, fields, name)
    elif isinstance(body, list):
        for value in body:
            yield from _values(value, fields, field)
    elif field in fields and body is not None:
        yield str(body)


Size = tuple[int, int]  # A request's tokens, estimated from its bytes and from its characters.

_NEVER = 86400  # Azure's wait for a request that no minute has room for.
_PART_OF_A_KEY = re.compile(r"\b[\w-]{2,40}(?:\*{3,}|\.{3}|…)[\w-]{2,}")
_DAILY = re.compile(r"(?i)\b(day|daily)\b")
_TOKEN_RATE = re.compile(r"(?i)token rate limit")


class Faults:
    """Decides what one model's errors mean for a run: a stop, another attempt, or a failed row."""

    def __init__(self, model: str, connection: Connection, extra: ExtraBody) -> None:
        self._service = connection.endpoint.name
        self._model = model
        self._connection = connection
        self._extra = extra
        self._largest_success: Size = (0, 0)

    def note_success(self, size: Size) -> None:
        first, second = self._largest_success
        self._largest_success = (max(first, size[0]), max(second, size[1]))

    def failed(self, failure: Failure, sent: dict[str, Any], size: Size = (0, 0)) -> Reply:
        """Return the reply of a call that failed alone. Raise RunStopped or PassingFault if not."""
        check_proxy_status(failure.status, self._connection.address)
        message = self._connection.keys.quote(_PART_OF_A_KEY.sub(MASK, failure.message))
        said = f"HTTP {failure.status}: {message}".rstrip(": .")
        if reason := self._reason_to_stop(failure, said, sent):
            raise RunStopped(reason) from None
        if self._is_oversize(failure, size):
            detail = (
                f"The request, with its token limit, is more than {self._service} takes in a "
                f"minute. Raise the deployment's limit, or lower reasoning_tokens. {said}."
            )
            return Reply("", "too_long", sent=sent, detail=detail, is_over_allowance=True)
        match failure.cause:
            case "rate_limit" | "passing" as cause:
                is_limit, is_free = cause == "rate_limit", failure.status != 200
                raise PassingFault(
                    f"{said}.", is_limit, retry_after=failure.wait, is_free=is_free
                ) from None
            case "filtered" | "too_long" as cause:
                is_over = failure.status in (413, 429)  # A limit per minute, or a proxy's on size.
                return Reply("", cause, sent=sent, detail=f"{said}.", is_over_allowance=is_over)
            case "cut_off":
                return Reply("", "length", sent=sent)
        return Reply("", "error", sent=sent, detail=f"{said}.")

    def _reason_to_stop(self, failure: Failure, said: str, sent: dict[str, Any]) -> str | None:
        service, model, address = self._service, self._model, self._connection.address
        match failure.cause:
            case "key":
                # The service's own words may hold part of the key.
                problem = f"{service} refused the key for {model} (HTTP {failure.status})."
                return f"{problem} Check {self._connection.key_hint}."
            case "no_keys":
                return (
                    f"{address} takes no keys ({said}). Unset {self._connection.key_hint}, and "
                    "sign in to an azure: model with Entra: `az login`, or AZURE_OPENAI_AD_TOKEN."
                )
            case "firewall":
                return (
                    f"{address} does not admit this machine ({said}). Run from a network that it "
                    "allows, or have this machine's address added to its rules."
                )
            case "forbidden":
                return (
                    f"{service} refused the request for {model} ({said}). Check "
                    f"{self._connection.key_hint}, and the rights that come with it."
                )
            case "quota":
                return (
                    f"The {service} quota is used up ({said}). Add credit or raise the limit, "
                    "then run again."
                )
            case "model":
                return (
                    f"{address} has no model '{model}' ({said}). Check the model's name and the "
                    "address, and that your project may use that model."
                )
            case "other_api":
                return (
                    f"'{model}' answers only on another API, such as the Responses API, and "
                    f"langgap calls Chat Completions ({said}). Choose another model, or a gateway "
                    "that converts between the two."
                )
            case "region":
                return f"{service} does not serve this location ({said}). Choose another service."
        refused = (name for name in self._extra.fields if name in sent and failure.rejects(name))
        if name := next(refused, None):
            return f"'{model}' does not take `{name}` ({said}). Change {self._extra.place}."
        return None

    def _is_oversize(self, failure: Failure, size: Size) -> bool:
        """Return whether no minute has room for a request. Not so if one as large got through."""
        is_azure = self._connection.is_azure or _TOKEN_RATE.search(failure.message)
        is_never = failure.wait == _NEVER and not _DAILY.search(failure.message)
        is_larger = size[0] > self._largest_success[0] or size[1] > self._largest_success[1]
        return failure.cause == "rate_limit" and bool(is_azure) and is_never and is_larger
