-- One row per run, judge and language, for every run. The rates are over all checks.
select audits.* exclude (check_name), names(unaudited) as unaudited_checks
from summary('judge_audits') as audits
semi join runs using (run_id)
left join (
    select run_id, judge, language, flatten(list(unaudited_checks)) as unaudited from qa_conditions group by all
) using (run_id, judge, language)
where check_name is null
