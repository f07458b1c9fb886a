-- One row per run and condition that an earlier run also had, or that has a match in the run of its
-- --baseline, compared on the unedited questions of both.
--
-- previous_run_id: The run compared with, from qa_predecessors.
-- previous_score: The share of its users who were served, on the paired questions.
-- score: The same for this run.
-- p_adjusted: p_value after Holm's correction for the run's other conditions.
-- is_drop: Whether the score fell, with p_adjusted under 0.05, or there is a worse_on.
-- worse_on: Where the score did not fall: the check that did, or `invented` (hallucination_rate). Its
--   p-value is under 0.01 after Bonferroni's correction for all of the run's such tests.
-- previous_condition_id: The condition compared with. It can be another only under --baseline.
-- previous_model: That condition's answerer.
-- previous_judge: That condition's grader. If it is another, the difference may be its doing.
-- is_baseline_named: Whether --baseline named the run compared with.
-- changed_checks: The checks that only one of the runs made, or whose rule, terms or judge's prompt
--   differ. The scores and is_drop leave them out.
-- fell_on_changed: One of those, or `invented`, that fell as a worse_on would: perhaps by the change.
with compared as (
    select
        * exclude (baseline_run_id, baseline_condition_id, baseline_score),
        baseline_run_id as previous_run_id,
        baseline_condition_id as previous_condition_id,
        baseline_score as previous_score
    from summary('qa_comparisons')
    where purpose = 'drift' and n_pairs > 0
),

worsened as (
    select
        run_id, condition_id, previous_run_id,
        arg_min(name, difference) filter (not is_changed) as worst_measure,
        arg_min(name, difference) filter (is_changed) as fell_on_changed
    from (
        select
            *,
            replace(measure, 'check:', '') as name,
            list_contains(changed_checks, case name when 'invented' then 'correct' else name end) as is_changed
        from compared
        where measure <> 'served'
        qualify difference < 0 and p_value * count(*) over (partition by run_id, previous_run_id) < 0.01
    )
    group by run_id, condition_id, previous_run_id
),

tested as (
    select *, row_number() over (partition by run_id order by p_value desc) as n_remaining
    from qa_predecessors
    join compared using (run_id, condition_id, previous_run_id, previous_condition_id, changed_checks)
    join (
        select
            run_id as previous_run_id,
            condition_id as previous_condition_id,
            model as previous_model,
            judge as previous_judge
        from summary('qa_conditions')
    ) using (previous_run_id, previous_condition_id)
    left join worsened using (run_id, condition_id, previous_run_id)
    where measure = 'served'
)

select
    run_id, started_at, dataset, dimensions('main'),
    previous_run_id, n_pairs, previous_score, score, difference, ci_low, ci_high, p_value,
    least(1, max(p_value * n_remaining) over (partition by run_id order by p_value)) as p_adjusted,
    difference < 0 and p_adjusted < 0.05 or worst_measure is not null as is_drop,
    case when not (difference < 0 and p_adjusted < 0.05) then worst_measure end as worse_on,
    metric, is_judge_trusted, is_test_translated, dimensions('other'), condition_id,
    previous_condition_id, previous_model, previous_judge, is_baseline_named, changed_checks, fell_on_changed
from tested
join qa_conditions using (run_id, condition_id)
