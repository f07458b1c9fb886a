-- One row per run and condition: the calls behind its first repeat, without those for scoring it.
-- A row that failed or was never asked would make the others look cheap, and is left out.
with first_results as (
    select
        run_id,
        condition_id,
        item_id,
        answer_call_id,
        calls_of(steps, 'translate') as translation_call_ids,
        status,
        latency_seconds as stated_seconds,
        cost as stated_cost,
        len(calls_of(steps, 'translate answer')) > 0 as is_answer_translated,
        status not in ('error', 'filtered', 'too_long', 'translation_failed')
            and not (status = 'no_verdict' and answer is null) as got_through,
        -- What a single call translates is put together anew for each question that retrieves.
        context_language is not null
            or (document is not null and not (coalesce(is_single_call, false) and is_retrieved))
            as keeps_context
    from stored('qa_results') as results
    join stored('qa_conditions') as conditions using (run_id, condition_id)
    where repeat = 0
),

purposes as (
    select
        run_id,
        condition_id,
        call_id,
        bool_and(kind = 'gold_answer' or starts_with(kind, 'test_')) as is_for_scoring,
        bool_or(kind = 'document') as is_for_document,
        bool_and(kind = 'context') as is_for_context
    from (select run_id, condition_id, kind, unnest(call_ids) as call_id from translations)
    group by run_id, condition_id, call_id
),

uses as (
    select
        run_id,
        condition_id,
        call_id,
        coalesce(bool_and(keeps_context and is_for_context), false) as is_one_off
    from (
        select *, unnest(list_append(translation_call_ids, answer_call_id)) as call_id
        from first_results
        where got_through
    )
    left join purposes using (run_id, condition_id, call_id)
    where is_for_scoring is not true and is_for_document is not true
    group by run_id, condition_id, call_id
    union all
    select run_id, condition_id, call_id, true
    from purposes
    where is_for_document
),

totals as (
    select
        run_id,
        condition_id,
        case when count(list_price) = count(*) then sum(list_price * (not is_one_off)::integer) end
            as cost,
        case when count(list_price) = count(*) then sum(list_price * is_one_off::integer) end
            as one_off_cost,
        sum(input_tokens + output_tokens) filter (not is_one_off) as tokens,
        coalesce(sum(characters) filter (stage <> 'answer' and not is_one_off), 0) as characters,
        coalesce(sum(characters) filter (is_one_off), 0)::bigint as one_off_characters,
        min(identity) filter (stage = 'answer') as identity,
        bool_or(is_cached) filter (stage = 'answer') as has_cached_answers,
        median(received_at) filter (stage = 'answer') as answered_at
    from uses
    join calls using (run_id, call_id)
    group by run_id, condition_id
),

-- A user waits for each of a question's calls in turn. One that is untimed leaves the sum unknown.
waits as (
    select
        run_id,
        condition_id,
        item_id,
        case when count(calls.latency_seconds) = count(*) then sum(calls.latency_seconds) end as seconds,
        -- The part of that in which the user was already reading. A translator waits for the whole answer.
        max((calls.latency_seconds - first_piece_seconds) * (not is_answer_translated)::integer) as streaming
    from (
        select *, unnest(list_distinct(list_append(translation_call_ids, answer_call_id))) as call_id
        from first_results
        where got_through
    )
    join uses using (run_id, condition_id, call_id)
    join calls using (run_id, call_id)
    where not is_one_off
    group by run_id, condition_id, item_id
),

questions as (
    select
        run_id,
        condition_id,
        count(*) filter (got_through) as n_items,
        -- A file of answers has no calls, but may say what each answer cost.
        case when count(answer_call_id) = 0 and bool_and(stated_cost is not null or status = 'error')
            then sum(stated_cost) filter (status <> 'error')
        end as stated_cost,
        count(wait) as n_timed,
        median(wait) as median_latency_seconds,
        quantile_disc(wait, 0.95) as p95_latency_seconds,
        median(wait - streaming) as median_first_piece_seconds,
        quantile_disc(wait - streaming, 0.95) as p95_first_piece_seconds
    from (
        select *, case when answer_call_id is null then stated_seconds else seconds end as wait
        from first_results
        left join waits using (run_id, condition_id, item_id)
    )
    group by run_id, condition_id
)

select * exclude (stated_cost) replace (coalesce(stated_cost, cost) as cost)
from questions
left join totals using (run_id, condition_id)
