-- One row per condition and check, from the latest run that had the condition.
select * exclude (is_latest)
from qa_run_check_rates
where is_latest
