-- One row per run of the judge-audit flow, judge, language and check. For correct, the rules
-- exact_match and containment stand beside the models as judges.
from summary('judge_agreements')
semi join runs using (run_id)
