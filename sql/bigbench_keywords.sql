-- One row per keyword, model, shot count and sampling: the mean over untranslated tasks.
--
-- keyword: A keyword of the tasks.
-- n_tasks: The tasks that have it, and a normalised score.
-- seed: The seed that drew the examples and shots.
with tagged as (
    select unnest(list_distinct(keywords)) as keyword, *
    from bigbench_tasks
    where language is null and normalized_score is not null
)

select
    keyword,
    model,
    shots,
    avg(normalized_score) as normalized_score,
    count(*) as n_tasks,
    max_examples,
    seed
from tagged
group by all
