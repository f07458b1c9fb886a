-- One row per condition that has a baseline, from the latest run that had it. See qa_run_verdicts.
-- Of logs it has only the verdicts on the rows that their setup read last.
select * exclude (is_latest)
from qa_run_verdicts
where is_latest and not (is_outdated and run_id in (select run_id from summary('traffic_totals')))
