-- One row per attempt, subtask, shot count and metric, from the latest run of that attempt and
-- shot count.
--
-- language: The language that the task was translated into. Null for the original.
-- metric: BIG-bench's name for the score.
-- n_scored: The examples that the score rests on.
-- seed: The seed that drew its examples and shots.
select
    task,
    model,
    scores.* exclude (run_id, attempt_id),
    bigbench_attempts.* exclude (task, model)
from stored('bigbench_scores') as scores
join bigbench_attempts using (run_id, attempt_id)
left join (select run_id, condition_id as attempt_id, is_failed, failed_share from condition_health)
    using (run_id, attempt_id)
qualify rank() over (
    partition by attempt_id, shots order by standing_order(is_failed, failed_share, started_at)
) = 1
