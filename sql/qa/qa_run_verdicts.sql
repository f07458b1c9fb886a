-- One row per run and condition that has a baseline: whether it serves its users about as well.
--
-- verdict: within, behind or undecided.
-- reason: For within, above_margin. For behind, below_margin or check_behind. For undecided,
--   straddles_margin, doubtful_check, weak_baseline, untrusted_grader, unaudited_grader,
--   contradicted_grader, unchecked_replies, unplaced_rows, too_many_failed or no_shared_questions.
-- behind_on: The check that is shown to be more than the margin worse, or seems so. `invented` stands
--   for answers to questions that have none.
-- behind_by: Its difference from the baseline, where a negative one is for the worse.
-- ci_low: The lower end of the interval, which takes the unknown rows the wrong way. Each end is as
--   strict as the verdict that it could give.
-- ci_high: The upper end.
-- score: The share of this side's users who were served, on the paired questions, or on its own
--   if is_paired is false.
-- baseline_score: The same for the baseline.
-- n_unpaired: Shared questions on which it is unknown whether either side was served. If is_paired
--   is false, the unknown questions of both sides.
-- n_needed: If more questions could settle it, about how many would, should the gap
--   stay as it is. Null if the gap equals the margin.
-- is_judge_trusted: Whether the grader passed its audit on both sides. Null if it had none.
-- untrusted_checks: The checks on which it failed its audit, on either side.
-- unaudited_checks: The checks that it decided with no audit to go by, on either side.
-- failed_checks: The checks that it passes less often than its baseline, the worst first.
-- is_corrected: Whether labels contradict the judge on either side, or move a gap across the margin.
--   The scores, the gap and its interval are then the corrected ones.
with labelled as materialized (
    from qa_corrected_rates
),

shifted as (
    select
        judged.*,
        coalesce(own.correction, 0) as own_shift,
        coalesce(theirs.correction, 0) as their_shift,
        own_shift - their_shift as shift,
        sqrt(coalesce(own.correction_error, 0) ** 2 + coalesce(theirs.correction_error, 0) ** 2) as shift_error,
        -margin as bar,
        -- Labels that only widen a gap cast no doubt on its being there.
        least(
            corrected_end(1, judged.ci_high, difference, shift, shift_error),
            case when standing = 'below' and shift <= 0 then judged.ci_high end
        ) as high,
        coalesce(bool_or(
            own.is_contradicted or theirs.is_contradicted
            or greatest(own.n_disputed, theirs.n_disputed) > 1 and (shift < 0 or standing is not null)
                and (difference < bar) <> (difference + shift < bar)
        ) over (partition by judged.run_id, judged.condition_id), false) as is_corrected
    from (
        from qa_baselines
        join summary('qa_comparisons') using (run_id, condition_id, baseline_run_id, baseline_condition_id)
        join summary('qa_source_gaps') as sources using (run_id, condition_id, baseline_run_id, baseline_condition_id)
        where purpose = 'verdict'
    ) as judged
    join (select run_id, condition_id, margin from summary('qa_conditions')) using (run_id, condition_id)
    left join labelled as own using (run_id, condition_id, measure)
    left join labelled as theirs on theirs.run_id = judged.baseline_run_id
        and theirs.condition_id = judged.baseline_condition_id and theirs.measure = judged.measure
),

compared as materialized (
    select * replace (
        case when is_corrected then shifted_rate(score, own_shift) else score end as score,
        case when is_corrected then shifted_rate(baseline_score, their_shift) else baseline_score end as baseline_score,
        case when is_corrected then difference + shift else difference end as difference,
        case when is_corrected then corrected_end(-1, ci_low, difference, shift, shift_error) else ci_low end as ci_low,
        case when is_corrected then high else ci_high end as ci_high,
        case
            when is_below and measure in ('served', 'check:grounded')
                and case when is_corrected then high else ci_high end + baseline_sourceless_share >= bar then 'unchecked'
            when is_below then 'below'
            when not is_corrected or standing = 'too_many_failed' then standing
        end as standing
    )
    from (select *, case when is_corrected then high < bar else standing = 'below' end as is_below from shifted)
    where not (is_corrected and measure = 'invented')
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
        standing = 'unchecked' as is_check_unchecked,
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
            has_stopped_early(this.is_stopped_early, baseline.is_stopped_early, this.is_paired, baseline.has_only_twins)
                as is_stopped_early
        ),
        compared.* exclude (run_id, condition_id, baseline_condition_id),
        baseline.model as baseline_model,
        baseline.language as baseline_language,
        baseline.translation as baseline_translation,
        own.chance,
        own.is_unaudited or theirs.is_unaudited as is_unaudited,
        unchecked_low(ci_low, difference, sourceless_share, n_pairs) < bar as is_unchecked,
        own.is_unplaced,
        is_corrected or own.is_contradicted or theirs.is_contradicted
            or standing = 'above' and difference + own.earlier_correction - theirs.earlier_correction < bar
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
            when is_contradicted and (is_corrected and (standing = 'below' or is_check_behind)) is not true
                then 'contradicted_grader'
            when standing = 'below' then 'below_margin'
            when is_check_behind then 'check_behind'
            -- More questions may yet show that it beats chance.
            when is_baseline_poor and (standing = 'above' or baseline_score < 0.5) then 'weak_baseline'
            when is_unaudited then 'unaudited_grader'
            when standing = 'unchecked' or is_check_unchecked then 'unchecked_replies'
            when is_unplaced then 'unplaced_rows'
            when standing = 'straddles' then 'straddles_margin'
            when behind_on is not null then 'doubtful_check'
            when is_unchecked then 'unchecked_replies'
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
    reason, margin, n_pairs, difference, ci_low, ci_high, score, baseline_score, n_unpaired, is_paired, n_baseline,
    case reason when 'straddles_margin' then n_needed when 'doubtful_check' then n_needed_for_check end as n_needed,
    behind_on, behind_by,
    coalesce(worse.names, []) as failed_checks,
    unchecked_checks,
    case when language = baseline_language then 'model' else 'language' end as comparison,
    baseline_model, baseline_language, baseline_translation,
    is_corrected,
    metric, is_judge_trusted, is_test_translated, is_sequential, is_stopped_early, stop_reason, chance,
    untrusted_checks, unaudited_checks, dimensions('other'),
    setup_id, run_id, condition_id, baseline_run_id, baseline_condition_id, started_at, is_outdated, is_latest
from reasoned
left join worse using (run_id, condition_id)
left join (select run_id, condition_id, unchecked_checks from summary('qa_totals')) using (run_id, condition_id)
