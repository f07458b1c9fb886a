-- One row per run, condition, item and repeat.
--
-- document: The file name of the question's document, or the name of the --documents folder.
-- pages: The pages that the model saw: best first if retrieved, otherwise all, in order.
--   Null for a folder, whose pages are in sources.
-- is_retrieved: Whether the text was a folder or did not fit the window, so that the model read only parts.
-- context: The text that the model read. Like the two above, it is null if a file of answers has a
--   question on a document, since what that system saw is unknown.
-- model_answer: The model's own answer, before any translation.
-- wrong_language: The language of model_answer, if it is clearly not the one asked for.
-- is_chopped: Whether model_answer ends at the token limit.
-- is_gold_in_context: In full mode, whether a gold answer still stands in the translated context.
-- translation_call_ids: The calls behind the row's translations, in calls.
-- detail: Why the row is unscored, or what else is notable.
-- is_abstention: Whether the reply declines to answer. Null if the judge could not tell.
-- score: is_correct as 1 or 0; in a run with neither judge nor choices, exact_match.
-- answer_call_id: The call behind the answer, in calls.
-- sources: What the answerer retrieved: files and pages, or what an app or a file of answers gives.
-- grounds: The texts that the judge held the reply against; where it was not asked, context or sources.
-- history: The conversation before the question.
-- is_evidence_found: Whether the text that the answerer retrieved or was given holds the gold answer
--   or its passage, before any translation. Null if that is unknown, or there is no gold answer.
-- is_gold_before_translation: Whether model_answer equals a gold answer in the model's language.
--   Null unless the answer was translated, and the data set has gold answers in that language.
-- is_gold_in_answer: Whether an answer that was marked wrong is a gold answer, or, if it was
--   translated, still holds one.
-- is_query_translated: Whether the search or the app got a machine translation of the question that
--   no model has found faithful.
-- page_translation: For a wrong answer under documents, how your own translation of its page stands:
--   missing; stale (the reply repeats a number in which it differs); shorter; current; or unchecked.
-- choices: A multiple-choice question's choices, as the answerer read them.
-- key: The right choice's letter.
-- choice: The picked choice's letter. answer is its text, and model_answer the reply.
-- choice_log_probs: The log-probability of each letter, if the pick was by likelihood.
-- chance: The score of a random pick.
-- is_option_fault: Whether the user got no reply because an app failed, or the route's own translation.
-- is_served: Whether the user got a reply that passed every check. Null if that is unknown.
-- checks: The checks of the reply. qa_checks has them one to a line.
-- unchecked: The checks that could not be made: they take a stronger judge, or the reply has no sources.
-- steps: What was done to the row, in order, each with its input, its output and its calls.
select
    run_id,
    condition_id,
    dataset,
    dimensions('main'),
    results.* exclude (run_id, condition_id, latency_seconds, cost)
        replace (coalesce(grounds, case when context <> '' then [context] else sources end) as grounds),
    is_served(status, checks, is_option_fault) as is_served,
    case when metric = 'accuracy' then has_passed(checks, 'correct') end as is_correct,
    has_passed(checks, 'correct')::double as score,
    calls_of(steps, 'judge') as judge_call_ids,
    calls_of(steps, 'translate') as translation_call_ids,
    is_judge_trusted,
    is_test_translated,
    dimensions('other')
from stored('qa_results') as results
join qa_conditions using (run_id, condition_id)
