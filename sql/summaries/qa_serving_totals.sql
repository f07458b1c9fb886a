-- One row per run and condition: the calls behind its first repeat, without the judge's.
with first_results as (
    select run_id, condition_id, item_id, answer_call_id, translation_call_ids
    from qa_results
    where repeat = 0
),

uses as (
    select run_id, condition_id, answer_call_id as call_id
    from first_results
    union
    select run_id, condition_id, unnest(translation_call_ids)
    from first_results
),

totals as (
    select
        run_id,
        condition_id,
        case when count(list_price) = count(*) then sum(list_price) end as cost,
        sum(input_tokens + output_tokens) as tokens,
        coalesce(sum(characters) filter (stage <> 'answer'), 0) as characters
    from uses
    join calls using (run_id, call_id)
    group by run_id, condition_id
),

sizes as (
    select run_id, condition_id, count(*) as n_items
    from first_results
    group by run_id, condition_id
)

from sizes
left join totals using (run_id, condition_id)
