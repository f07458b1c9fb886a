-- One row per file of labels, judge, prompts and language, from the latest run that had them.
select judge_run_agreement.*, started_at
from judge_run_agreement
join runs using (run_id)
qualify row_number() over (partition by labels, judge, prompts, language order by started_at desc) = 1
