-- One row per run, translated attempt and shot count.
with pairs as (
    select
        this.run_id,
        this.attempt_id,
        this.shots,
        this.score - original.score as difference,
        coalesce(this.score, 0) - coalesce(original.score, 0) as floor_difference
    from bigbench_results as this
    join bigbench_results as original using (run_id, task, model, shots, example)
    where
        this.language is not null
        and original.language is null
        and original.subtask is not distinct from this.subtask
        and (this.metric = 'multiple_choice_grade' or contains(this.metric, '_match'))
)

select
    run_id,
    attempt_id,
    shots,
    count(difference) as n_pairs,
    avg(difference) as mean,
    paired_error(difference, (difference is not null)::integer) as error,
    avg(floor_difference) as floor_difference
from pairs
group by run_id, attempt_id, shots
having n_pairs > 0
