-- One row per run, condition and reason for which rows have no score.
--
-- n_rows: Rows with this status.
-- example: The detail of one of them.
select dataset, dimensions('main'), unscored.*, dimensions('other')
from qa_conditions
join summary('qa_unscored') as unscored using (run_id, condition_id)
