-- One row per file of labels, judge, prompts, language and check, from the latest run that did not
-- fail. Runs on an earlier edition of the file are left out.
select
    judge_run_agreement.* exclude (n_judge_calls, n_calls_saved, check_name, balanced_accuracy),
    started_at, n_judge_calls, n_calls_saved, check_name, balanced_accuracy
from judge_run_agreement
join runs using (run_id)
left join (select run_id as rated_run_id, condition_id, is_failed, failed_share from condition_health)
    on rated_run_id = run_id and condition_id = audit_condition(labels, inputs, judge, prompts, language)
qualify
    row_number() over (
        partition by labels, inputs[1].sha256, judge, prompts, language, check_name
        order by standing_order(is_failed, failed_share, started_at)
    ) = 1
    and inputs[1].sha256 is not distinct from
        first_value(inputs[1].sha256) over (partition by labels order by started_at desc)
