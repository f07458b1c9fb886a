-- One row per run and setting that shapes its replies. A setting without a model holds for all.
-- An identity is an address and a name, or a local model's weights, and then any extra_body.
with identities as (
    select *, nullif(regexp_extract(identity, ' [{].*'), '') as extra_body
    from (select distinct run_id, model, identity from stored('calls'))
),

own_settings as (
    select
        run_id,
        null::varchar as model,
        '--max-tokens' as name,
        coalesce(parameters ->> 'max_tokens', 'the default') as value,
        true as is_chosen
    from stored('runs')
    union all
    select run_id, model, 'address or weights', split_part(identity, ' {', 1), false
    from identities
    union all
    select run_id, model, 'extra_body', coalesce(md5(extra_body)[:8], 'none'), true
    from identities
    union all
    select distinct run_id, null, 'who finds declines', decline_finder, true
    from stored('qa_conditions')
    where decline_finder is not null
    union all
    select run_id, unnest(model_settings, recursive := true)
    from stored('runs')
),

members as (
    select distinct run_id, judge, member
    from (select run_id, judge, unnest(judge_members) as member from stored('qa_conditions'))
    where member <> judge
)

from own_settings
union all
-- A grader that is more than a model has the settings of each of its models.
select run_id, judge, concat(name, ' of ', member, ', a part'), value, is_chosen
from members
join own_settings using (run_id)
where model = member
