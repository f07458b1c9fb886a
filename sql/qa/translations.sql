-- One row per run, condition and distinct text that was translated.
--
-- kind: context, document, history, question, choice, gold_answer or answer; or test_question,
--   test_choice, test_history and test_answer, by the test's translator.
-- source_language: The language translated from.
-- target_language: The language translated to.
-- source: The text before translation.
-- hint: The question that was given as context for a short answer.
-- text: The translation. Null if it failed.
-- faults: What the checks found, mended or not: chopped, empty, untranslated,
--   wrong_language, chatter, numbers_lost or call_failed.
-- detail: Why it failed.
-- chopped_share: The estimated share of the source that is missing from a single-call translation.
-- chrf: chrF, from 0 to 1, against the data set's own text in the target language.
-- call_ids: The calls behind it, in calls.
select distinct on (run_id, condition_id, kind, source_language, target_language, source, hint) *
from stored('translations')
