-- One row per run and condition. `replies` is equal for runs with the very same replies.
with totals as (
    select
        run_id,
        condition_id,
        count(distinct item_id) as n_items,
        count(*) as n_rows,
        if(count(gold_answers) > 0, 'correct', 'answered') as main_check,
        count(*) filter (score is null and (status <> 'ok' or is_served is null)) as n_unscored_rows,
        count(*) filter (is_retrieved) as n_retrieved_rows,
        count(wrong_language) as n_wrong_language_rows,
        count(*) filter (is_chopped) as n_chopped_rows,
        count(answer_call_id) > 0 as has_calls,
        coalesce(avg(chance) filter (score is not null), avg(chance)) as chance,
        case when n_unscored_rows + count(score) = n_rows then avg(coalesce(score, 0)) end as score_floor,
        -- Across languages only numbers have these scores, and they say nothing of the other answers.
        count(score) filter (status = 'ok' and qa_results.f1 is null) = 0 as has_overlaps,
        case when has_overlaps then avg(exact_match) end as exact_match,
        case when has_overlaps then avg(f1) end as f1,
        case when has_overlaps then avg(squad_em) end as squad_em,
        case when has_overlaps then avg(squad_f1) end as squad_f1,
        avg(is_gold_in_context::integer) as gold_in_context_rate,
        count(is_gold_in_context) as n_gold_checked,
        count(*) filter (len(unchecked) > 0) as n_unchecked_rows,
        list_distinct(flatten(list(distinct unchecked))) as unmade,
        -- Not those that every reply passed by rule.
        list_sort(list_distinct(flatten(list(distinct list_transform(
            list_filter(checks, lambda each: not each.passed or (each.passed and len(each.call_ids) > 0)),
            lambda each: each.name
        ))))) as measured_checks,
        -- Unlike hash(), this is the same in every version of DuckDB.
        bit_xor(md5_number_lower(concat(item_id, '|', repeat, '|', answer_call_id, '|', answer, '|', score)))
            as replies
    from qa_results
    group by run_id, condition_id
),

spreads as (
    select run_id, condition_id, stddev_samp(score) as accuracy_sd
    from (select run_id, condition_id, avg(score) as score from qa_results group by run_id, condition_id, repeat)
    group by run_id, condition_id
),

rates as (
    select
        run_id,
        condition_id,
        any_value(own) filter (measure = 'served') as served,
        any_value(own) filter (measure = 'check:correct') as correct,
        any_value(own) filter (measure = 'unbacked') as unbacked,
        any_value(unchecked_reason) as why,
        not bool_or(list_has_any(list_transform(criteria, lambda each: each.name), ['correct', 'answered']))
            as lacks_main_check,
        -- Where no one looked for declines, none was found, and that is no rate of zero.
        any_value(own) filter (measure = 'invented' and may_decline) as invented,
        any_value(own) filter (measure = 'declined' and may_decline) as declined
    from stored('qa_conditions') as conditions
    join summary('qa_rates') as own using (run_id, condition_id)
    group by run_id, condition_id
)

select
    totals.* exclude (has_overlaps, unmade, main_check),
    if(lacks_main_check, [main_check], []) || if(why = 'left_out', ['grounded'], list_sort(coalesce(unmade, [])))
        as unchecked_checks,
    case when unchecked_checks = [main_check] then 'left_out' when unchecked_checks <> [] then why end as unchecked_reason,
    accuracy_sd,
    served.rate as served_rate,
    served.ci_low as served_ci_low,
    served.ci_high as served_ci_high,
    served.n_scored as n_known,
    correct.rate as score,
    correct.ci_low,
    correct.ci_high,
    coalesce(correct.n_scored, 0) as n_scored,
    coalesce(correct.n_passages, 0) as n_passages,
    grounds.rate as invented_rate,
    grounds.ci_low as invented_ci_low,
    grounds.ci_high as invented_ci_high,
    grounds.n_scored as n_invention_known,
    invented.rate as hallucination_rate,
    invented.ci_low as hallucination_ci_low,
    invented.ci_high as hallucination_ci_high,
    invented.n_scored as n_unanswerable,
    declined.rate as needless_decline_rate,
    declined.ci_low as needless_decline_ci_low,
    declined.ci_high as needless_decline_ci_high,
    declined.n_scored as n_answerable
from totals
join spreads using (run_id, condition_id)
join rates using (run_id, condition_id)
cross join lateral (select case when list_contains(measured_checks, 'grounded') then unbacked end as grounds)
