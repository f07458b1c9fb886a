-- One row per stored result and check that a user has labelled. A later import replaces an earlier.
--
-- run_id: The run whose answer was labelled.
-- label: Whether the user finds that the reply passes.
-- imported_at: When the label was imported, in UTC.
select
    labelled_run_id as run_id, condition_id, item_id, repeat,
    coalesce(labels.check_name, 'correct') as check_name,
    arg_max(label, started_at) as label,
    max(started_at) as imported_at
from stored('labels') as labels
join runs on runs.run_id = labels.run_id
where label is not null and labelled_run_id in (select run_id from runs)
group by all
