-- One row per multiple-choice condition and option letter, from its latest run.
--
-- letter: The option's letter as shown.
-- n_rows: Scored rows that showed this letter.
-- chosen_share: The share of them in which the model chose it.
-- key_share: The share of them in which it was the right one.
-- bias: chosen_share less key_share. Only with rotation is it due to position alone.
-- accuracy: The share right where this letter was the right one.
-- condition_id: The condition, in vocab_conditions.
select
    test, model, language, is_rotated,
    totals.* exclude (run_id, condition_id),
    chosen_share - key_share as bias,
    run_id, condition_id
from vocab_conditions
join summary('vocab_letter_totals') as totals using (run_id, condition_id)
where is_latest and scoring = 'generation'
