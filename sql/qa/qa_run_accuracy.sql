-- One row per run and condition, for every run.
select
    dataset,
    dimensions('main'),
    served_rate,
    case when metric = 'accuracy' then score end as accuracy,
    totals.* exclude (served_rate, score_floor, has_calls, gold_in_context_rate, n_gold_checked, replies, measured_checks),
    case when metric = 'accuracy' then score_floor end as accuracy_floor,
    qa_conditions.* exclude (run_id, condition_id, dataset, dimensions('main'))
from qa_conditions
join summary('qa_totals') as totals using (run_id, condition_id)
