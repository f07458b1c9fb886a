-- One row per translated attempt and shot count, from its latest run, against the original in that
-- run. Examples are paired, and pooled over subtasks. Only metrics that score each example from 0
-- to 1 are compared.
--
-- language: The language that the task was translated into.
-- n_pairs: Examples scored in both languages.
-- p_value: Two-sided, from a paired t test. It is not corrected for other comparisons.
with pairs as (
    select this.run_id, this.attempt_id, this.shots, this.score - original.score as difference
    from bigbench_results as this
    join bigbench_results as original using (run_id, task, model, shots, example)
    where
        this.language is not null
        and original.language is null
        and original.subtask is not distinct from this.subtask
        and (this.metric = 'multiple_choice_grade' or contains(this.metric, '_match'))
        and this.score - original.score is not null
),

differences as (
    select
        run_id,
        attempt_id,
        shots,
        count(*) as n_pairs,
        avg(difference) as mean,
        sqrt(greatest(var_samp(difference) / count(*), 2 / count(*) ** 2)) as error
    from pairs
    group by run_id, attempt_id, shots
)

select
    task,
    model,
    shots,
    language,
    translator,
    n_pairs,
    mean as difference,
    greatest(-1, mean - t_975(n_pairs - 1) * error) as ci_low,
    least(1, mean + t_975(n_pairs - 1) * error) as ci_high,
    coalesce(t_p(mean / error, n_pairs - 1), 1) as p_value,
    run_id,
    attempt_id
from bigbench_tasks
join differences using (run_id, attempt_id, shots)
