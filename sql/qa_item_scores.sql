-- One row per run, condition and scored question: the unit of every paired comparison.
--
-- score: The mean over its scored repeats.
select run_id, condition_id, item_id, passage_id, avg(score) as score
from qa_results
where score is not null
group by run_id, condition_id, item_id, passage_id
