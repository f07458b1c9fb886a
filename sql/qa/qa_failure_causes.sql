-- One row per condition, from its latest run, and cause for which its users were not served.
--
-- cause: not_retrieved, declined, wrong_language, lost_in_translation, answered_unanswerable, misread,
--   stale_translation, missing_translation, missed_point, unknown, the name of another check, or the
--   status of a row without a reply. qa_failures has each row's.
-- n_rows: Rows with this cause.
select
    dataset, dimensions('main'), cause, n_rows, is_test_translated, dimensions('other'),
    run_id, condition_id
from qa_conditions
join summary('qa_cause_totals') using (run_id, condition_id)
where is_latest
