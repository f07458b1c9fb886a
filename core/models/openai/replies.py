"""Read what an OpenAI-compatible service sends back. The SDK validates none of it."""

import re
from collections.abc import Collection
from math import inf
from typing import Any

from langgap.core.calls.endpoint import PassingFault
from langgap.core.calls.money import Usage
from langgap.core.calls.reply import Finish, Reply, as_count
from langgap.core.errors import RunStopped
from langgap.core.models.model import Continuation

_NORMAL = (
    "stop eos eos_token eos_found end end_turn end_of_turn endoftext stop_sequence stop_token "
    "stop_word word complete completed finished normal"
)
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(["", *_NORMAL.split()], "stop"),
    **dict.fromkeys(["length", "max_tokens", "max_output_tokens"], "length"),
    "refusal": "refused",
}
_FILTERED = re.compile(
    r"filter|safety|recitation|prohibited|block|spii|sensitive|guardrail|moderat|toxic"
)
_WINDOW_FULL = re.compile(r"model_length|context")
_INTERRUPTED = re.compile(r"error|abort|cancel|time_?out|resource|overload|interrupt")


def read_completion(body: Any, sent: dict[str, Any], normal: Collection[str] = ()) -> Reply | None:
    """Return the reply in a chat completion, or None if the body is not one.

    It is an answer only if it ended in a way that is known to be normal, or is named in `normal`.
    Raise PassingFault if the service broke it off.
    """
    try:
        choice = body["choices"][0]
        reason = "error" if body.get("error") or choice.get("error") else _reason(choice)
        finish = "stop" if reason in normal else _finish(reason)
        message = choice["message"] if finish == "stop" else choice.get("message") or {}
        content, refusal = message.get("content"), message.get("refusal")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (AttributeError, LookupError, TypeError):
        return None
    if not isinstance(text := content or refusal or "", str):
        return None
    if refusal and not content:
        finish = "refused"
    if isinstance(body.get("model"), str):
        sent = sent | {"served_by": body["model"][:200]}
    detail = None
    if finish in ("filtered", "too_long", "error"):
        detail = f"The service ended the reply with '{reason[:60]}'."
    n_in, n_out, _, n_cached, n_hidden, *_ = read_usage(body.get("usage"))
    reply = Reply(text, finish, n_in, n_out, None, sent, detail, n_cached, n_hidden)
    if detail and finish == "error" and _INTERRUPTED.search(reason.lower()):
        raise PassingFault(detail, billed=reply)
    return reply


def read_usage(usage: Any) -> Usage:
    """Count as output all that is not the prompt: some services list reasoning apart from it."""

    def count(*paths: str) -> int | None:
        for path in paths:
            value = usage
            for name in path.split("."):
                value = value.get(name) if isinstance(value, dict) else None
            if (number := as_count(value)) is not None:
                return number
        return None

    n_in = count("prompt_tokens", "input_tokens")
    n_out = n_listed = count("completion_tokens", "output_tokens")
    n_reasoning = count("completion_tokens_details.reasoning_tokens", "reasoning_tokens") or 0
    if total := count("total_tokens"):
        n_in = max(0, total - (n_out or total)) if n_in is None else n_in
        n_out = max(n_out or 0, total - n_in)
    if n_reasoning > (n_out or 0):
        n_out = (n_out or 0) + n_reasoning
    if not (n_in or n_out):  # Some proxies fill in zeros.
        return Usage()
    n_cached = count(
        "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens"
    )
    n_hidden = (n_out or 0) - (n_listed or 0)
    return Usage(n_in, n_out, 0, n_cached and min(n_cached, n_in or 0), n_hidden)


def _reason(choice: dict[str, Any]) -> str:
    """Return why a reply ended. A gateway may pass on as `stop` a reason that it does not know."""
    reason = str(choice.get("finish_reason") or "")
    native = str(choice.get("native_finish_reason") or "")
    is_amiss = _finish(native) not in ("stop", "error") or _INTERRUPTED.search(native.lower())
    return native if is_amiss and _finish(reason) == "stop" else reason


def _finish(reason: str) -> Finish:
    reason = reason.lower()
    if reason in _FINISHES:
        return _FINISHES[reason]
    if _FILTERED.search(reason):
        return "filtered"
    return "too_long" if _WINDOW_FULL.search(reason) else "error"


def read_echo(body: Any, request: Continuation, sent: dict[str, Any]) -> Reply | None:
    """Return the summed log-probability as a reply's text, or None if the body is no completion."""
    try:
        choice = body["choices"][0]
        scored = choice.get("logprobs") or {}
        tokens, values = scored.get("tokens") or [], scored.get("token_logprobs") or []
        usage = read_usage(body.get("usage"))
        n_prompt, n_new = usage.input_tokens, usage.output_tokens or 0
        echo, whole = str(choice.get("text")).strip(), (request.prompt + request.text).strip()
        # Some servers write a token although none was asked for. vLLM counts it, unlisted.
        end = len(tokens) - (0 if len(tokens) == n_prompt and echo == whole else n_new)
        is_echo = echo.startswith(whole) and len(tokens) == len(values)
    except (AttributeError, LookupError, TypeError):
        return None
    if not is_echo or end <= 0 or end < (n_prompt or 0):
        raise RunStopped(
            f"The server for {sent['model']} does not echo log-probabilities for its prompt. "
            "Take log_likelihood = true out of its endpoint's settings."
        )
    start = _start_of(request.text, [str(token) for token in tokens[:end]])
    if start is None or not all(map(_is_log_probability, values[start:end])):
        detail = "The log-probabilities that came back do not cover the continuation."
        return Reply("", "error", n_prompt, n_new, sent=sent, detail=detail)
    return Reply(repr(float(sum(values[start:end]))), "stop", n_prompt, n_new, sent=sent)


def _is_log_probability(value: object) -> bool:
    # Rounding may leave it a little above 0. NaN fails both comparisons.
    return isinstance(value, int | float) and (-1e300 < value < 1 or value == -inf)


def _start_of(text: str, tokens: list[str]) -> int | None:
    """Return where the tokens that spell out a final text begin. One may straddle its start."""
    start, spelt = len(tokens), ""
    # An empty token is an early byte of the character after it.
    while text and start and (len(spelt) < len(text) or not tokens[start - 1]):
        start -= 1
        spelt = tokens[start] + spelt
    return start if spelt.endswith(text) else None
