-- One row per imported model, task, subtask, shot count and metric, from the latest import of that
-- model and task. The aggregates are recomputed.
--
-- model: The family and name in the score file.
-- family: The model's family.
-- metric: BIG-bench's name for the score.
select distinct published.* exclude (run_id), run_id
from stored('bigbench_published') as published
join runs using (run_id)
qualify rank() over (partition by task, model order by started_at desc) = 1
