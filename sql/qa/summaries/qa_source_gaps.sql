-- One row per condition and baseline: the share of each side's users who count as served by a reply
-- that was not checked for `grounded`. Any of those may be invented, so the two shares never cancel.
-- Both are 0 if neither side had that check, which the verdict then names as not made.
-- Only the rows of their comparison count, since a log's baseline has other languages' too.
-- For --min-accuracy, a condition is its own baseline.
select run_id, condition_id, baseline_run_id, baseline_condition_id from qa_baselines
union
select run_id, condition_id, run_id, condition_id from qa_conditions where min_accuracy is not null;

with items as (
    select
        pair.run_id, pair.condition_id, baseline_run_id, baseline_condition_id, is_paired,
        bool_or(len(list_filter(checks, lambda each: each.name = 'grounded' and len(each.call_ids) > 0)) > 0) as is_checked,
        avg(is_in_doubt::integer) filter (is_own) as ours,
        avg(is_in_doubt::integer) filter (not is_own) as theirs
    from (
        select missing.*, is_own, is_paired, n_asked_of_baseline
        from missing
        join stored('qa_conditions') as conditions using (run_id, condition_id)
        cross join (values (true), (false)) as sides(is_own)
    ) as pair
    join (
        select *, (list_contains(unchecked, 'grounded') and is_served(status, checks, is_option_fault)) is true as is_in_doubt
        from stored('qa_results')
    ) as results
        on results.run_id = if(is_own, pair.run_id, baseline_run_id)
        and results.condition_id = if(is_own, pair.condition_id, baseline_condition_id)
    where is_own or coalesce(place < n_asked_of_baseline, true)
    group by pair.run_id, pair.condition_id, baseline_run_id, baseline_condition_id, is_paired, item_id
)

select
    run_id, condition_id, baseline_run_id, baseline_condition_id,
    if(bool_or(is_checked), avg(ours), 0) as sourceless_share,
    if(bool_or(is_checked), avg(theirs), 0) as baseline_sourceless_share
from items
where not is_paired or ours + theirs is not null
group by run_id, condition_id, baseline_run_id, baseline_condition_id
