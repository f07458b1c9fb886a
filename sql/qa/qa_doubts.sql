-- One row per run and condition: what is in doubt about its score, apart from luck.
--
-- is_unaudited: Whether a judge model scored it with no audit to go by, although --audit asked for one.
-- correction: What a user's labels add to the share served. 0 without labels.
-- correction_error: How far that may be off. 1 where only other conditions' labels cast the doubt.
-- is_disputed: Whether labels differ from the judge on more than one question.
-- is_contradicted: Whether they contradict it on any measure of qa_corrected_rates. With under ten
--   labels of its own, a condition goes by all of the run's for its judge and language.
-- is_held_to_sources: Whether `grounded` was measured on any of its replies.
-- sourceless_share: The share of its rows on which it was not, for lack of sources.
-- is_unplaced: Whether over a tenth of its run's log is of unknown language or was skipped as bad.
--   Those rows may be any language's. Likewise if over a tenth of a language's rows got no twins.
-- served_ci_low: The lower end of the 95% interval of served_rate.
with labelled as (
    select
        run_id,
        condition_id,
        max(n_labels) as n_labels,
        max(n_disputed) as n_disputed,
        max(disputed_rate * n_labels) as n_against,
        bool_or(is_contradicted) as is_off,
        any_value(correction) filter (measure = 'served') as served_correction,
        any_value(correction_error) filter (measure = 'served') as served_error
    from qa_corrected_rates
    group by run_id, condition_id
),

pooled as (
    select
        run_id,
        condition_id,
        labelled.* exclude (run_id, condition_id),
        is_off is not true and coalesce(n_labels, 0) < 10 and coalesce(
            bool_or(is_off) over alike or sum(n_disputed) over alike > 1
                and is_often_wrong(sum(n_against) over alike / sum(n_labels) over alike, sum(n_labels) over alike),
            false
        ) as is_suspect
    from summary('qa_conditions')
    left join labelled using (run_id, condition_id)
    window alike as (partition by run_id, judge, language)
)

select
    run_id,
    condition_id,
    coalesce(judge <> 'contains' and lacks_audit and (parameters ->> 'audit') <> '0', false)
        as is_unaudited,
    coalesce(served_correction, 0) as correction,
    case when is_suspect then 1 else coalesce(served_error, 0) end as correction_error,
    coalesce(n_disputed > 1, false) as is_disputed,
    coalesce(is_off, false) or is_suspect as is_contradicted,
    list_contains(measured_checks, 'grounded') as is_held_to_sources,
    case when unchecked_reason = 'no_sources' then n_unchecked_rows / n_rows else 0 end as sourceless_share,
    coalesce(unplaced_share > 0.1, false) as is_unplaced,
    served_ci_low,
    chance
from qa_conditions
join (select run_id, parameters from runs) using (run_id)
left join summary('traffic_totals') as log using (run_id)
left join summary('qa_totals') using (run_id, condition_id)
join pooled using (run_id, condition_id)
