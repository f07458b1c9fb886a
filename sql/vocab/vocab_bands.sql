-- One row per vocabulary condition and frequency band, from its latest run. Non-words are left out.
--
-- zipf: The mean Zipf frequency of the band's words.
-- n_items: The band's words.
-- n_scored: Those that were scored.
-- accuracy: The mean score of the scored words.
-- condition_id: The condition, in vocab_conditions.
select
    test,
    model,
    language,
    totals.* exclude (run_id, condition_id),
    wilson(accuracy, n_scored, -1.959964) as ci_low,
    wilson(accuracy, n_scored, 1.959964) as ci_high,
    scoring,
    run_id,
    condition_id
from vocab_conditions
join summary('vocab_band_totals') as totals using (run_id, condition_id)
where is_latest
