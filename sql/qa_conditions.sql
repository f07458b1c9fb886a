-- One row per run and condition: a model, language and translation mode under one setup.
select
    conditions.run_id,
    runs.started_at,
    row_number() over (
        partition by condition_id order by runs.started_at desc, conditions.run_id desc
    ) = 1 as is_latest,
    condition_id,
    setup_id,
    dataset,
    split,
    source_language,
    model,
    language,
    language_name,
    translation,
    translator,
    is_single_call,
    retrieval,
    judge,
    audit.is_trusted as is_judge_trusted,
    case when judge is null then 'exact_match' else 'accuracy' end as metric,
    prompts,
    sample,
    seed,
    repeats,
    n_unanswerable_left_out,
    unreadable_share
from stored('qa_conditions') as conditions
join runs using (run_id)
left join judge_run_audit as audit using (run_id, judge, language)
