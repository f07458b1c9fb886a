-- One row per run, condition, question and measure: the unit of every comparison.
--
-- score: The mean over the repeats in which it is known. Null if there are none.
-- floor_score: The mean over all repeats, with unknown ones counted as 0.
-- ceiling_score: The same, with unknown ones counted as 1.
select
    run_id, condition_id, item_id, item_hash, passage_id, measure,
    avg(score) as score,
    avg(coalesce(score, 0)) as floor_score,
    avg(coalesce(score, 1)) as ceiling_score
from qa_row_scores
group by run_id, condition_id, item_id, item_hash, passage_id, measure
