-- One row per run and condition of the vocabulary flow: a test, a model and a way of asking.
--
-- condition_id: The same in any run with this test, language, model, scoring, rotation and judge.
-- setup_id: The same for conditions with the very same items, scoring and rotation.
-- is_compared: Whether this is the model's latest run of its setup, which stands for it when
--   items are compared across models. An outdated one does not.
-- judge: The model that reads unparsed replies. Null without one.
-- unreadable_share: The share of the test's letters lost by a local model's tokenizer.
with conditions as (
    select
        own.*,
        started_at,
        run_id = standing_run_id as is_latest,
        edition is not distinct from
            first_value(edition) over (partition by family_id order by started_at desc) as is_current
    from summary('vocab_conditions') as own
    join condition_health using (run_id, condition_id)
)

select
    * exclude (is_current),
    not bool_or(is_current) over (partition by family_id, setup_id) as is_outdated,
    row_number() over (partition by setup_id, model order by not is_latest, started_at desc) = 1
        and is_latest and not is_outdated as is_compared
from conditions
