-- One row per comparison in qa_comparisons, on the questions scored on both sides.
--
-- score: This side's score on the paired questions.
-- baseline_score: The baseline's score on the paired questions.
-- p_adjusted: p_value after Holm's correction for all comparisons of this setup and metric.
-- n_unpaired: Shared questions left out because either side has no score.
-- floor_difference: The difference on all shared questions, with unscored ones counted as wrong.
-- n_needed: If the difference is not established, about how many questions would show one of its
--   size, or of 3 points if it is smaller, four times in five.
with passages as (
    select
        pair.condition_id,
        baseline_condition_id,
        count(this.score + baseline.score) as n_pairs,
        count(*) - n_pairs as n_unpaired,
        sum(this.score) filter (baseline.score is not null) as total,
        sum(baseline.score) filter (this.score is not null) as baseline_total,
        sum(coalesce(this.score, 0) - coalesce(baseline.score, 0)) as floor_total
    from qa_comparisons as pair
    join qa_item_scores as this using (run_id, condition_id)
    join qa_item_scores as baseline
        on baseline.run_id = baseline_run_id
        and baseline.condition_id = baseline_condition_id
        and baseline.item_id = this.item_id
    group by pair.condition_id, baseline_condition_id, this.passage_id
),

differences as (
    select
        condition_id,
        baseline_condition_id,
        sum(n_pairs)::bigint as n_pairs,
        sum(n_unpaired)::bigint as n_unpaired,
        sum(floor_total) / sum(n_pairs + n_unpaired) as floor_difference,
        cluster_df(n_pairs) as df,
        sum(total) / sum(n_pairs) as score,
        sum(baseline_total) / sum(n_pairs) as baseline_score,
        sum(total - baseline_total) / sum(n_pairs) as difference,
        paired_error(total - baseline_total, n_pairs) as error
    from passages
    group by condition_id, baseline_condition_id
    having sum(passages.n_pairs) > 0
),

tested as (
    select
        *,
        coalesce(t_p(difference / error, df), 1) as p_value,
        row_number() over (partition by setup_id, metric order by p_value desc) as n_remaining,
        count(*) over (partition by setup_id, metric) as n_comparisons
    from qa_comparisons
    join differences using (condition_id, baseline_condition_id)
)

select
    comparison,
    dataset,
    model,
    language,
    translation,
    translator,
    baseline_model,
    baseline_language,
    baseline_translation,
    n_pairs,
    score,
    baseline_score,
    difference,
    greatest(-1, difference - t_975(df) * error) as ci_low,
    least(1, difference + t_975(df) * error) as ci_high,
    p_value,
    least(1, max(p_value * n_remaining) over (partition by setup_id, metric order by p_value))
        as p_adjusted,
    p_adjusted < 0.05 as is_established,
    case when not is_established then greatest(
        2 * n_pairs,
        ceil(n_pairs * ((normal_z(0.05 / n_comparisons) + 0.8416) * error / greatest(abs(difference), 0.03)) ** 2)
    )::bigint end as n_needed,
    n_unpaired,
    floor_difference,
    metric,
    judge,
    is_judge_trusted,
    setup_id,
    run_id,
    condition_id,
    baseline_run_id,
    baseline_condition_id
from tested
