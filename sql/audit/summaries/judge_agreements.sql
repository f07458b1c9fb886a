-- One row per run of the judge-audit flow, judge, language and check.
with answers as (
    select distinct run_id, labels, language, number, question, label, is_exact_match, is_contained
    from judge_verdicts
    where check_name = 'correct'
),

verdicts as (
    select run_id, labels, prompts, judge, language, question, label, is_accepted,
        -- One call serves all of an answer's checks, and is counted under the first.
        if(
            row_number() over (answer order by check_name <> 'correct', check_name) = 1,
            list_unique(flatten(list(judge_call_ids) over answer)),
            0
        ) as n_judge_calls,
        n_calls_saved, check_name
    from judge_verdicts
    window answer as (partition by run_id, judge, number)
    union all
    select run_id, labels, null, 'exact_match', language, question, label, is_exact_match, 0, 1, 'correct'
    from answers
    union all
    select run_id, labels, null, 'containment', language, question, label, is_contained, 0, 1, 'correct'
    from answers
),

questions as (
    select
        run_id,
        labels,
        prompts,
        judge,
        language,
        check_name,
        count(*) - count(is_accepted) as n_no_verdict,
        count(is_accepted) as n_judged,
        sum((is_accepted = label)::integer) as n_agreed,
        count(*) filter (is_accepted and label) as n_true_accepts,
        count(*) filter (is_accepted and not label) as n_false_accepts,
        count(*) filter (not is_accepted and label) as n_false_rejects,
        count(*) filter (not is_accepted and not label) as n_true_rejects,
        sum(n_judge_calls) as n_judge_calls,
        sum(n_calls_saved) as n_calls_saved
    from verdicts
    group by run_id, labels, prompts, judge, language, check_name, question
),

totals as (
    select
        run_id,
        labels,
        prompts,
        judge,
        language,
        check_name,
        sum(n_no_verdict)::bigint as n_no_verdict,
        sum(n_judged)::bigint as n_judged,
        sum(n_true_accepts)::bigint as n_true_accepts,
        sum(n_false_accepts)::bigint as n_false_accepts,
        sum(n_false_rejects)::bigint as n_false_rejects,
        sum(n_true_rejects)::bigint as n_true_rejects,
        sum(n_judge_calls)::bigint as n_judge_calls,
        sum(n_calls_saved)::bigint as n_calls_saved,
        sum(n_agreed) / sum(n_judged) as agreement,
        effective_n(agreement, cluster_variance(n_agreed, n_judged), sum(n_judged), count(n_agreed))
            as n_effective,
        t_975(cluster_df(n_judged)) as t,
        sum(n_true_accepts + n_false_accepts) / sum(n_judged) as accepted,
        sum(n_true_accepts + n_false_rejects) / sum(n_judged) as right_by_label
    from questions
    group by run_id, labels, prompts, judge, language, check_name
)

select
    labels,
    judge,
    language,
    n_judged,
    agreement,
    wilson(agreement, n_effective, -t) as ci_low,
    wilson(agreement, n_effective, t) as ci_high,
    1 - (1 - agreement) / nullif(accepted + right_by_label - 2 * accepted * right_by_label, 0) as kappa,
    n_true_accepts,
    n_false_accepts,
    n_false_rejects,
    n_true_rejects,
    n_no_verdict,
    prompts,
    run_id,
    n_judge_calls,
    n_calls_saved,
    check_name,
    (
        n_true_accepts / nullif(n_true_accepts + n_false_rejects, 0)
        + n_true_rejects / nullif(n_true_rejects + n_false_accepts, 0)
    ) / 2 as balanced_accuracy
from totals
