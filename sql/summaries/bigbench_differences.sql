-- One row per run, translated attempt and shot count.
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
)

select
    run_id,
    attempt_id,
    shots,
    count(*) as n_pairs,
    avg(difference) as mean,
    sqrt(greatest(var_samp(difference) / count(*), 2 / count(*) ** 2)) as error
from pairs
group by run_id, attempt_id, shots
