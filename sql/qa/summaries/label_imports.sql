-- One row per import, and run and condition that it has labels for.
select distinct run_id, labelled_run_id as labelled_id, condition_id
from stored('labels')
where label is not null
