-- One row per run and condition: a model, language and translation mode under one setup.
with conditions as (
    select conditions.*, started_at
    from stored('qa_conditions') as conditions
    join runs using (run_id)
),

audits as (
    select distinct setup_id, judge, language, started_at, is_trusted
    from conditions
    join judge_run_audit using (run_id, judge, language)
)

select
    run_id,
    conditions.started_at,
    row_number() over (
        partition by condition_id order by conditions.started_at desc, run_id desc
    ) = 1 as is_latest,
    condition_id,
    setup_id,
    dataset,
    split,
    edition,
    source_language,
    model,
    language,
    language_name,
    translation,
    translator,
    is_single_call,
    retrieval,
    judge,
    is_trusted as is_judge_trusted,
    case when judge is null then 'exact_match' else 'accuracy' end as metric,
    prompts,
    sample,
    seed,
    repeats,
    n_unanswerable_left_out,
    unreadable_share
from conditions
left join audits using (setup_id, judge, language)
qualify row_number() over (
    partition by run_id, condition_id
    order by audits.started_at > conditions.started_at, audits.started_at desc
) = 1
