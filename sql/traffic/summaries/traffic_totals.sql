-- One row per run of `traffic`: the share of its log that is in no known language or was skipped,
-- or, if larger, the share of one language that are follow-ups which could not be asked.
select
    run_id,
    greatest(coalesce(sum(n_rows) filter (language is null), 0) / sum(n_rows), max(n_follow_ups / nullif(n_rows, 0)))
        as unplaced_share
from stored('traffic_languages')
group by run_id
