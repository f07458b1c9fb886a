-- One row per run, condition and status other than ok.
select run_id, condition_id, status, count(*) as n_rows, min(detail) as example
from stored('qa_results')
where status <> 'ok'
group by run_id, condition_id, status
