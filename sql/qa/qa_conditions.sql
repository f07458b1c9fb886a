-- One row per run and condition: a model, language and translation mode under one setup.
--
-- baseline_condition_id: What it is held against, which may be in another run or in none. Null for
--   a baseline itself.
with conditions as materialized (
    select
        conditions.*,
        started_at,
        cache_namespace,
        edition is distinct from first_value(edition) over (partition by setup_id order by started_at desc)
            as is_outdated,
        run_id = standing_run_id as is_latest,
        is_failed
    from summary('qa_conditions') as conditions
    join runs using (run_id)
    join (select run_id, condition_id, standing_run_id, is_failed from condition_health) using (run_id, condition_id)
),

-- Where the baseline's own questions must be translated, a run that lacks it can only guess by
-- whom. If that guess was never run, the latest with another test translator stands in.
stand_ins as (
    select
        run_id,
        condition_id,
        arg_max(condition_id, started_at) filter (is_translated_baseline)
            over (partition by setup_id, model, judge, dimensions('held'), variants()) as stand_in_id
    from (
        select
            * replace (null::varchar as test_translator),
            test_translator is not null and baseline_condition_id is null as is_translated_baseline
        from conditions
    )
    qualify baseline_condition_id not in (select condition_id from conditions)
),

-- Within a cache namespace a smaller audit replays part of a larger one, so the larger one stands,
-- unless the smaller failed on replies of its own. One without denials tests something else: a
-- weak grader gets those only if the replies call for it.
own_audits as (
    select
        checks.*,
        case
            when n_in_replies > 0 and not is_trusted then own_audit
            when n_planted < max(n_planted) over alike
                then arg_max(own_audit, (n_planted, started_at)) over alike
            else own_audit
        end as audit
    from (
        select
            run_id, condition_id, setup_id, judge, language, edition, cache_namespace, started_at, has_grounded_replies,
            unnest(coalesce(judged_checks, ['correct'])) as check_name
        from conditions
        where judge is not null
    ) as checks
    left join (
        select
            *,
            n_wrong + n_right as n_planted,
            n_denials > 0 as has_denials,
            {'run_id': run_id, 'is_trusted': is_trusted} as own_audit
        from summary('judge_audits')
    ) using (run_id, judge, language, check_name)
    window alike as (partition by setup_id, judge, language, check_name, edition, cache_namespace, has_denials)
),

-- A check takes its judge's latest audit up to its own run, or else the latest of all.
standing_audits as (
    select
        *,
        coalesce(
            last_value(audit ignore nulls) over own,
            last_value(audit ignore nulls) over (own rows between current row and unbounded following)
        ) as standing,
        standing['is_trusted'] as trust
    from own_audits
    window own as (partition by setup_id, judge, language, check_name order by started_at)
),

audited as (
    select
        run_id,
        condition_id,
        list(check_name) filter (not trust) as untrusted_checks,
        list(check_name) filter (trust is null) as unaudited_checks,
        bool_or(trust is null and (
            check_name in ('correct', 'answered') or (check_name = 'grounded' and has_grounded_replies)
        ))
            -- A rule that cannot be audited leans on the audit of the judge's other checks.
            or count(trust) = 0 and bool_or(check_name <> 'grounded') as lacks_audit,
        bool_and(trust) as trust,
        arg_min(standing.run_id, (trust is not false, check_name <> 'correct', check_name)) as audit_run_id
    from standing_audits
    group by run_id, condition_id
)

select
    * exclude (
        setup, judge_members, may_decline, decline_finder, keeps_original_golds, unchecked_reason,
        untranslated_condition_id, previous_condition_id,
        held_run_id, cache_namespace, stand_in_id, criteria,
        judged_checks, has_grounded_replies, trust, audit_run_id
    ) replace (
        coalesce(stand_in_id, baseline_condition_id) as baseline_condition_id,
        names(untrusted_checks) as untrusted_checks,
        names(unaudited_checks) as unaudited_checks,
        coalesce(lacks_audit, false) as lacks_audit
    ),
    case when not (trust and lacks_audit) then trust end as is_judge_trusted,
    audit_run_id,
    case when judge is null and scoring is null then 'exact_match' else 'accuracy' end as metric,
    test_translator is not null as is_test_translated
from conditions
left join audited using (run_id, condition_id)
left join stand_ins using (run_id, condition_id)
