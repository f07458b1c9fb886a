-- One row per run, condition and check: how often its replies passed, and how that compares with
-- its baseline.
--
-- pass_rate: The share that passed, of the rows on which the check was decided.
-- n_checked: The questions behind pass_rate.
-- n_failed_rows: Rows that failed the check.
-- is_measured: False for `grounded` or a rule of the team's, if every reply passed it with no judge.
-- n_pairs: Questions on which the check was decided on both sides, or for logged replies on this
--   side. Null without a baseline.
-- difference: The difference in passing, paired except for logged replies: this side less its baseline.
-- difference_ci_low: The lower end of its interval, which is as strict as a verdict's.
-- difference_ci_high: The upper end.
with gaps as (
    select
        run_id, condition_id, measure, n_pairs, difference,
        ci_low as difference_ci_low,
        ci_high as difference_ci_high
    from qa_baselines
    join summary('qa_comparisons') using (run_id, condition_id, baseline_run_id, baseline_condition_id)
    where purpose = 'verdict'
)

select
    dataset,
    dimensions('main'),
    measure[7:] as check_name,
    rate as pass_rate,
    ci_low,
    ci_high,
    n_scored as n_checked,
    n_scored_rows - n_passed_rows as n_failed_rows,
    coalesce(list_contains(measured_checks, check_name), false)
        or not list_contains(['grounded'] || list_transform(coalesce(rules, []), lambda each: each.name), check_name)
        as is_measured,
    gaps.* exclude (run_id, condition_id, measure),
    dimensions('other'),
    run_id,
    condition_id,
    is_latest
from qa_conditions
join summary('qa_rates') using (run_id, condition_id)
join (select run_id, condition_id, measured_checks from summary('qa_totals')) using (run_id, condition_id)
left join gaps using (run_id, condition_id, measure)
where starts_with(measure, 'check:')
