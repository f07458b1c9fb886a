-- One row per run and condition that has a baseline: whether it serves its users about as well.
--
-- verdict: within, behind or undecided.
-- reason: above_margin or below_margin; for undecided, straddles_margin, untrusted_grader,
--   too_many_failed or no_shared_questions.
-- ci_low: The lower end of the interval. All of a run's intervals hold together 95 times in 100.
-- ci_high: The upper end.
-- score: The share of this side's users who were served, on the paired questions.
-- baseline_score: The same for the baseline.
-- n_unpaired: Shared questions left out because it is unknown whether either side was served.
-- n_needed: If the interval straddles the margin, about how many questions would settle it, should
--   the gap stay as it is. Null if the gap equals the margin.
-- is_judge_trusted: Whether the grader passed its audit on both sides. Null if it had none.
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

tested as (
    select
        this.* replace (
            this.is_judge_trusted and baseline.is_judge_trusted as is_judge_trusted,
            this.is_test_translated or baseline.is_test_translated as is_test_translated,
            this.is_stopped_early or baseline.is_stopped_early as is_stopped_early
        ),
        compared.* exclude (run_id, condition_id, baseline_condition_id),
        baseline.model as baseline_model,
        baseline.language as baseline_language,
        baseline.translation as baseline_translation
    from compared
    join qa_conditions as this using (run_id, condition_id)
    join qa_conditions as baseline
        on baseline.run_id = compared.baseline_run_id and baseline.condition_id = compared.baseline_condition_id
    where measure = 'served'
),

reasoned as (
    select
        *,
        case
            when n_pairs + n_unpaired = 0 then 'no_shared_questions'
            when standing = 'too_many_failed' then standing
            when not is_judge_trusted then 'untrusted_grader'
            else standing || '_margin'
        end as reason
    from tested
)

select
    dataset,
    dimensions('main'),
    case reason when 'above_margin' then 'within' when 'below_margin' then 'behind' else 'undecided' end
        as verdict,
    reason, margin, n_pairs, difference, ci_low, ci_high, score, baseline_score, n_unpaired,
    case when reason = 'straddles_margin' then n_needed end as n_needed,
    coalesce(worse.names, []) as failed_checks,
    case when language = baseline_language then 'model' else 'language' end as comparison,
    baseline_model, baseline_language, baseline_translation,
    metric, is_judge_trusted, is_test_translated, is_sequential, is_stopped_early, stop_reason, chance,
    dimensions('other'),
    setup_id, run_id, condition_id, baseline_run_id, baseline_condition_id, started_at, is_latest
from reasoned
left join worse using (run_id, condition_id)
left join (select run_id, condition_id, chance from summary('qa_totals')) using (run_id, condition_id)
