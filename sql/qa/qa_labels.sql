-- One row per stored result that a user has labelled or commented on. A later import replaces what
-- it fills in.
--
-- run_id: The run whose answer was labelled.
-- label: The user's verdict on the check `correct`. qa_check_labels has every check's.
-- comment: What the reviewer said of the reply.
-- better_answer: What the reviewer would have replied.
-- import_id: The last import, in runs.
select
    labelled_run_id as run_id, condition_id, item_id, repeat,
    arg_max(label, started_at) filter (coalesce(check_name, 'correct') = 'correct') as label,
    arg_max(labels.comment, started_at) as "comment",
    arg_max(better_answer, started_at) as better_answer,
    arg_max(labels.run_id, started_at) as import_id
from stored('labels') as labels
join runs on runs.run_id = labels.run_id
where labelled_run_id in (select run_id from runs)
group by labelled_run_id, condition_id, item_id, repeat
