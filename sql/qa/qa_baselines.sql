-- One row per run and condition whose baseline has been run: the run that its verdict is measured
-- from. That is its own, or else the latest that had the baseline, if the two are comparable.
with own as (
    select this.run_id, this.condition_id, this.run_id as baseline_run_id, this.baseline_condition_id
    from qa_conditions as this
    semi join qa_conditions as baseline
        on baseline.run_id = this.run_id and baseline.condition_id = this.baseline_condition_id
)

from own
union all
select this.run_id, this.condition_id, baseline.run_id, this.baseline_condition_id
from (from qa_conditions anti join own using (run_id, condition_id)) as this
join qa_conditions as baseline on baseline.condition_id = this.baseline_condition_id
where this.is_latest and baseline.is_latest and is_comparable(this, baseline)
