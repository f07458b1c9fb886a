-- One row per translated condition, from its latest run. A fault is counted even if it was mended.
--
-- n_texts: Distinct texts translated.
-- n_failed: Those left without a usable translation.
-- n_chopped: Those that came back cut short.
-- n_empty: Those that came back empty.
-- n_untranslated: Those that came back unchanged.
-- n_chatter: Those that came back wrapped in remarks.
-- n_numbers_lost: Those that came back without some of their numbers.
-- chopped_share: The estimated share of source characters missing from the translations used.
-- chrf: Mean chrF, from 0 to 1, of contexts and questions against the data set's own translations.
-- n_references: Texts behind chrf.
-- gold_in_context_rate: In full mode, how often a gold answer that stood in the context still does.
-- n_gold_checked: Rows behind gold_in_context_rate.
with texts as (
    select
        run_id,
        condition_id,
        count(*) as n_texts,
        count(*) - count(text) as n_failed,
        count(*) filter (list_contains(faults, 'chopped')) as n_chopped,
        count(*) filter (list_contains(faults, 'empty')) as n_empty,
        count(*) filter (list_contains(faults, 'untranslated')) as n_untranslated,
        count(*) filter (list_contains(faults, 'chatter')) as n_chatter,
        count(*) filter (list_contains(faults, 'numbers_lost')) as n_numbers_lost,
        sum(chopped_share * length(source)) / sum(length(source)) as chopped_share,
        avg(chrf) filter (kind <> 'gold_answer') as chrf,
        count(chrf) filter (kind <> 'gold_answer') as n_references
    from translations
    group by run_id, condition_id
),

golds as (
    select
        run_id,
        condition_id,
        avg(is_gold_in_context::integer) as gold_in_context_rate,
        count(is_gold_in_context) as n_gold_checked
    from qa_results
    group by run_id, condition_id
)

select
    dataset,
    model,
    language,
    translation,
    translator,
    is_single_call,
    texts.* exclude (run_id, condition_id),
    gold_in_context_rate,
    n_gold_checked,
    run_id,
    condition_id
from qa_conditions
join texts using (run_id, condition_id)
join golds using (run_id, condition_id)
where is_latest
