-- One row per translated condition, from its latest run. A fault is counted even if it was mended.
--
-- n_texts: Distinct texts translated.
-- n_failed: Those left without a usable translation.
-- n_chopped: Those that came back cut short.
-- n_empty: Those that came back empty.
-- n_untranslated: Those that came back unchanged.
-- n_wrong_language: Those that came back in another language or script than was asked for.
-- n_chatter: Those that came back wrapped in remarks, or as a refusal.
-- n_numbers_lost: Those that came back without some of their numbers.
-- chopped_share: The estimated share of source characters missing from the translations used.
-- chrf: Mean chrF, from 0 to 1, of contexts and questions against the data set's own translations.
-- n_references: Texts behind chrf.
-- gold_in_context_rate: In full mode, how often a gold answer that stood in the context still does.
-- n_gold_checked: Rows behind gold_in_context_rate.
select
    dataset, dimensions('main'), texts.*, gold_in_context_rate, n_gold_checked,
    dimensions('other')
from qa_conditions
join summary('translation_totals') as texts using (run_id, condition_id)
join summary('qa_totals') using (run_id, condition_id)
where is_latest and not is_direct(translation)
