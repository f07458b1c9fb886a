-- One row per run, condition, item and repeat.
--
-- context: The passage that the model read.
-- detail: Why the row is unscored, or what else is notable.
-- is_abstention: Whether the answer says that the passage holds no answer.
-- score: is_correct as 1 or 0; in a run without a judge, exact_match.
-- answer_call_id: The call behind the answer, in calls.
-- judge_call_ids: The calls behind the verdict, in calls.
select
    run_id,
    condition_id,
    conditions.dataset,
    item_id,
    passage_id,
    conditions.model,
    conditions.language,
    conditions.translation,
    repeat,
    context,
    question,
    gold_answers,
    answer,
    status,
    detail,
    is_abstention,
    conditions.judge,
    is_correct,
    case when conditions.judge is null then exact_match else is_correct::double end as score,
    exact_match,
    f1,
    squad_em,
    squad_f1,
    answer_call_id,
    judge_call_ids
from stored('qa_results') as results
join stored('qa_conditions') as conditions using (run_id, condition_id)
