-- One row per run and model-written question, kept or not.
--
-- document: The document, relative to the file that the run wrote.
-- page: The page that the passage is on.
-- passage: The text that the question was written from.
-- question: The model-written question.
-- answer: The model-written answer.
-- rejection: Why the question was dropped. Null if it was kept.
-- call_ids: The calls behind it, in calls.
-- is_impossible: Whether the question was written to have no answer in the documents.
select run_id, id as item_id, * exclude (run_id, id)
from stored('generated_questions')
