-- One row per model, shot count, language and sampling: the plain mean over the Lite tasks.
--
-- language: The language that the tasks were translated into. Null for the originals.
-- n_tasks: The Lite tasks that have a normalised score.
-- is_partial: Whether any of the 24 is missing. A partial score is not comparable with published ones.
-- seed: The seed that drew the examples and shots.
-- run_id: The latest run among the tasks.
select
    model,
    shots,
    language,
    avg(normalized_score) as normalized_score,
    count(normalized_score) as n_tasks,
    n_tasks < 24 as is_partial,
    translator,
    max_examples,
    seed,
    arg_max(run_id, started_at) as run_id
from bigbench_tasks
where is_lite
group by model, shots, language, translator, max_examples, seed
