-- One row per vocabulary condition, from the latest run that had it.
select * exclude (is_latest)
from vocab_run_scores
where is_latest
