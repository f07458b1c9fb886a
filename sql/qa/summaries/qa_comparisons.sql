-- One row per pair of conditions, purpose and measure: the one paired comparison, from which
-- verdicts, gaps and drift all select. A gap has only `served`, the others each check and `invented`
-- too. A negative difference is always for the worse.
-- --sample auto runs this same query on the rows so far. docs/statistics.md gives the method.
select run_id, condition_id, baseline_run_id, baseline_condition_id, 'verdict' as purpose, []::varchar[] as changed_checks
from qa_baselines
union
select run_id, condition_id, baseline_run_id, baseline_condition_id, 'gap', []
from qa_pairs
where is_comparable and not has_verdict
union
select run_id, condition_id, previous_run_id, previous_condition_id, 'drift', changed_checks
from qa_predecessors;

with items as materialized (
    select * replace (
        case when measure = 'invented' then 1 - score else score end as score,
        case when measure = 'invented' then 1 - ceiling_score else floor_score end as floor_score,
        case when measure = 'invented' then 1 - floor_score else ceiling_score end as ceiling_score
    )
    from qa_item_scores
    where measure not in ('declined', 'unbacked')
    union all
    -- Where two runs' checks differ, a user counts as served by those that are alike.
    select
        run_id, condition_id, item_id, item_hash, passage_id, 'served' || changed_checks::varchar,
        avg(score), avg(coalesce(score, 0)), avg(coalesce(score, 1))
    from (
        select *, is_served(
            status, list_filter(checks, lambda each: not list_contains(changed_checks, each.name)), is_option_fault
        )::double as score
        from (
            select distinct
                unnest([run_id, baseline_run_id]) as run_id,
                unnest([condition_id, baseline_condition_id]) as condition_id,
                changed_checks
            from missing
            where changed_checks <> []
        )
        join stored('qa_results') using (run_id, condition_id)
    )
    group by all
),

passages as (
    select
        pair.*,
        split_part(this.measure, '[', 1) as measure,
        count(*) as n_items,
        count(baseline.item_id) as n_shared,
        count(this.score - baseline.score) as n_pairs,
        sum(this.score) filter (baseline.score is not null) as total,
        sum(baseline.score) filter (this.score is not null) as baseline_total,
        sum(this.floor_score - baseline.floor_score) as floor_change,
        sum(this.score - baseline.score) as change,
        sum(abs(this.score - baseline.score)) as moved,
        sum(this.floor_score - baseline.ceiling_score) as worst_change,
        sum(abs(this.floor_score - baseline.ceiling_score)) as worst_moved,
        sum(this.ceiling_score - baseline.floor_score) as best_change,
        sum(abs(this.ceiling_score - baseline.floor_score)) as best_moved
    from missing as pair
    join items as this using (run_id, condition_id)
    left join items as baseline
        on baseline.run_id = baseline_run_id
        and baseline.condition_id = baseline_condition_id
        and baseline.item_id = this.item_id
        and baseline.measure = this.measure
        -- Drift leaves out the questions that were edited.
        and (purpose <> 'drift' or baseline.item_hash is not distinct from this.item_hash)
    where this.measure = 'served' || replace(changed_checks::varchar, '[]', '')
        or (purpose <> 'gap' and not starts_with(this.measure, 'served'))
    group by
        pair.run_id, pair.condition_id, baseline_run_id, baseline_condition_id, purpose, changed_checks,
        this.measure, this.passage_id
),

totals as (
    select
        run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure,
        (max(sum(n_items)) over pair)::bigint as n_asked,
        count(*) over pair as n_measures,
        sum(n_pairs)::bigint as n_pairs,
        sum(n_shared - n_pairs)::bigint as n_unpaired,
        sum(total) / sum(n_pairs) as score,
        sum(baseline_total) / sum(n_pairs) as baseline_score,
        sum(change) / sum(n_pairs) as difference,
        sum(floor_change) / sum(n_shared) as floor_difference,
        paired_error(change, n_pairs) as error,
        cluster_df(nullif(n_pairs, 0)) as df,
        -- With every unknown row, on either side, going against this side, and then for it.
        paired(worst_change, worst_moved, n_shared) as worst,
        paired(best_change, best_moved, n_shared) as best
    from passages
    group by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure
    window pair as (partition by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose)
),

scaled as materialized (
    select
        totals.*,
        side,
        case when side < 0 then worst else best end as own,
        case when purpose = 'verdict' then this.margin end as margin,
        -- The other measures can only show a side to be behind, and share the risk of that.
        verdict_z(
            this.n_verdicts * case when measure = 'served' then 1 else n_measures - 1 end,
            greatest(worst.n, 1), this.is_sequential, n_asked = this.n_at_main_look
        ) as z,
        -- Where the results chose the number of questions, a gap's test must hold at every number.
        case when purpose <> 'drift' and (this.is_sequential or baseline.is_sequential) then nullif(n_pairs, 0) end
            as n_in_rounds
    from totals
    cross join (values (-1), (1)) as sides(side)
    join stored('qa_conditions') as this using (run_id, condition_id)
    join stored('qa_conditions') as baseline
        on baseline.run_id = totals.baseline_run_id and baseline.condition_id = totals.baseline_condition_id
),

sized as materialized (
    select
        *,
        -- How many independent pairs would vary as these do, and fewer since that is only estimated.
        case
            when own.variance > 1e-12 then least(
                own.n,
                (own.better + own.worse - own.difference ** 2) / own.variance * (1.959964 / t_975(own.df)) ** 2
            )
            else own.n
        end as n_effective
    from scaled
),

ends as (
    select
        *,
        -- An end of Tango's interval, by halving the step away from the gap that was seen.
        list_reduce(
            [own.difference] || list_transform(range(24), lambda k: side * 0.5 ** k),
            lambda gap, step: case
                when abs(gap + step) <= 1 and n_effective * (gap + step - own.difference) ** 2
                    <= z * z * tango_variance(own.better, own.worse, gap + step) then gap + step
                else gap
            end
        ) as by_score,
        -- Whole passages may go the other way although none was seen to.
        own.difference + (side - own.difference) * unseen_share(own.df + 1, z) as by_passages,
        case
            when n_pairs = 0 then null
            when purpose = 'verdict' then side * greatest(side * by_score, side * by_passages, side * difference)
            -- With very few passages Student's t is the stricter. `greatest` passes over nulls.
            else side * least(1, side * difference + greatest(t_975(df), mixture_z(n_in_rounds, 0.05)) * error)
        end as bound
    from sized
),

intervals as (
    select
        *,
        min(bound) over pair as ci_low,
        max(bound) over pair as ci_high,
        sqrt(tango_variance(own.better, own.worse, -margin) / n_effective) as error_at_bar,
        clearance(worst.difference, best.difference, -margin) as clearance
    from ends
    window pair as (partition by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure)
    qualify side = -1
)

select
    run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure,
    n_asked, n_pairs, n_pairs as n_baseline, n_unpaired, score, baseline_score, difference, floor_difference,
    ci_low, ci_high, error, error_at_bar, clearance,
    case when n_pairs > 0 then greatest(
        coalesce(t_p(difference / error, df), 1),
        case when n_in_rounds > 0 then mixture_p(n_in_rounds, difference / error) end
    ) end as p_value,
    case
        when purpose <> 'verdict' then null
        when measure = 'served' then standing(
            ci_low, ci_high, -margin, n_unpaired / (n_pairs + n_unpaired),
            difference - worst.difference, best.difference - difference
        )
        when ci_high < -margin then 'below'
        -- It seems to be past the margin, and is worse than luck would make it.
        when difference < -margin and difference + 1.959964 * error < 0 then 'straddles'
    end as standing,
    -- If the figure stays where it is, the interval must shrink by this much.
    case when standing in ('straddles', 'too_many_failed') and abs(clearance) > 1e-6 then ceil(n_asked * greatest(
        1.1,
        (z * error_at_bar / clearance) ** 2,
        (1 + difference * sign(clearance)) * -ln(normal_p(z) / 2) / (df + 1) / abs(clearance)
    ))::bigint end as n_needed
from intervals
