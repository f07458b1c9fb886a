-- One row per run and condition that labels may bear on. Labels follow the reply, so they reach every
-- run of that answerer, language and route, whatever its sample or judge.
--
-- import_run_ids: The imports that the labels came in.
-- labelled_run_ids: The runs that their sheets were drawn from.
-- labelled_condition_ids: The conditions that were labelled there.
with ways as materialized (
    select
        run_id, condition_id,
        to_json(row(model, language, translation, translator, is_single_call, dimensions('held'), variants())) as way
    from summary('qa_conditions')
    semi join runs using (run_id)
)

select
    this.run_id,
    this.condition_id,
    list(distinct imports.run_id order by imports.run_id) as import_run_ids,
    list(distinct labelled.run_id order by labelled.run_id) as labelled_run_ids,
    list(distinct labelled.condition_id order by labelled.condition_id) as labelled_condition_ids
from (from summary('label_imports') semi join runs using (run_id)) as imports
join ways as labelled on labelled.run_id = imports.labelled_id and labelled.condition_id = imports.condition_id
join ways as this on this.way = labelled.way
group by this.run_id, this.condition_id
