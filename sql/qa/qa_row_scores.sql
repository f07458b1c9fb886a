-- One row per row of qa_results and measure of it: what every rate and comparison is made from.
--
-- score: 1 or 0. Null if it is unknown.
with measured as (
    select
        *,
        list_transform(checks, lambda each: {'name': 'check:' || each.name, 'passed': each.passed}) as own,
        [{'name': 'served', 'passed': is_served(status, checks, is_option_fault)}] as served,
        case when has_passed(checks, 'correct') is not null and is_abstention is not null then [{
            'name': case when len(gold_answers) = 0 then 'invented' else 'declined' end,
            'passed': is_abstention = (len(gold_answers) > 0)
        }] end as slips,
        case
            when not has_passed(checks, 'grounded') or (len(gold_answers) = 0 and slips[1].passed)
                then [{'name': 'unbacked', 'passed': true}]
            when has_passed(checks, 'grounded') and (len(gold_answers) is distinct from 0 or slips is not null or status = 'ok')
                then [{'name': 'unbacked', 'passed': false}]
        end as inventions
    from stored('qa_results')
)

select
    run_id, condition_id, item_id, item_hash, passage_id, repeat,
    each.name as measure,
    each.passed::double as score
from (select *, unnest(flatten([served, own, slips, inventions])) as each from measured)
