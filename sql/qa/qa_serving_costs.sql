-- One row per condition, from its latest run: what it takes to answer a question, at list prices,
-- without the judge or the translation of gold answers. Questions share that of their passage.
--
-- n_items: The questions whose calls got a reply.
-- cost_per_question: Money for the answer and its translations. Null if a call has no price.
-- tokens_per_question: Tokens for the same.
-- translated_characters_per_question: Characters sent to the translator.
-- one_off_cost: Money for translating documents, which the figures per question leave out: whole by
--   the route `documents`, and otherwise the parts that these questions read. Null if a call has no price.
-- one_off_characters: Characters sent to the translator for the same.
-- median_latency_seconds: How long a question's own calls took, one after another, when they were
--   first made; or what a file of answers states. Null if no question was timed.
-- p95_latency_seconds: The time within which 95% of the timed questions were answered.
-- n_timed: The questions behind those two.
-- median_first_piece_seconds: How long a user waited until a streamed answer began, or for all of it if
--   it was translated. Null unless an app streamed.
-- p95_first_piece_seconds: The time within which 95% of those answers began.
select
    dataset,
    dimensions('main'),
    n_items,
    cost / nullif(n_items, 0) as cost_per_question,
    tokens / nullif(n_items, 0) as tokens_per_question,
    characters / nullif(n_items, 0) as translated_characters_per_question,
    one_off_cost, one_off_characters, median_latency_seconds, p95_latency_seconds, n_timed,
    median_first_piece_seconds, p95_first_piece_seconds,
    is_test_translated, is_stopped_early, dimensions('other'), run_id, condition_id
from qa_conditions
join summary('qa_serving_totals') using (run_id, condition_id)
where is_latest
