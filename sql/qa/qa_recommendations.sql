-- One row per setup, model, judge and language that ran both directly and by a route that serves the
-- same user input: a pivot, or translated documents. The figures are those of the best such route.
--
-- recommendation: pivot, translate documents, answer directly, or no clear difference.
-- translation: The best route.
-- translator: Its translator.
-- gain: The share of users that it serves less the direct route's, on paired questions.
-- gain_floor: The same on all questions, with unknown rows counted as not served.
-- extra_cost_per_question: What the route adds to the price of an answer. Null without prices in one currency.
-- extra_tokens_per_question: The tokens that it adds.
-- one_off_cost: What the route costs once, for translating documents. Null without prices.
-- n_needed: As in qa_gaps.
-- is_corrected: Whether labels contradict the judge on either side, so that the gain is the corrected one.
with doubts as materialized (
    select run_id, condition_id, correction, correction_error, is_disputed, is_contradicted from qa_doubts
),

shifted as (
    select
        gaps.*,
        own.correction - theirs.correction as shift,
        sqrt(own.correction_error ** 2 + theirs.correction_error ** 2) as error,
        corrected_end(-1, ci_low, difference, shift, error) as low,
        corrected_end(1, ci_high, difference, shift, error) as high,
        own.is_contradicted or theirs.is_contradicted
            or (own.is_disputed or theirs.is_disputed) and difference * (difference + shift) < 1e-12 as is_corrected
    from qa_gaps as gaps
    join doubts as own using (run_id, condition_id)
    join doubts as theirs on theirs.run_id = gaps.baseline_run_id and theirs.condition_id = gaps.baseline_condition_id
    where comparison = 'translation' and serves_user_input(translation) and is_direct(baseline_translation)
        and n_pairs > 0
),

corrected as (
    select * replace (
        case when is_corrected then difference + shift else difference end as difference,
        case when is_corrected then floor_difference + shift else floor_difference end as floor_difference,
        case when is_corrected then low else ci_low end as ci_low,
        case when is_corrected then high else ci_high end as ci_high,
        case when is_corrected then 0 not between low and high else is_established end as is_established
    )
    from shifted
),

routes as (
    -- A user gets nothing from a failed translation, so an advantage must survive unscored rows.
    select
        *,
        floor_difference as gain_floor,
        is_established and difference > 0 and gain_floor > 0 as is_better,
        is_established and difference < 0 and gain_floor < 0 as is_worse
    from corrected
),

best as (
    select *, bool_and(is_worse) over (partition by baseline_condition_id) as are_all_worse
    from routes
    qualify row_number() over (
        partition by baseline_condition_id order by is_better desc, gain_floor desc, translation, translator
    ) = 1
),

costs as materialized (
    select condition_id, cost_per_question, tokens_per_question, one_off_cost, currency as unit
    from qa_serving_costs
    join (select run_id, currency from runs) using (run_id)
)

select
    dataset,
    dimensions('main'),
    case
        when is_better then replace(translation, 'documents', 'translate documents')
        when are_all_worse then 'answer directly'
        else 'no clear difference'
    end as recommendation,
    difference as gain,
    ci_low, ci_high, gain_floor,
    case when this.unit is not distinct from direct.unit then this.cost_per_question - direct.cost_per_question end
        as extra_cost_per_question,
    this.tokens_per_question - direct.tokens_per_question as extra_tokens_per_question,
    this.one_off_cost,
    currency, n_pairs, p_adjusted, n_needed, is_corrected, metric, is_judge_trusted, is_test_translated, is_stopped_early,
    dimensions('other'),
    setup_id, run_id, best.condition_id, baseline_run_id, baseline_condition_id, started_at, baseline_started_at
from best
join (select run_id, currency from runs) using (run_id)
join costs as this on this.condition_id = best.condition_id
join costs as direct on direct.condition_id = baseline_condition_id
