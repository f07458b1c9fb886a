-- One row per vocabulary condition and frequency band, from its latest run. Non-words are left out.
--
-- zipf: The mean Zipf frequency of the band's words.
-- n_items: The band's words.
-- n_scored: Those that were scored.
-- accuracy: The mean score of the scored words.
-- condition_id: The condition, in vocab_conditions.
with bands as (
    select
        run_id,
        condition_id,
        band,
        avg(zipf) as zipf,
        count(*) as n_items,
        count(score) as n_scored,
        avg(score) as accuracy,
        avg(score_floor) as accuracy_floor
    from vocab_item_scores
    where band is not null and is_word is not false
    group by run_id, condition_id, band
)

select
    test,
    model,
    language,
    band,
    zipf,
    n_items,
    n_scored,
    accuracy,
    wilson(accuracy, n_scored, -1.959964) as ci_low,
    wilson(accuracy, n_scored, 1.959964) as ci_high,
    accuracy_floor,
    scoring,
    run_id,
    condition_id
from vocab_conditions
join bands using (run_id, condition_id)
where is_latest
