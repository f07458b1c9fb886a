-- One row per run, judge, language and check, and one with no check_name for all of them together.
-- Each kind counts on its own, so that a judge cannot hide one blind spot among many plants.
with kinds as (
    select run_id, judge, language, check_name, count(*) filter (is_accepted <> is_right) as n_errors
    from planted_answers
    group by run_id, judge, language, check_name, kind
    having n_errors > greatest(1, 0.1 * count(is_accepted)) or n_errors = nullif(count(is_accepted), 0)
),

questions as (
    select
        run_id,
        judge,
        language,
        check_name,
        count(*) - count(is_accepted) as n_no_verdict,
        count(is_accepted) filter (not is_right) as n_wrong,
        count(is_accepted) filter (is_right) as n_right,
        sum(is_accepted::integer) filter (not is_right) as n_false_accepts,
        sum(1 - is_accepted::integer) filter (is_right) as n_false_rejects,
        count(is_accepted) filter (kind = 'denial') as n_denials,
        count(*) filter (kind = 'denial' and is_accepted) as n_denials_passed,
        count(*) filter (is_in_reply) as n_in_replies
    from planted_answers
    group by run_id, judge, language, item_id, rollup (check_name)
),

rates as (
    select
        run_id,
        judge,
        language,
        check_name,
        sum(n_wrong)::bigint as n_wrong,
        sum(n_right)::bigint as n_right,
        sum(n_no_verdict)::bigint as n_no_verdict,
        sum(n_denials)::bigint as n_denials,
        sum(n_in_replies)::bigint as n_in_replies,
        sum(n_denials_passed) / nullif(sum(n_denials), 0) as denial_accepts,
        sum(n_false_accepts - n_denials_passed) / nullif(sum(n_wrong - n_denials), 0) as other_accepts,
        sum(n_false_accepts) / sum(n_wrong) as accepts,
        sum(n_false_rejects) / sum(n_right) as rejects,
        effective_n(
            accepts, cluster_variance(n_false_accepts, n_wrong), sum(n_wrong), count(n_false_accepts)
        ) as n_for_accepts,
        effective_n(
            rejects, cluster_variance(n_false_rejects, n_right), sum(n_right), count(n_false_rejects)
        ) as n_for_rejects
    from questions
    group by run_id, judge, language, check_name
),

judged as (
    select
        *,
        case
            when check_name is null then null
            when is_blind or greatest(
                denial_accepts, other_accepts, rejects, n_no_verdict / (n_wrong + n_right + n_no_verdict)
            ) > 0.1 then false
            when check_name in ('correct', 'answered') and (n_wrong < 2 or n_right = 0) then null
            -- Each reply that passed another check can take a fault, so one plant means one such reply.
            when n_wrong > 0 then true
        end as trust
    from rates
    left join (select distinct run_id, judge, language, check_name, true as is_blind from kinds)
        using (run_id, judge, language, check_name)
)

select
    judge,
    language,
    accepts as false_accept_rate,
    wilson(accepts, n_for_accepts, -1.959964) as false_accept_ci_low,
    wilson(accepts, n_for_accepts, 1.959964) as false_accept_ci_high,
    rejects as false_reject_rate,
    wilson(rejects, n_for_rejects, -1.959964) as false_reject_ci_low,
    wilson(rejects, n_for_rejects, 1.959964) as false_reject_ci_high,
    case
        when check_name is not null then trust
        when not bool_and(trust) over own then false
        when not bool_or(check_name in ('correct', 'answered') and trust is null) over own then bool_and(trust) over own
    end as is_trusted,
    n_wrong,
    n_right,
    n_no_verdict,
    run_id,
    denial_accepts as denial_accept_rate,
    n_denials,
    n_in_replies,
    check_name,
    names(list(case when not trust then check_name end) over own) as untrusted_checks
from judged
window own as (partition by run_id, judge, language)
