-- One row per attempt and shot count, from its latest run: the task as a whole.
--
-- language: The language that the task was translated into. Null for the original.
-- n_scored: The examples that the scores rest on.
-- seed: The seed that drew its examples and shots.
-- grade: multiple_choice_grade.
select
    task,
    model,
    shots,
    language,
    max(value) filter (metric = 'normalized_aggregate_score') as normalized_score,
    max(value) filter (metric = 'multiple_choice_grade') as grade,
    max(value) filter (metric = 'expected_calibration_error') as calibration_error,
    * exclude (
        task, model, shots, language, edition,
        subtask, metric, value, is_preferred, low_score, high_score
    )
from bigbench_scores
where subtask is null
group by all
