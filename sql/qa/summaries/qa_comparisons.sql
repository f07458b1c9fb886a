-- One row per pair of conditions, purpose and measure: the one comparison, from which
-- verdicts, gaps and drift all select. A gap has only `served`, the others each check and `invented`
-- too. A negative difference is always for the worse.
-- --sample auto runs this same query on the rows so far, with each condition once for each n_sharing
-- that it may come to have. docs/statistics.md gives the method.
select run_id, condition_id, baseline_run_id, baseline_condition_id, 'verdict' as purpose, []::varchar[] as changed_checks
from qa_baselines
union
select run_id, condition_id, baseline_run_id, baseline_condition_id, 'gap', []
from qa_pairs
where is_comparable and not has_verdict
union
select run_id, condition_id, previous_run_id, previous_condition_id, 'drift', changed_checks
from qa_predecessors;

with wanted as materialized (
    select distinct missing.*, purpose <> 'verdict' or coalesce(is_paired, true) as is_paired, n_asked_of_baseline
    from missing
    join stored('qa_conditions') using (run_id, condition_id)
),

items as materialized (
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
        pair.* exclude (is_paired, n_asked_of_baseline),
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
    from (from wanted where is_paired) as pair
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

paired_totals as (
    select
        run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure,
        sum(n_items) as n_items,
        sum(n_pairs)::bigint as n_pairs,
        sum(n_pairs)::bigint as n_baseline,
        sum(n_shared - n_pairs) / sum(n_shared) as unknown_share,
        sum(n_shared - n_pairs)::bigint as n_unpaired,
        sum(total) / sum(n_pairs) as score,
        sum(baseline_total) / sum(n_pairs) as baseline_score,
        sum(change) / sum(n_pairs) as difference,
        sum(floor_change) / sum(n_shared) as floor_difference,
        paired_error(change, n_pairs) as error,
        cluster_df(nullif(n_pairs, 0)) as df,
        -- With every unknown row, on either side, going against this side, and then for it.
        paired(worst_change, worst_moved, n_shared) as worst,
        paired(best_change, best_moved, n_shared) as best,
        sum(n_shared) as n_compared,
        sum(worst_change) / sum(n_shared) as worst_difference,
        sum(best_change) / sum(n_shared) as best_difference
    from passages
    group by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure
),

-- In logs, each side is a sample of its own. Its unknown rows are taken to go against this side
-- (a lean of -1), are left out (0), and are taken to go for it (1).
conversations as (
    select
        pair.run_id, pair.condition_id, baseline_run_id, baseline_condition_id, purpose, measure, is_own, lean,
        count(*) as n_items,
        count(case when lean = 0 then score else 1 end) as n_counted,
        sum(case when lean = 0 then score when is_own = (lean < 0) then floor_score else ceiling_score end) as total
    from (from wanted cross join (values (true), (false)) as sides(is_own) where not is_paired) as pair
    join items
        on items.run_id = case when is_own then pair.run_id else baseline_run_id end
        and items.condition_id = case when is_own then pair.condition_id else baseline_condition_id end
    left join (
        select distinct run_id, condition_id, item_id, place from stored('qa_results') where place is not null
    ) as drawn on drawn.run_id = items.run_id and drawn.condition_id = items.condition_id and drawn.item_id = items.item_id
    cross join (values (-1), (0), (1)) as leans(lean)
    -- How far other languages have made the baseline grow has no bearing on this one.
    where (is_own or coalesce(place < n_asked_of_baseline, true)) and not starts_with(measure, 'served[')
    group by
        pair.run_id, pair.condition_id, baseline_run_id, baseline_condition_id, purpose, measure, is_own, lean, passage_id
),

samples as materialized (
    select
        run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure, is_own, lean,
        sum(n_items) as n_items,
        sum(n_counted)::bigint as n_counted,
        sum(total) / sum(n_counted) as rate,
        cluster_variance(total, n_counted) as variance,
        cluster_df(nullif(n_counted, 0)) as df,
        -- Fleiss and Cuzick's, between a conversation's turns. It is 1 where the rows cannot tell.
        1 - least(1, coalesce(
            sum(total * (1 - total / n_counted)) / nullif((sum(n_counted) - count(total)) * rate * (1 - rate), 0), 0
        )) as correlation
    from conversations
    group by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure, is_own, lean
),

both_samples as materialized (
    select
        run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure,
        any_value(figures) filter (is_own and lean = 0) as ours,
        any_value(figures) filter (not is_own and lean = 0) as theirs,
        list(figures order by is_own desc) filter (lean < 0) as worst_samples,
        list(figures order by is_own desc) filter (lean > 0) as best_samples
    from (
        select *, {
            'n_items': n_items, 'n_known': n_counted, 'rate': rate, 'df': df,
            'way': case when is_own then lean else -lean end,
            -- The variance alone is too low whenever the few long conversations happen to go well.
            'n': nullif(cautious_n(
                n_counted / (1 + (n_counted / (df + 1) - 1) * correlation), rate * (1 - rate), variance, df
            ), 0)
        } as figures
        from samples
    )
    group by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure
    having bool_or(is_own)
),

unpaired_totals as (
    select
        *,
        ours.n_items as n_items,
        ours.rate - theirs.rate as difference,
        case when difference is null then 0 else ours.n_known end as n_pairs,
        case when difference is null then 0 else theirs.n_known end as n_baseline,
        coalesce(ours.n_items + theirs.n_items - n_pairs - n_baseline, 0)::bigint as n_unpaired,
        greatest(1 - ours.n_known / ours.n_items, 1 - theirs.n_known / theirs.n_items) as unknown_share,
        case when n_pairs > 0 then ours.rate end as score,
        case when n_pairs > 0 then theirs.rate end as baseline_score,
        worst_samples[1].rate - best_samples[2].rate as floor_difference,
        worst_samples[1].rate - worst_samples[2].rate as worst_difference,
        best_samples[1].rate - best_samples[2].rate as best_difference,
        -- Two equal samples of this size would tell as much.
        2 / (1 / ours.n_items + 1 / theirs.n_items) as n_compared,
        least(ours.df, theirs.df) as df,
        (ours.rate * ours.n + theirs.rate * theirs.n) / (ours.n + theirs.n) as pooled_rate,
        -- A small sample's own rate, and the pooled one, may each be so near 100% as to hide its error.
        greatest(
            unpaired_error(pooled_rate, 0, ours.n, theirs.n),
            unpaired_error(theirs.rate, difference, ours.n, theirs.n),
            sqrt(2) / n_compared
        ) as error
    from both_samples
),

totals as (
    select *, (max(n_items) over pair)::bigint as n_asked, count(*) over pair as n_measures
    from (from paired_totals union all by name from unpaired_totals)
    window pair as (partition by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose)
),

scaled as materialized (
    select
        totals.*,
        side,
        case when side < 0 then worst else best end as own,
        case when purpose = 'verdict' then this.margin end as margin,
        this.n_sharing,
        this.n_at_main_look,
        case when measure = 'served' then this.z_main end as z_main,
        case when measure = 'served' then this.z_beyond end as z_beyond,
        -- The other measures can only show a side to be behind. They share one verdict's first share.
        if(measure = 'served', 1, (n_measures - 1) * coalesce(this.n_verdicts / this.n_sharing, 1)) as n_parts,
        verdict_z(
            if(side < 0, this.z_low, this.z_high), n_parts,
            this.n_verdicts, greatest(n_compared, 1), this.is_sequential, n_asked = this.n_at_main_look
        ) as z,
        -- A kind of passage that is still unseen was so at each earlier look, so looks cost nothing.
        coalesce(case when measure = 'served' then this.z_once end, z) as z_unseen,
        -- Where the results chose the number of questions, a gap's test must hold at every number.
        case when purpose <> 'drift' and (this.is_sequential or baseline.is_sequential) and n_pairs > 0 then
            case when ours is null then n_pairs else n_compared end
        end as n_in_rounds
    from totals
    cross join (values (-1), (1)) as sides(side)
    join stored('qa_conditions') as this using (run_id, condition_id)
    join (select distinct run_id, condition_id, is_sequential from stored('qa_conditions')) as baseline
        on baseline.run_id = totals.baseline_run_id and baseline.condition_id = totals.baseline_condition_id
),

sized as materialized (
    select *, cautious_n(own.n, own.better + own.worse - own.difference ** 2, own.variance, own.df) as n_effective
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
        own.difference + (side - own.difference) * unseen_share(own.df + 1, z_unseen) as by_passages,
        -- Newcombe's, from how far each sample's own interval reaches: Wilson's with a correction for
        -- continuity, or as far as unseen conversations could take it.
        case when side < 0 then worst_difference else best_difference end + side * sqrt(list_sum(list_transform(
            case when side < 0 then worst_samples else best_samples end,
            lambda each: greatest(
                abs(wilson(each.rate + each.way * 0.5 / each.n, each.n, each.way * z) - each.rate),
                abs((each.way + 1) / 2 - each.rate) * unseen_share(each.df + 1, z)
            ) ** 2
        ))) as by_samples,
        case
            when n_pairs = 0 then null
            when purpose = 'verdict' then side * greatest(side * by_score, side * by_passages, side * by_samples, side * difference)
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
        case
            when ours is null then sqrt(tango_variance(own.better, own.worse, -margin) / n_effective)
            when n_pairs > 0 then unpaired_error(
                least(1, greatest(margin, pooled_rate + margin * ours.n / (ours.n + theirs.n))), -margin, ours.n, theirs.n
            )
        end as error_at_bar,
        clearance(worst_difference, best_difference, -margin) as clearance
    from ends
    window pair as (partition by run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure, n_sharing)
    qualify side = -1
)

select
    run_id, condition_id, baseline_run_id, baseline_condition_id, purpose, measure, n_sharing,
    n_asked, n_pairs, n_baseline, n_unpaired, unknown_share, score, baseline_score, difference, floor_difference,
    ci_low, ci_high, error, error_at_bar, clearance,
    case when n_pairs > 0 then greatest(
        coalesce(t_p(difference / error, df), 1),
        case when n_in_rounds > 0 then mixture_p(n_in_rounds, difference / error) end
    ) end as p_value,
    case
        when purpose <> 'verdict' then null
        when measure = 'served' then standing(
            ci_low, ci_high, -margin, unknown_share, difference - worst_difference, best_difference - difference
        )
        when ci_high < -margin then 'below'
        -- It seems to be past the margin, and is worse than luck would make it.
        when difference < -margin and difference + 1.959964 * error < 0 then 'straddles'
    end as standing,
    -- If the figure stays where it is, the interval must shrink by this much.
    case when standing in ('straddles', 'too_many_failed') and abs(clearance) > 1e-6 then ceil(n_asked * greatest(
        1.1,
        (settling_z(n_asked * (error_at_bar / clearance) ** 2, n_asked, z, z_main, z_beyond, n_at_main_look)
            * error_at_bar / clearance) ** 2,
        (1 + difference * sign(clearance)) * -ln(normal_p(z_unseen) / 2) / (df + 1) / abs(clearance)
    ))::bigint end as n_needed
from intervals
