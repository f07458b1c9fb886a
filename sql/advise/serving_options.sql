-- One row per run of advice, language and way to serve it, tried or not.
--
-- rank: Its place in the order in which the language's options were tried, from 1.
-- is_tried: Whether it was asked any question.
-- is_chosen: Whether the advice names it: the cheapest that is within, or else the best. One that
--   labels have marked down comes after every other that has a score.
-- is_today: Whether it is what a team runs today: the first of --models, or an app, asked directly.
--   Such an option is always asked until it has a verdict, or can get none.
-- is_reference: Whether it is the reference itself, which is within unless it is too poor, too many
--   of its calls failed, or its grader is in doubt.
-- verdict: within, behind or undecided, against the reference. Null if it was not tried. An option
--   that cannot be within is dropped at once, and so is mostly undecided unless it is far behind.
-- reason: Why, as in qa_run_verdicts.
-- behind_on: As in qa_run_verdicts.
-- accuracy: The share of its users who were served, on the questions that it shares with the reference.
-- accuracy_verdict: above, below or undecided, against --min-accuracy. Null without that flag.
-- reference_accuracy: The reference's accuracy on the same questions.
-- difference: accuracy less reference_accuracy.
-- ci_low: The lower end of its interval. All options, in all languages, share one risk of a wrong
--   verdict, so choosing among them takes no more.
-- ci_high: The upper end.
-- cost_per_1000: Money for 1,000 answers and their translations, at list prices. Null without prices.
-- one_off_cost: Money for translating the documents once. Where the questions have passages of their
--   own, it is scaled up from those that the option was asked about.
-- monthly_cost: cost_per_1000 at the volume, without one_off_cost.
-- estimated_monthly_cost: The estimate that ranks it, from the sizes of texts, with a twelfth of the
--   one-off cost. Null unless is_by_cost.
-- volume: Questions a month in this language: --volume.
-- is_by_cost: Whether the options were tried cheapest first, and not in the order given.
-- unpriced: The models and translators that have no price.
-- reference_model: The first of --models, which was asked in context_language.
-- reference_condition_id: Its condition.
-- documents: The folder or file. Null if the questions have passages of their own.
with options as (
    select
        options.*,
        conditions.* exclude (run_id, condition_id, language, model, translation, translator, started_at) replace (
            coalesce(verdicts.untrusted_checks, conditions.untrusted_checks, []) as untrusted_checks,
            coalesce(verdicts.unaudited_checks, conditions.unaudited_checks, []) as unaudited_checks
        ),
        conditions.condition_id is not null as is_tried,
        options.condition_id = reference_condition_id as is_reference,
        case
            when not is_reference then verdicts.reason
            when totals.n_known < 0.9 * totals.n_items then 'too_many_failed'
            when not conditions.is_judge_trusted then 'untrusted_grader'
            when is_contradicted then 'contradicted_grader'
            when is_too_poor(totals.served_rate, totals.served_ci_low, totals.chance, conditions.min_accuracy)
                then 'weak_baseline'
            when is_unaudited then 'unaudited_grader'
        end as own_reason,
        case when not is_reference then verdicts.verdict when own_reason is null then 'within' else 'undecided' end
            as verdict,
        behind_on,
        checks.verdict as accuracy_verdict,
        coalesce(correction < 0 and (is_contradicted or verdicts.is_corrected), false) as is_overruled,
        case
            when not is_reference then verdicts.score
            when is_contradicted then totals.served_rate + correction
            else totals.served_rate
        end as accuracy,
        case when is_reference then totals.served_rate - totals.served_rate else verdicts.difference end as difference,
        case when is_reference then totals.n_known else verdicts.n_pairs end as n_pairs,
        verdicts.ci_low,
        verdicts.ci_high,
        hallucination_rate, hallucination_ci_low, hallucination_ci_high, n_unanswerable,
        invented_rate, totals.unchecked_checks,
        serving.cost / nullif(serving.n_items, 0) as cost_per_question,
        serving.one_off_cost / translated_share as one_off_cost
    from summary('serving_options') as options
    left join qa_conditions as conditions using (run_id, condition_id)
    left join qa_doubts using (run_id, condition_id)
    left join qa_run_verdicts as verdicts using (run_id, condition_id)
    left join qa_accuracy_checks as checks using (run_id, condition_id)
    left join summary('qa_totals') as totals using (run_id, condition_id)
    left join summary('qa_serving_totals') as serving using (run_id, condition_id)
),

judged as (
    select
        *,
        coalesce(options.verdict = 'within' and coalesce(accuracy_verdict = 'above', true), false) as passes,
        -- Nothing can be shown to cost less than an option whose cost is unknown.
        coalesce(one_off_cost + cost_per_question * volume * n_months, case when is_best then 0 end)
            as yearly_cost
    from options
    join (select run_id, started_at, currency from runs) using (run_id)
    join (
        select
            run_id,
            condition_id as reference_condition_id,
            model as reference_model,
            is_test_translated as is_reference_translated
        from qa_conditions
    ) using (run_id, reference_condition_id)
)

select
    language,
    rank,
    is_tried,
    row_number() over (
        partition by run_id, language
        order by is_offered is false, passes desc, case when passes then yearly_cost end nulls last,
            accuracy is null and not is_best, is_overruled, (is_best and not is_overruled) desc, accuracy desc, rank
    ) = 1 as is_chosen,
    coalesce(is_today, false) as is_today,
    verdict, model, translation, translator, accuracy, difference, ci_low, ci_high, hallucination_rate,
    1000 * cost_per_question as cost_per_1000,
    one_off_cost,
    volume * cost_per_question as monthly_cost,
    estimated_monthly_cost,
    currency, volume, own_reason as reason, behind_on, margin, accuracy_verdict, n_pairs,
    invented_rate, unchecked_checks,
    hallucination_ci_low, hallucination_ci_high, n_unanswerable, is_reference, reference_model,
    accuracy - difference as reference_accuracy,
    is_test_translated or is_reference_translated as is_test_translated,
    judge, is_judge_trusted, is_stopped_early, is_by_cost, unpriced, documents, dataset,
    untrusted_checks, unaudited_checks, dimensions('other'), run_id, started_at, condition_id, reference_condition_id
from judged
