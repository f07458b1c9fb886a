-- One row per comparable pair in qa_pairs: the difference in the share of users served, on the
-- questions where that is known on both sides. If none is, n_pairs is 0 and the figures are null.
-- If is_paired is false, each side's figures are of its own questions. Labels correct none of them.
--
-- score: The share of this side's users who were served, on the paired questions.
-- baseline_score: The same for the baseline.
-- has_verdict: Whether this gap is in qa_verdicts, with the same figures unless that is_corrected.
-- is_judge_disputed: Whether labels differ from the judge on either side. qa_verdicts and
--   qa_recommendations may then have the corrected gap.
-- ci_low: The lower end of the verdict's interval, or else of the 95% interval of p_value's test.
-- ci_high: The upper end.
-- p_value: Two-sided, from a t test clustered by passage. If either side was asked in rounds,
--   it comes from the normal-mixture boundary, and holds wherever the rounds stopped.
-- p_adjusted: p_value after Holm's correction for all comparisons of this setup and metric.
-- is_established: Whether p_adjusted is under 0.05, and the interval leaves out 0.
-- n_unpaired: Shared questions left out because it is unknown whether either side was served.
--   If is_paired is false, the unknown questions of both sides.
-- floor_difference: The difference on all shared questions, with unknown rows counted as not served.
-- n_needed: For a gap with a verdict, about how many questions would settle that. For another of 3
--   points or more that is not established, how many would show it, four times in five.
with tested as (
    select
        *,
        row_number() over (partition by setup_id, metric order by p_value desc nulls last)
            as n_remaining,
        count(p_value) over (partition by setup_id, metric) as n_comparisons
    from qa_pairs
    join summary('qa_comparisons') using (run_id, condition_id, baseline_run_id, baseline_condition_id)
    where is_comparable and purpose = case when has_verdict then 'verdict' else 'gap' end and measure = 'served'
        and n_pairs + n_unpaired > 0
),

adjusted as (
    select
        *,
        case when n_pairs > 0 then
            least(1, max(p_value * n_remaining) over (partition by setup_id, metric order by p_value))
        end as p_adjusted,
        coalesce(p_adjusted < 0.05 and 0 not between ci_low and ci_high, false) as is_established,
        ceil(n_pairs * ((normal_z(0.05 / n_comparisons) + 0.8416) * error / greatest(abs(difference), 0.03)) ** 2)
            as n_to_show
    from tested
)

select
    * exclude (
        changed_checks,
        is_comparable, purpose, measure, n_sharing, n_asked, error, error_at_bar, clearance, unknown_share, standing,
        n_remaining, n_comparisons, n_to_show
    )
    replace (
        case
            when has_verdict then n_needed
            when n_pairs > 0 and not is_established and abs(difference) > 0.03 - 1e-9 and n_to_show > n_pairs then n_to_show::bigint
        end as n_needed
    ),
    exists (
        from qa_corrected_rates as side
        where n_disagreements > 0 and (
            side.run_id = adjusted.run_id and side.condition_id = adjusted.condition_id
            or side.run_id = baseline_run_id and side.condition_id = baseline_condition_id
        )
    ) as is_judge_disputed
from adjusted
