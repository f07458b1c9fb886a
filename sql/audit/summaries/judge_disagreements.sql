-- One row per run, panel, language and check.
with answers as (
    select
        run_id,
        judge,
        language,
        coalesce(check_name, 'correct') as check_name,
        question,
        max(n_members) // 2 + 1 as n_needed,
        list(member order by turn)[:n_needed] as first_members,
        count(*) - count(is_correct) as n_missing_votes,
        list(member) filter (is_correct is null) as silent_members,
        count(is_correct) filter (turn <= n_members // 2 + 1) = n_needed as is_compared,
        count(distinct is_correct) filter (turn <= n_members // 2 + 1) = 2 as is_split,
        greatest(count(*) filter (is_correct), count(*) filter (not is_correct)) >= n_needed
            as has_majority
    from stored('judge_votes')
    where subject in ('answer', 'labelled') and n_members > 1
    group by run_id, judge, language, coalesce(check_name, 'correct'), question, condition_id, item_id, repeat, number
),

questions as (
    select
        run_id,
        judge,
        language,
        check_name,
        max(first_members) as first_members,
        count(*) as n_answers,
        flatten(list(coalesce(silent_members, []))) as silent_members,
        count(*) filter (is_compared) as n_compared,
        count(*) filter (is_compared and is_split) as n_split,
        count(*) filter (not has_majority) as n_no_verdict,
        sum(n_missing_votes) as n_missing_votes
    from answers
    group by run_id, judge, language, check_name, question
),

totals as (
    select
        run_id,
        judge,
        language,
        check_name,
        max(first_members) as first_members,
        list_sort(list_distinct(flatten(list(silent_members)))) as silent_members,
        sum(n_answers)::bigint as n_answers,
        sum(n_compared)::bigint as n_compared,
        sum(n_split)::bigint as n_split,
        sum(n_no_verdict)::bigint as n_no_verdict,
        sum(n_missing_votes)::bigint as n_missing_votes,
        sum(n_split) / nullif(sum(n_compared), 0) as rate,
        effective_n(
            rate, cluster_variance(n_split, n_compared), sum(n_compared), count(nullif(n_compared, 0))
        ) as n_effective,
        t_975(cluster_df(n_compared)) as t
    from questions
    group by run_id, judge, language, check_name
)

select
    run_id,
    judge,
    language,
    check_name,
    rate as disagreement_rate,
    wilson(rate, n_effective, -t) as ci_low,
    wilson(rate, n_effective, t) as ci_high,
    n_answers,
    n_compared,
    n_split,
    n_no_verdict,
    n_missing_votes,
    first_members,
    silent_members
from totals
