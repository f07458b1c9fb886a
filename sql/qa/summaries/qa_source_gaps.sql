-- One row per condition and baseline: by what share more of its replies lack sources than the
-- baseline's. Only the rows of their comparison count, since a log's baseline has other languages' too.
select run_id, condition_id, baseline_run_id, baseline_condition_id from qa_baselines;

with items as (
    select
        run_id, condition_id, item_id, place,
        avg(coalesce(unchecked_reason = 'no_sources' and len(unchecked) > 0, false)::integer) as share
    from stored('qa_results')
    join stored('qa_conditions') as conditions using (run_id, condition_id)
    group by run_id, condition_id, item_id, place
),

both_sides as (
    select
        pair.* exclude (is_own, n_asked_of_baseline),
        any_value(share) filter (is_own) as ours,
        any_value(share) filter (not is_own) as theirs
    from (
        select missing.*, is_own, is_paired, n_asked_of_baseline
        from missing
        join stored('qa_conditions') as conditions using (run_id, condition_id)
        cross join (values (true), (false)) as sides(is_own)
    ) as pair
    join items
        on items.run_id = case when is_own then pair.run_id else baseline_run_id end
        and items.condition_id = case when is_own then pair.condition_id else baseline_condition_id end
    where is_own or coalesce(place < n_asked_of_baseline, true)
    group by pair.run_id, pair.condition_id, baseline_run_id, baseline_condition_id, is_paired, item_id
)

select run_id, condition_id, baseline_run_id, baseline_condition_id, avg(ours) - avg(theirs) as sourceless_excess
from both_sides
where not is_paired or ours + theirs is not null
group by run_id, condition_id, baseline_run_id, baseline_condition_id
