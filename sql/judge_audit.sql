-- One row per judge, language, data set and prompts, from the latest run that audited them.
with runs_of_judges as (
    select distinct run_id, started_at, dataset, prompts
    from qa_conditions
)

select judge_run_audit.*, dataset, prompts, started_at
from judge_run_audit
join runs_of_judges using (run_id)
qualify row_number() over (partition by judge, language, dataset, prompts order by started_at desc) = 1
