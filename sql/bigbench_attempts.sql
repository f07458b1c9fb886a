-- One row per run and attempt: a model on a BIG-bench task, in one language.
--
-- language: The language that the task was translated into. Null for the original.
-- seed: The seed that drew its examples and shots.
select
    run_id,
    started_at,
    attempt_id,
    task,
    keywords,
    is_lite,
    model,
    total_params,
    language,
    translator,
    is_by_generation,
    max_examples,
    seed
from summary('bigbench_attempts')
join runs using (run_id)
