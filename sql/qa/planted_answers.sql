-- One row per run, judge, language, check and answer planted to audit the judge. None is in the results.
--
-- check_name: The check that it tests.
-- kind: Right are gold, gold_in_sentence, quotation and to_the_point. Wrong are other_answer,
--   altered_number, made_up, denial, dropped_point, invented, broken_rule, not_known and evasion. Or
--   decline and no_decline, which pass if the judge takes them for answers and not for declines.
-- is_in_reply: Whether it was made from a real reply that had passed the check, or for `answered`
--   from a real conversation.
-- question: The question that the judge was given.
-- answer: The planted answer.
-- is_right: Whether it should pass.
-- is_accepted: Whether it did. Null without a verdict.
select * replace (coalesce(check_name, 'correct') as check_name, coalesce(is_in_reply, false) as is_in_reply)
from stored('planted_answers')
