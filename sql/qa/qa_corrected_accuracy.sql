-- One row per run and condition with a user's labels: accuracy corrected for the judge's bias, by
-- prediction-powered inference.
--
-- judged_accuracy: The uncorrected score.
-- n_labels: Labelled rows.
-- n_disagreements: Those on which the label differs from the verdict.
-- corrected_accuracy: judged_accuracy plus the mean of label less verdict, kept within 0 and 1.
with imports as (
    select run_id, condition_id, list(distinct import_id order by import_id) as import_run_ids
    from qa_labels
    group by run_id, condition_id
)

select
    dataset, dimensions('main'),
    judged_accuracy, n_labels, n_disagreements, corrected_accuracy, ci_low, ci_high,
    is_test_translated, is_stopped_early, dimensions('other'), is_latest, run_id, condition_id
from imports
join summary('qa_corrections') using (run_id, condition_id, import_run_ids)
join qa_conditions using (run_id, condition_id)
where n_labels is not null
