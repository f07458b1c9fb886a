-- One row per run of `traffic` and language in its log, judged or not.
--
-- language: The language's BCP 47 code. Null for the rows whose language could not be told, and
--   for those that --skip-bad-rows left out.
-- share: Its share of the rows, within --since.
-- n_rows: Its rows, sampled or not.
-- n_conversations: The conversations that they belong to.
-- n_detected: Those of its rows whose language was detected, and not stated in the log.
-- n_follow_ups: Those that were not asked because the app takes no history, estimated from the sample.
-- left_out: Why none of its rows was judged: unknown, bad, too_few, not_named, or baseline where twins
--   stand for it. Null if they were sampled.
select
    run_id, language, language_name,
    n_rows / sum(n_rows) over (partition by run_id) as share,
    n_rows, n_conversations, n_detected, coalesce(n_follow_ups, 0) as n_follow_ups, left_out, started_at
from stored('traffic_languages')
join runs using (run_id)
