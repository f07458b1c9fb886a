-- One row per row of qa_results and check that applies to it.
--
-- is_passed: Whether the reply passed. Null if that could not be decided.
-- reason: Why it failed, or what else is notable.
-- call_ids: The calls behind it, in calls.
select
    run_id, condition_id, dataset, dimensions('main'), item_id, repeat,
    each.name as check_name,
    each.passed as is_passed,
    each.reason,
    answer,
    each.call_ids,
    dimensions('other')
from (select *, unnest(checks) as each from qa_results)
