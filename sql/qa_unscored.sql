-- One row per run, condition and reason for which rows have no score.
--
-- n_rows: Rows with this status.
-- example: The detail of one of them.
select
    run_id,
    condition_id,
    dataset,
    model,
    language,
    translation,
    status,
    count(*) as n_rows,
    min(detail) as example
from qa_results
where status <> 'ok'
group by all
