-- One row per run and attempt: a model on a BIG-bench task, in one language.
--
-- language: The language that the task was translated into. Null for the original.
-- seed: The seed that drew its examples and shots.
select
    attempts.*,
    started_at,
    edition is distinct from first_value(edition) over (partition by task order by started_at desc)
        as is_outdated
from summary('bigbench_attempts') as attempts
join runs using (run_id)
