-- One row per run of `traffic`: the share of its log that is in no known language, or was skipped.
select run_id, coalesce(sum(n_rows) filter (language is null), 0) / sum(n_rows) as unplaced_share
from stored('traffic_languages')
group by run_id
