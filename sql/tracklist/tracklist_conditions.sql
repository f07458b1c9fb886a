-- One row per run and model of the tracklist flow.
--
-- setup_id: The same for conditions that share their terms, corpus and all other settings.
-- judge: The model that labels hallucinations. Null without one.
-- sentence_encoder: The model that compares n-grams with the term.
select conditions.*, started_at, run_id = standing_run_id as is_latest
from summary('tracklist_conditions') as conditions
join condition_health using (run_id, condition_id)
