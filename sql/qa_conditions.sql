-- One row per run and condition: a model, language and translation mode under one setup.
with conditions as materialized (
    select
        conditions.*,
        started_at,
        row_number() over (partition by condition_id order by started_at desc, run_id desc) = 1
            as is_latest
    from summary('qa_conditions') as conditions
    join runs using (run_id)
),

-- A condition takes its judge's latest audit up to its own run, or else the latest of all.
audited as (
    select
        conditions.*,
        last_value(audit ignore nulls) over own as audit_so_far,
        last_value(audit ignore nulls) over (own rows between current row and unbounded following)
            as last_audit
    from conditions
    left join (
        select run_id, judge, language, {'is_trusted': is_trusted} as audit
        from summary('judge_audits')
    ) using (run_id, judge, language)
    window own as (partition by setup_id, judge, language order by started_at)
)

select
    run_id,
    started_at,
    is_latest,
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
    coalesce(audit_so_far, last_audit).is_trusted as is_judge_trusted,
    case when judge is null then 'exact_match' else 'accuracy' end as metric,
    prompts,
    sample,
    seed,
    repeats,
    n_unanswerable_left_out,
    unreadable_share
from audited
