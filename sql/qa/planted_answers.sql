-- One row per run, judge, language and answer planted to audit the judge. None is in the results.
--
-- kind: gold, gold_in_sentence, other_answer or altered_number.
-- question: The question that the judge was given.
-- answer: The planted answer.
-- is_right: Whether it should pass.
-- is_accepted: Whether it did. Null without a verdict.
from stored('planted_answers')
