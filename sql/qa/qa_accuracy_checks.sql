-- One row per run with --min-accuracy and condition: whether its served_rate is shown to be above it.
--
-- verdict: above, below or undecided.
-- reason: above or below; for undecided, straddles, too_many_failed, untrusted_grader,
--   unaudited_grader, contradicted_grader, unplaced_rows or unchecked_replies.
-- score: The share of its users who were served.
-- n_scored: The questions behind it.
-- ci_low: The lower end of its interval, which is as strict as those of the run's verdicts.
-- ci_high: The upper end.
-- n_needed: If the interval straddles min_accuracy, about how many questions would settle it.
-- is_corrected: As in qa_run_verdicts.
with tested as (
    select
        *,
        is_disputed and (is_contradicted or (rate < min_accuracy) <> (rate + correction < min_accuracy)) as is_corrected,
        case when is_corrected then correction else 0 end as shift,
        case when is_corrected then correction_error else 0 end as error,
        corrected_end(1, strict_high, rate, shift, error) as high,
        case
            when standing = 'too_many_failed' then standing
            when not is_judge_trusted then 'untrusted_grader'
            when is_corrected and (high < min_accuracy or standing = 'below' and shift <= 0) then 'below'
            when is_corrected or is_contradicted or standing = 'above' and rate + earlier_correction < min_accuracy
                then 'contradicted_grader'
            when is_unaudited and standing <> 'below' then 'unaudited_grader'
            when is_unplaced and standing <> 'below' then 'unplaced_rows'
            when standing = 'above'
                and unchecked_low(strict_low, rate, sourceless_share, n_scored) < min_accuracy
                then 'unchecked_replies'
            else standing
        end as reason
    from qa_conditions
    join qa_doubts using (run_id, condition_id)
    join summary('qa_rates') using (run_id, condition_id)
    join summary('qa_source_gaps') as sources using (run_id, condition_id)
    where measure = 'served' and standing is not null and sources.baseline_condition_id = condition_id
)

select
    dataset,
    dimensions('main'),
    case when reason in ('above', 'below') then reason else 'undecided' end as verdict,
    reason,
    min_accuracy,
    n_scored,
    rate + shift as score,
    case when is_corrected then greatest(0, corrected_end(-1, strict_low, rate, shift, error)) else strict_low end as ci_low,
    case when is_corrected then high else strict_high end as ci_high,
    case when reason = 'straddles' then n_needed end as n_needed,
    is_corrected,
    metric, is_judge_trusted, is_test_translated, is_stopped_early, stop_reason, untrusted_checks, unaudited_checks,
    dimensions('other'), run_id, condition_id, started_at
from tested
