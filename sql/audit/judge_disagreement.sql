-- One row per run, panel and language: the rows of judge_check_disagreement for the check correct.
select * exclude (check_name)
from judge_check_disagreement where check_name = 'correct'
