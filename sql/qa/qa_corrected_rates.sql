-- One row per run, condition and measure with labels on its replies, from whichever run's sheet: the
-- rate corrected for the judge's bias, by prediction-powered inference.
--
-- judged_rate: The uncorrected rate.
-- corrected_rate: judged_rate plus the mean of label less verdict, for the replies that are unchanged.
-- n_labels: Labelled rows.
-- n_disagreements: Those on which the label differs from the verdict.
-- n_disputed: The questions behind those.
-- disputed_rate: Their share of the labelled questions, times the share of replies that are unchanged.
-- correction: corrected_rate less judged_rate.
-- correction_error: How far that may be off, as strictly as the run's verdicts are.
-- is_contradicted: Whether the labels show the judge to be off by more than the margin, or to be
--   wrong on over a fifth of the replies. One disputed question never does.
-- is_labelled: Whether a sheet was drawn from this very run.
select
    dataset, dimensions('main'), measure, judged_rate, corrected_rate,
    greatest(0, corrected_rate - half_width) as ci_low,
    least(1, corrected_rate + half_width) as ci_high,
    n_labels, n_disagreements, n_disputed,
    share * n_disputed / n_labelled as disputed_rate,
    corrected_rate - judged_rate as correction,
    -- Where every label disagrees, the reviewer may have marked only the faults.
    greatest(
        half_width * normal_z(0.05 / n_verdicts) / normal_z(0.05),
        case when n_disagreements = n_labels then abs(correction) * (1 - n_labels / n_rows) end
    ) as correction_error,
    n_disputed > 1 and (abs(correction) > greatest(margin, half_width) or is_often_wrong(disputed_rate, n_labelled))
        as is_contradicted,
    list_contains(labelled_run_ids, run_id) as is_labelled,
    test_translator is not null as is_test_translated, is_stopped_early, dimensions('other'),
    run_id = standing_run_id as is_latest, run_id, condition_id
from qa_label_sources
join summary('qa_corrections') using (run_id, condition_id, import_run_ids, labelled_run_ids, labelled_condition_ids)
join summary('qa_conditions') as conditions using (run_id, condition_id)
join condition_health using (run_id, condition_id)
where n_labels is not null
