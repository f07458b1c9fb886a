-- One row per run, condition, item and repeat whose user was not served.
--
-- cause: Where the user got no reply, the row's status, such as error or translation_failed.
--   For a wrong answer, the first that applies of answered_unanswerable, stale_translation,
--   not_retrieved, declined, wrong_language, missing_translation, lost_in_translation, missed_point
--   and misread, or else unknown. With no gold answer, not_retrieved if its twin shows that, or declined.
--   For any other, wrong_language or the name of the first check that it failed.
-- failed_step: Where it went wrong: retrieve, translate_input (the question, choices or passage),
--   answer, translate_answer or judge. translate if it was one of the two translations. Null if unknown.
-- failed_checks: The names of the checks that it failed.
-- is_twin_served: Whether the same question was served in the baseline language. If not, it is hard
--   in both. Null without a twin, or if that is unknown.
with failed as (
    select
        results.*,
        list_transform(list_filter(results.checks, lambda each: not each.passed), lambda each: each.name)
            as failed_checks,
        starts_with(results.gold_answers[1], '- ') and contains(results.gold_answers[1], chr(10) || '- ') as has_points,
        list_contains(list_transform(results.steps, lambda step: step.name), 'translate answer') as is_reply_translated,
        has_passed(results.checks, 'grounded') as is_grounded,
        -- The same question, put to the same answerer with nothing translated.
        untranslated.score as untranslated_score,
        lower(untranslated.gold_answers[1]) as untranslated_gold,
        contains(lower(results.model_answer), untranslated_gold) as has_own_gold,
        contains(lower(untranslated.answer), untranslated_gold) as had_own_gold,
        untranslated.is_evidence_found as is_found_untranslated,
        untranslated.score = 0 and untranslated.is_evidence_found as is_misread_untranslated,
        twin.is_served as is_twin_served,
        -- An app may have documents in each language, so other sources than the twin's show nothing.
        twin.is_served and len(twin.sources) > 0 and (
            len(results.sources) = 0
            or results.is_retrieved and twin.is_retrieved and results.translation <> 'documents'
                and not list_has_any(coalesce(results.sources, []), twin.sources)
        ) as lacks_twins_sources
    from qa_results as results
    join summary('qa_conditions') as conditions using (run_id, condition_id)
    left join qa_results as untranslated
        on untranslated.run_id = results.run_id
        and untranslated.condition_id = conditions.untranslated_condition_id
        and untranslated.item_id = results.item_id
        and untranslated.repeat = results.repeat
    left join summary('qa_conditions') as twins
        on twins.run_id = results.run_id and twins.condition_id = conditions.baseline_condition_id and twins.has_only_twins
    left join qa_results as twin
        on twin.run_id = results.run_id
        and twin.condition_id = twins.condition_id
        and twin.item_id = results.item_id
        and twin.repeat = results.repeat
    where not results.is_served
)

select
    run_id, condition_id, dataset, dimensions('main'), item_id, repeat,
    case
        when coalesce(len(failed_checks), 0) = 0 then status
        when gold_answers is null and status not in ('ok', 'no_verdict') then status
        when gold_answers is null and lacks_twins_sources and list_has_any(failed_checks, ['answered', 'grounded'])
            then 'not_retrieved'
        when is_abstention and list_contains(failed_checks, 'answered') then 'declined'
        when score is distinct from 0 then
            case when list_contains(failed_checks, 'language') then 'wrong_language' else failed_checks[1] end
        when len(gold_answers) = 0 then 'answered_unanswerable'
        -- The judge may be all that is wrong.
        when exact_match = 1 or is_gold_in_answer then 'unknown'
        when page_translation = 'stale' then 'stale_translation'
        when page_translation = 'shorter' and untranslated_score = 1 and is_evidence_found is not false
            then 'stale_translation'
        -- No search finds, and no model answers, what a question has ceased to ask.
        when is_query_translated and not is_evidence_found and is_found_untranslated is not false then
            case when translation = 'pivot' and is_found_untranslated then 'lost_in_translation' else 'unknown' end
        when is_query_translated and is_abstention and untranslated_score = 1 then 'lost_in_translation'
        -- To decline is the best that an answerer can do without the evidence.
        when not is_evidence_found then 'not_retrieved'
        when is_abstention then 'declined'
        -- A translator may have put the model's slip right.
        when wrong_language is not null and answer = model_answer then 'wrong_language'
        -- The token limit, or the want of a judge, may be all that is wrong with these.
        when is_chopped or (coalesce(judge, 'contains') = 'contains' and f1 > 0) then 'unknown'
        when is_gold_before_translation then 'lost_in_translation'
        when has_points and (is_misread_untranslated or (is_direct(translation) and is_query_translated is not true))
            then 'missed_point'
        when is_evidence_found is null or is_abstention is null then 'unknown'
        when is_direct(translation) and is_query_translated then 'unknown'
        when is_direct(translation) or is_misread_untranslated then 'misread'
        when page_translation = 'current' then case when is_query_translated then 'unknown' else 'misread' end
        -- The reply keeps to the team's page, and is right only from the original.
        when page_translation in ('shorter', 'unchecked') then
            case when untranslated_score = 1 and is_grounded then 'stale_translation' else 'unknown' end
        when page_translation = 'missing' and untranslated_score = 1 then 'missing_translation'
        when untranslated_score = 1 or not is_gold_in_context then 'lost_in_translation'
        else 'unknown'
    end as cause,
    case
        when score = 0 and exact_match = 1 then 'judge'
        -- To decline is no fault of an answerer that may have lacked the evidence.
        when cause = 'unknown' or (cause in ('declined', 'missed_point') and is_evidence_found is null) then null
        -- Only the translation was checked, so the fault may be the answerer's or the translator's.
        when list_contains(failed_checks, cause) and is_reply_translated then null
        when cause = 'not_retrieved' then 'retrieve'
        when cause = 'translation_failed' and model_answer is null then 'translate_input'
        when cause = 'translation_failed' then 'translate_answer'
        when cause in ('stale_translation', 'missing_translation') then 'translate_input'
        when cause <> 'lost_in_translation' then 'answer'
        when is_reply_translated is not true then 'translate_input'
        when is_gold_before_translation or translation = 'partial' then 'translate_answer'
        -- A shorter gold answer may stand in any reply.
        when has_own_gold and length(untranslated_gold) > 3 then 'translate_answer'
        when (had_own_gold and not has_own_gold) or not is_evidence_found then 'translate_input'
        else 'translate'
    end as failed_step,
    failed_checks, user_question, question, gold_answers, answer, is_test_translated,
    dimensions('other'), is_twin_served
from failed
