-- One row per condition, from its latest run: what it takes to answer a question, without the judge
-- and at list prices. Questions share the translation of their passage.
--
-- cost_per_question: Money for the answer and its translations. Null if a call has no price.
-- tokens_per_question: Tokens for the same.
-- translated_characters_per_question: Characters sent to the translator.
with latest_results as (
    select run_id, condition_id, item_id, answer_call_id, translation_call_ids
    from qa_results
    semi join (from qa_conditions where is_latest) using (run_id, condition_id)
    where repeat = 0
),

uses as (
    select run_id, condition_id, answer_call_id as call_id
    from latest_results
    union
    select run_id, condition_id, unnest(translation_call_ids)
    from latest_results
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
    from latest_results
    group by run_id, condition_id
)

select
    dataset,
    model,
    language,
    translation,
    translator,
    n_items,
    cost / n_items as cost_per_question,
    tokens / n_items as tokens_per_question,
    characters / n_items as translated_characters_per_question,
    run_id,
    condition_id
from qa_conditions
join sizes using (run_id, condition_id)
left join totals using (run_id, condition_id)
