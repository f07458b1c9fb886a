-- One row per condition, from its latest run, and cause of its failed replies.
--
-- cause: not_retrieved, declined, wrong_language, lost_in_translation, answered_unanswerable, misread,
--   unknown, or the name of another check. qa_failures has each row's.
-- n_rows: Rows that failed a check with this cause.
select
    dataset, dimensions('main'), cause, n_rows, is_test_translated, dimensions('other'),
    run_id, condition_id
from qa_conditions
join summary('qa_cause_totals') using (run_id, condition_id)
where is_latest
