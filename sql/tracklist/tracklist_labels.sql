-- One row per setup and answer that a user has labelled, from its latest import.
--
-- setup_id: The setup whose answers were exported.
-- answer_id: Stands for the question, the reference and the answer.
-- is_hallucination: The user's verdict.
-- import_id: The import, in runs.
select setup_id, answer_id, is_hallucination, run_id as import_id
from summary('tracklist_labels')
join (select run_id, started_at from runs) using (run_id)
semi join tracklist_conditions using (setup_id)
qualify row_number() over (partition by setup_id, answer_id order by started_at desc) = 1
