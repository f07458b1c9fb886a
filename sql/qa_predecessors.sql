-- One row per run and condition that an earlier run also had: the run that qa_drift compares it with.
-- A failed run is passed over if it can be, and so is one with the very same replies, so that
-- neither hides a drop.
--
-- previous_run_id: The run compared with.
with versions as (
    select
        run_id,
        condition_id,
        qa_conditions.started_at,
        replies,
        status is not distinct from 'failed' as is_failed,
        case when replies <> lag(replies) over alike then lag(run_id) over alike end as changed_from
    from qa_conditions
    join runs using (run_id)
    join summary('qa_totals') using (run_id, condition_id)
    window alike as (partition by condition_id, is_failed order by qa_conditions.started_at)
),

-- Failed runs and the others form a series each. Joining all pairs of runs would be quadratic.
linked as (
    select
        *,
        {
            'run_id': run_id,
            'replies': replies,
            'last_different': last_value(changed_from ignore nulls)
                over (partition by condition_id, is_failed order by started_at)
        } as link
    from versions
),

followers as (
    select
        *,
        coalesce(
            last_value(case when not is_failed then link end ignore nulls) over earlier,
            lag(link) over (partition by condition_id order by started_at)
        ) as last_link
    from linked
    window earlier as (
        partition by condition_id order by started_at rows between unbounded preceding and 1 preceding
    )
)

select
    run_id,
    condition_id,
    coalesce(case when last_link.replies = replies then last_link.last_different end, last_link.run_id)
        as previous_run_id
from followers
where last_link is not null
