-- One row per run and vocabulary condition.
with totals as (
    select
        run_id,
        condition_id,
        count(*) as n_items,
        count(score) as n_scored,
        avg(score) as accuracy,
        avg(score_floor) as accuracy_floor,
        avg(score_ceiling) as accuracy_ceiling,
        avg(chance) as chance,
        count(score) filter (is_word) as n_scored_words,
        avg(score) filter (is_word) as word_accuracy,
        avg(score_floor) filter (is_word) as word_accuracy_floor,
        avg(score_ceiling) filter (is_word) as word_accuracy_ceiling,
        count(score) filter (not is_word) as n_scored_nonwords,
        avg(score) filter (not is_word) as nonword_accuracy,
        avg(score_floor) filter (not is_word) as nonword_accuracy_floor,
        avg(score_ceiling) filter (not is_word) as nonword_accuracy_ceiling,
        sum(n_rows)::bigint as n_rows,
        sum(n_unscored_rows)::bigint as n_unscored_rows,
        sum(n_refused_rows)::bigint as n_refused_rows,
        sum(n_unparsed_rows)::bigint as n_unparsed_rows,
        sum(n_judged_rows)::bigint as n_judged_rows,
        sum(n_chopped_rows)::bigint as n_chopped_rows
    from vocab_item_scores
    group by run_id, condition_id
),

bounded as (
    select
        *,
        wilson(accuracy, n_scored, -1.959964) as ci_low,
        wilson(accuracy, n_scored, 1.959964) as ci_high,
        wilson(word_accuracy, n_scored_words, -1.959964) as word_ci_low,
        wilson(word_accuracy, n_scored_words, 1.959964) as word_ci_high,
        wilson(nonword_accuracy, n_scored_nonwords, -1.959964) as nonword_ci_low,
        wilson(nonword_accuracy, n_scored_nonwords, 1.959964) as nonword_ci_high,
        word_accuracy + nonword_accuracy - 1 as hits_minus_false_alarms,
        -- The log-linear correction keeps d′ finite. It is shared out by the numbers of words and
        -- non-words, since equal shares would reward a model that always says yes.
        (word_accuracy * n_scored + 1) / (n_scored + 2) as hits,
        (nonword_accuracy * n_scored + 1) / (n_scored + 2) as rejections,
        -- Newcombe's interval for the difference of two independent rates.
        sqrt((word_accuracy - word_ci_low) ** 2 + (nonword_accuracy - nonword_ci_low) ** 2)
            as below,
        sqrt((word_ci_high - word_accuracy) ** 2 + (nonword_ci_high - nonword_accuracy) ** 2)
            as above,
        sign(hits - 0.5) * normal_z(1 - abs(2 * hits - 1)) as z_hits,
        sign(rejections - 0.5) * normal_z(1 - abs(2 * rejections - 1)) as z_rejections
    from totals
)

select
    * exclude (hits, rejections, below, above, z_hits, z_rejections),
    hits_minus_false_alarms - below as hits_minus_false_alarms_ci_low,
    hits_minus_false_alarms + above as hits_minus_false_alarms_ci_high,
    (1 + hits_minus_false_alarms) / 2 as lextale_score,
    (1 + hits_minus_false_alarms - below) / 2 as lextale_ci_low,
    (1 + hits_minus_false_alarms + above) / 2 as lextale_ci_high,
    z_hits + z_rejections as d_prime
from bounded
