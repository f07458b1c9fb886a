-- One row per run, condition and cause of failed replies.
select run_id, condition_id, cause, count(*) as n_rows
from qa_failures
group by run_id, condition_id, cause
