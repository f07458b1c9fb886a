-- One row per run and condition with a user's labels: accuracy corrected for the judge's bias, by
-- prediction-powered inference.
--
-- judged_accuracy: The uncorrected score.
-- n_labels: Labelled rows.
-- n_disagreements: Those on which the label differs from the verdict.
-- corrected_accuracy: judged_accuracy plus the mean of label less verdict, kept within 0 and 1.
select
    dataset, dimensions('main'),
    judged_rate as judged_accuracy, n_labels, n_disagreements, corrected_rate as corrected_accuracy, ci_low, ci_high,
    is_test_translated, is_stopped_early, dimensions('other'), is_latest, run_id, condition_id
from qa_corrected_rates
where measure = 'check:correct' and is_labelled
