-- One row per run and condition that has a baseline: whether it serves its users about as well.
--
-- verdict: within, behind or undecided.
-- reason: For within, above_margin. For behind, below_margin or check_behind. For undecided,
--   straddles_margin, doubtful_check, weak_baseline, untrusted_grader, unaudited_grader,
--   contradicted_grader, too_many_failed or no_shared_questions.
-- behind_on: The check that is shown to be more than the margin worse, or seems so. `invented` stands
--   for answers to questions that have none.
-- behind_by: Its difference from the baseline, where a negative one is for the worse.
-- ci_low: The lower end of the interval, which takes the unknown rows the wrong way. All of a run's
--   intervals hold together 95 times in 100.
-- ci_high: The upper end.
-- score: The share of this side's users who were served, on the paired questions.
-- baseline_score: The same for the baseline.
-- n_unpaired: Shared questions on which it is unknown whether either side was served.
-- n_needed: If more questions could settle it, about how many would, should the gap
--   stay as it is. Null if the gap equals the margin.
-- is_judge_trusted: Whether the grader passed its audit on both sides. Null if it had none.
-- untrusted_checks: The checks on which it failed its audit, on either side.
-- unaudited_checks: The checks that it decided with no audit to go by, on either side.
-- failed_checks: The checks that it passes less often than its baseline, the worst first.
with compared as materialized (
    from qa_baselines
    join summary('qa_comparisons') using (run_id, condition_id, baseline_run_id, baseline_condition_id)
    where purpose = 'verdict'
),

worse as (
    select run_id, condition_id, list(measure[7:] order by difference, measure) as names
    from compared
    where starts_with(measure, 'check:') and difference < 0
    group by run_id, condition_id
),

suspects as (
    select
        run_id,
        condition_id,
        regexp_replace(measure, '^check:', '') as behind_on,
        difference as behind_by,
        standing = 'below' as is_check_behind,
        n_needed as n_needed_for_check
    from compared
    where measure <> 'served' and standing is not null
    qualify row_number() over (partition by run_id, condition_id order by standing, difference, measure) = 1
),

doubts as materialized (
    from qa_doubts
),

tested as (
    select
        this.* replace (
            this.is_judge_trusted and baseline.is_judge_trusted as is_judge_trusted,
            names(this.untrusted_checks || baseline.untrusted_checks) as untrusted_checks,
            names(this.unaudited_checks || baseline.unaudited_checks) as unaudited_checks,
            this.is_test_translated or baseline.is_test_translated as is_test_translated,
            this.is_stopped_early or baseline.is_stopped_early as is_stopped_early
        ),
        compared.* exclude (run_id, condition_id, baseline_condition_id),
        baseline.model as baseline_model,
        baseline.language as baseline_language,
        baseline.translation as baseline_translation,
        own.chance,
        own.is_unaudited or theirs.is_unaudited as is_unaudited,
        own.is_contradicted or theirs.is_contradicted
            or (difference < -this.margin) <> (difference + own.correction - theirs.correction < -this.margin)
            as is_contradicted,
        is_too_poor(baseline_score, theirs.served_ci_low, theirs.chance, this.min_accuracy) as is_baseline_poor
    from compared
    join qa_conditions as this using (run_id, condition_id)
    join qa_conditions as baseline
        on baseline.run_id = compared.baseline_run_id and baseline.condition_id = compared.baseline_condition_id
    join doubts as own using (run_id, condition_id)
    join doubts as theirs
        on theirs.run_id = compared.baseline_run_id and theirs.condition_id = compared.baseline_condition_id
    where measure = 'served'
),

reasoned as (
    select
        *,
        case
            when n_pairs + n_unpaired = 0 then 'no_shared_questions'
            when standing = 'too_many_failed' and is_check_behind is not true then standing
            when not is_judge_trusted then 'untrusted_grader'
            when is_contradicted then 'contradicted_grader'
            when standing = 'below' then 'below_margin'
            when is_check_behind then 'check_behind'
            -- More questions may yet show that it beats chance.
            when is_baseline_poor and (standing = 'above' or baseline_score < 0.5) then 'weak_baseline'
            when is_unaudited then 'unaudited_grader'
            when standing = 'straddles' then 'straddles_margin'
            when behind_on is not null then 'doubtful_check'
            else 'above_margin'
        end as reason
    from tested
    left join suspects using (run_id, condition_id)
)

select
    dataset,
    dimensions('main'),
    case
        when reason = 'above_margin' then 'within'
        when reason in ('below_margin', 'check_behind') then 'behind'
        else 'undecided'
    end as verdict,
    reason, margin, n_pairs, difference, ci_low, ci_high, score, baseline_score, n_unpaired,
    case reason when 'straddles_margin' then n_needed when 'doubtful_check' then n_needed_for_check end as n_needed,
    behind_on, behind_by,
    coalesce(worse.names, []) as failed_checks,
    unchecked_checks,
    case when language = baseline_language then 'model' else 'language' end as comparison,
    baseline_model, baseline_language, baseline_translation,
    metric, is_judge_trusted, is_test_translated, is_sequential, is_stopped_early, stop_reason, chance,
    untrusted_checks, unaudited_checks, dimensions('other'),
    setup_id, run_id, condition_id, baseline_run_id, baseline_condition_id, started_at, is_latest
from reasoned
left join worse using (run_id, condition_id)
left join (select run_id, condition_id, unchecked_checks from summary('qa_totals')) using (run_id, condition_id)
