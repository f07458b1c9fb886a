-- One row per run and condition: what is in doubt about its score, apart from luck.
--
-- is_unaudited: Whether a judge model scored it with no audit to go by, although --audit asked for one.
-- correction: What a user's labels add to the share served. 0 without labels.
-- correction_error: How far that may be off. 1 where only other conditions' labels cast the doubt.
-- earlier_correction: What the labels that it goes by added in their own run. 0 unless they disputed
--   more than one question.
-- is_disputed: Whether labels differ from the judge on more than one question.
-- is_contradicted: Whether they contradict it on any measure of qa_corrected_rates. With under ten
--   labels of its own, a condition goes by all of the run's for its judge and language, and by the
--   last that were given on its answerer's replies. A log's does so unless its own run was labelled.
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
        bool_or(is_labelled) as is_labelled,
        bool_or(is_contradicted) as is_off,
        any_value(correction) filter (measure = 'served') as served_correction,
        any_value(correction_error) filter (measure = 'served') as served_error
    from qa_corrected_rates
    group by run_id, condition_id
),

-- A report narrows qa_conditions to one setup, and other setups' labels count too.
pooled as (
    select
        run_id,
        condition_id,
        labelled.* exclude (run_id, condition_id),
        parameters,
        unplaced_share,
        -- A window may keep ten labelled rows, and have lost those that showed the fault.
        (n_labels >= 10 and (is_labelled or log.run_id is null)) is not true as goes_by_others,
        max({'at': started_at, 'is_off': is_off, 'loss': case when n_disputed > 1 then -served_correction else 0 end})
            filter (is_off or is_labelled and (n_labels >= 10 or n_disputed > 1)) over so_far as finding,
        goes_by_others and is_off is not true and (
            finding['is_off'] or bool_or(is_off) over alike or sum(n_disputed) over alike > 1
                and is_often_wrong(sum(n_against) over alike / sum(n_labels) over alike, sum(n_labels) over alike)
        ) is true as is_suspect
    from summary('qa_conditions')
    join (select run_id, started_at, parameters from runs) using (run_id)
    left join summary('traffic_totals') as log using (run_id)
    left join labelled using (run_id, condition_id)
    window
        alike as (partition by run_id, judge, language),
        -- Logged replies and twins are one app's, whatever it is called.
        so_far as (partition by judge, language, case when log.run_id is null then model end order by started_at)
)

select
    run_id,
    condition_id,
    coalesce(judge <> 'contains' and lacks_audit and (parameters ->> 'audit') <> '0', false) as is_unaudited,
    coalesce(served_correction, 0) as correction,
    case when is_suspect then 1 else coalesce(served_error, 0) end as correction_error,
    coalesce(case when goes_by_others then -finding['loss'] end, 0) as earlier_correction,
    coalesce(n_disputed > 1, false) as is_disputed,
    coalesce(is_off, false) or is_suspect as is_contradicted,
    coalesce(unplaced_share > 0.1, false) as is_unplaced,
    served_ci_low,
    chance
from qa_conditions
left join summary('qa_totals') using (run_id, condition_id)
join pooled using (run_id, condition_id)
