-- One row per run and condition: what is in doubt about its score, apart from luck.
--
-- is_unaudited: Whether a judge model scored it with no audit to go by, although --audit asked for one.
-- correction: What a user's labels add to the share judged right. 0 without labels.
-- is_contradicted: Whether those labels show the judge to be off by more than the margin.
-- served_ci_low: The lower end of the 95% interval of served_rate.
select
    run_id,
    condition_id,
    coalesce(judge <> 'contains' and lacks_audit and (parameters ->> 'audit') <> '0', false)
        as is_unaudited,
    coalesce(corrected_accuracy - judged_accuracy, 0) as correction,
    coalesce(abs(correction) > margin and judged_accuracy not between labelled.ci_low and labelled.ci_high, false)
        as is_contradicted,
    served_ci_low,
    chance
from qa_conditions
join (select run_id, parameters from runs) using (run_id)
left join summary('qa_totals') using (run_id, condition_id)
left join (
    select run_id, condition_id, judged_accuracy, corrected_accuracy, ci_low, ci_high from qa_corrected_accuracy
) as labelled using (run_id, condition_id)
