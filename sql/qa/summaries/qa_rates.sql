-- One row per run, condition and measure: its rate, clustered by passage, and where that lies
-- beside --min-accuracy. --sample auto runs this same query on the rows so far.
with passages as (
    select
        run_id,
        condition_id,
        measure,
        count(distinct item_id) as n_items,
        count(distinct item_id) filter (score is not null) as n_scored,
        count(score) as n_rows,
        count(*) - count(score) as n_unknown_rows,
        sum(score) as total
    from qa_row_scores
    group by run_id, condition_id, measure, passage_id
),

rates as (
    select
        run_id,
        condition_id,
        measure,
        sum(n_items)::bigint as n_asked,
        sum(n_scored)::bigint as n_scored,
        sum(n_rows)::bigint as n_scored_rows,
        coalesce(sum(total), 0)::bigint as n_passed_rows,
        count(total) as n_passages,
        sum(total) / sum(n_rows) as rate,
        -- With every unknown row as a failure, and then as a pass.
        sum(total) / sum(n_rows + n_unknown_rows) as worst,
        (sum(total) + sum(n_unknown_rows)) / sum(n_rows + n_unknown_rows) as best,
        effective_n(rate, cluster_variance(total, n_rows), sum(n_scored), n_passages) as n,
        t_975(cluster_df(n_rows)) as t
    from passages
    group by run_id, condition_id, measure
),

scaled as materialized (
    select
        rates.*,
        min_accuracy,
        n_sharing, n_at_main_look, z_main, z_beyond,
        verdict_z(z_low, 1, n_verdicts, greatest(n_scored, 1), is_sequential, n_asked = n_at_main_look) as z,
        coalesce(z_high, z) as z_up
    from rates
    join stored('qa_conditions') as conditions using (run_id, condition_id)
),

bounded as (
    select
        *,
        wilson(rate, n, -t) as ci_low,
        wilson(rate, n, t) as ci_high,
        wilson(worst, n, -z) as strict_low,
        wilson(best, n, z_up) as strict_high,
        clearance(worst, best, min_accuracy) as clearance,
        sqrt(min_accuracy * (1 - min_accuracy) / n) as error_at_bar
    from scaled
)

select
    * exclude (n, t, z, z_up, z_main, z_beyond, n_at_main_look, worst, best, min_accuracy),
    case when min_accuracy is not null then
        standing(strict_low, strict_high, min_accuracy, 1 - n_scored / n_asked, rate - worst, best - rate)
    end as standing,
    case when standing in ('straddles', 'too_many_failed') and abs(clearance) > 1e-6 then
        ceil(n_asked * greatest(1.1, (
            settling_z(n_asked * (error_at_bar / clearance) ** 2, n_asked, z, z_main, z_beyond, n_at_main_look)
            * error_at_bar / clearance
        ) ** 2))::bigint
    end as n_needed
from bounded
