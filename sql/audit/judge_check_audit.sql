-- One row per run, judge, language and check for which anything was planted.
select judge, language, check_name, * exclude (judge, language, check_name, untrusted_checks)
from summary('judge_audits')
semi join runs using (run_id)
where check_name is not null
