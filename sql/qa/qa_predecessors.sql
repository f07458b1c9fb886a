-- One row per run and condition that an earlier run also had: the run that qa_drift compares it with.
-- That run had the same of every setting that the user chooses. A run that replays cached replies
-- takes its place in time from the run that got them. A run that failed, or in which over a tenth of
-- this condition's rows did, is passed over if it can be.
-- A run with --baseline has the run that it named instead, for each condition with a match there.
-- Under --fail-on-drift, a condition that dropped stays held against the run that it dropped from.
-- Logged replies have none: that two runs read the same ones is no sign that nothing has changed.
--
-- previous_run_id: The run compared with.
-- previous_condition_id: The condition compared with. It can be another only under --baseline.
-- is_baseline_named: Whether --baseline named that run.
-- changed_checks: The checks that only one of the two made, or whose wording differs.
with results as (
    select
        run_id,
        condition_id,
        qa_conditions.started_at,
        replies,
        criteria,
        answered_at,
        list_filter(settings, lambda each: each.is_chosen) as chosen,
        status is not distinct from 'failed' or failed_share > 0.1 as is_failed,
        -- Where replies could be replayed from. No cache replays a user's own answers.
        case when has_calls then concat(cache_namespace, '|', identity) end as cache,
        -- A run that resumes a stopped one has cached answers, but they came after the run before.
        replies <> lag(replies) over in_turn
            and (not coalesce(has_cached_answers, false) or answered_at > lag(runs.finished_at) over in_turn)
            as is_news
    from qa_conditions
    join runs using (run_id)
    join (select run_id, condition_id, criteria from summary('qa_conditions')) using (run_id, condition_id)
    join summary('qa_totals') using (run_id, condition_id)
    join summary('failed_shares') as shares using (run_id, condition_id)
    left join summary('qa_serving_totals') as serving using (run_id, condition_id)
    window in_turn as (partition by condition_id, cache order by qa_conditions.started_at)
),

numbered as (
    select
        *,
        count(*) filter (is_news) over (partition by condition_id, cache order by started_at) as n_news
    from results
),

-- Runs with the very same replies. asked_at is when the model was asked for these or overlapping ones.
versions as (
    select
        condition_id,
        chosen,
        criteria,
        replies,
        list(run_id) as run_ids,
        arg_min(run_id, started_at) as first_run_id,
        min(started_at) as first_at,
        -- The run that got them may have had another condition, or be gone.
        least(min(first_at) over (partition by condition_id, cache, n_news), min(answered_at)) as asked_at,
        bool_and(is_failed) as has_failed
    from numbered
    group by condition_id, cache, n_news, replies, chosen, criteria
),

ranked as (
    select
        *,
        count(*) filter (not has_failed) over (partition by condition_id order by asked_at, first_at)
            as n_good
    from versions
),

-- Joining all pairs of runs would be quadratic, so each looks ten good ones back.
linked as (
    select this.run_ids, this.condition_id, earlier.first_run_id as previous_run_id
    from (select *, unnest(range(n_good - 10, n_good + 1)) as reach from ranked) as this
    join ranked as earlier on earlier.condition_id = this.condition_id and earlier.n_good = this.reach
    where
        earlier.first_at < this.first_at
        and earlier.asked_at <= this.asked_at
        and differing(this.chosen, earlier.chosen) = []
        and (earlier.replies <> this.replies or earlier.criteria = this.criteria)
    qualify row_number() over (
        partition by this.condition_id, this.first_run_id
        order by earlier.has_failed, earlier.asked_at = this.asked_at, earlier.asked_at desc, earlier.first_at desc
    ) = 1
),

named as (
    select run_id, parameters ->> 'baseline' as previous_run_id
    from runs
    where (parameters ->> 'baseline') is not null
),

held as (
    select run_id, condition_id, held_run_id
    from summary('qa_conditions')
    where held_run_id in (select run_id from runs)
),

pairs as (
    select run_id, condition_id, previous_run_id, condition_id as previous_condition_id, false as is_baseline_named
    from (select unnest(run_ids) as run_id, condition_id, previous_run_id from linked)
    anti join named using (run_id)
    anti join held using (run_id, condition_id)
    union all
    select run_id, condition_id, held_run_id, condition_id, false
    from held
    union all
    select run_id, condition_id, previous_run_id, previous_condition_id, true
    from named
    join summary('qa_conditions') using (run_id)
    where previous_condition_id is not null and previous_run_id in (select run_id from runs)
)

select
    pairs.*,
    list_sort(list_distinct(list_transform(
        list_filter(
            own.criteria || other.criteria,
            lambda each: not (list_contains(own.criteria, each) and list_contains(other.criteria, each))
        ),
        lambda each: each.name
    ))) as changed_checks
from pairs
join summary('qa_conditions') as own using (run_id, condition_id)
join summary('qa_conditions') as other
    on other.run_id = pairs.previous_run_id and other.condition_id = pairs.previous_condition_id
where own.is_paired and other.is_paired
