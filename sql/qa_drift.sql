-- One row per run and condition that an earlier run also had, compared on the unedited
-- questions of both. An empty, refused or filtered reply counts as wrong here. A failed run is passed
-- over if it can be, and so is one with the very same replies, so that neither hides a drop.
--
-- previous_run_id: The run compared with.
-- previous_score: Its score on the paired questions.
-- score: This run's score on the paired questions.
-- p_adjusted: p_value after Holm's correction for the run's other conditions.
-- is_drop: Whether the score fell, with p_adjusted under 0.05.
with evidence as (
    select
        run_id,
        condition_id,
        bit_xor(hash(item_id, repeat, answer_call_id, answer, score)) as replies
    from qa_results
    group by run_id, condition_id
),

versions as (
    select run_id, condition_id, qa_conditions.started_at, replies, status = 'failed' as is_failed
    from qa_conditions
    join runs using (run_id)
    join evidence using (run_id, condition_id)
),

predecessors as (
    select this.run_id, this.condition_id, earlier.run_id as previous_run_id
    from versions as this
    join versions as earlier
        on earlier.condition_id = this.condition_id and earlier.started_at < this.started_at
    qualify row_number() over (
        partition by this.run_id, this.condition_id
        order by earlier.is_failed, earlier.replies = this.replies, earlier.started_at desc
    ) = 1
),

passages as (
    select
        predecessors.*,
        count(*) as n_pairs,
        sum(this.served_score) as total,
        sum(earlier.served_score) as previous_total
    from predecessors
    join qa_item_scores as this using (run_id, condition_id)
    join qa_item_scores as earlier
        on earlier.run_id = previous_run_id
        and earlier.condition_id = this.condition_id
        and earlier.item_id = this.item_id
        and earlier.item_hash is not distinct from this.item_hash
    where this.served_score is not null and earlier.served_score is not null
    group by predecessors.run_id, predecessors.condition_id, previous_run_id, this.passage_id
),

differences as (
    select
        run_id,
        condition_id,
        previous_run_id,
        sum(n_pairs)::bigint as n_pairs,
        cluster_df(n_pairs) as df,
        sum(total) / sum(n_pairs) as score,
        sum(previous_total) / sum(n_pairs) as previous_score,
        sum(total - previous_total) / sum(n_pairs) as difference,
        paired_error(total - previous_total, n_pairs) as error
    from passages
    group by run_id, condition_id, previous_run_id
),

tested as (
    select
        *,
        coalesce(t_p(difference / error, df), 1) as p_value,
        row_number() over (partition by run_id order by p_value desc) as n_remaining
    from differences
)

select
    run_id,
    started_at,
    dataset,
    model,
    language,
    translation,
    previous_run_id,
    n_pairs,
    previous_score,
    score,
    difference,
    greatest(-1, difference - t_975(df) * error) as ci_low,
    least(1, difference + t_975(df) * error) as ci_high,
    p_value,
    least(1, max(p_value * n_remaining) over (partition by run_id order by p_value)) as p_adjusted,
    difference < 0 and p_adjusted < 0.05 as is_drop,
    metric,
    translator,
    judge,
    is_judge_trusted,
    condition_id
from tested
join qa_conditions using (run_id, condition_id)
