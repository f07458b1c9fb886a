-- One row per run and distinct call, whether it was sent or found in the cache.
--
-- call_id: The same for the same call in any run.
-- identity: The endpoint and model, or the local model and its revision.
-- system: The system message.
-- prompt: The user's last message, or the text given to a translation service.
-- continuation: The text whose log-probability was asked for. The reply is then that number.
-- request: The rest of the request as it was really sent, as JSON. Any earlier turns are under
--   `history`, and any JSON schema for the reply under `schema`.
-- reply: The reply as it came, reasoning included.
-- finish: stop, length, refused, filtered, too_long or error.
-- detail: Why the call failed, or why its reply is not whole.
-- output_tokens: All that the service counts beyond the prompt, reasoning included.
-- latency_seconds: How long the reply took when it was first made.
-- price: What the call costs when it is not cached, with any attempts in this run that were billed and
--   broken off. Null without a price in langgap.toml, or an app's cost.
-- list_price: The same without those attempts, or the discounts for a batch and for cached tokens.
-- is_cached: Whether an earlier run had made the call.
-- received_at: When the reply first came, in UTC. Null if the cache does not say.
-- cached_tokens: The part of input_tokens that the service says it had seen before.
select
    run_id,
    call_id,
    stage,
    model,
    language,
    repeat,
    identity,
    system,
    prompt,
    continuation,
    request,
    reply,
    finish,
    detail,
    input_tokens,
    output_tokens,
    characters,
    latency_seconds,
    price,
    list_price,
    is_cached,
    received_at,
    cached_tokens
from stored('calls')
