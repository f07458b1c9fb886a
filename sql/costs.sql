-- One row per run, stage, model and language. Tokens and characters include cached calls.
--
-- n_calls: Distinct calls.
-- n_cached: Those that came from the cache.
-- cost: The money that this run spent. Null if any call has no price.
-- cost_without_cache: What it would have spent with an empty cache.
select
    run_id,
    stage,
    model,
    language,
    count(*) as n_calls,
    count(*) filter (is_cached) as n_cached,
    sum(input_tokens)::bigint as input_tokens,
    sum(output_tokens)::bigint as output_tokens,
    sum(characters)::bigint as characters,
    case when count(price) = count(*) then sum(price * (not is_cached)::integer) end as cost,
    case when count(price) = count(*) then sum(price) end as cost_without_cache
from calls
group by run_id, stage, model, language
