-- One row per run and condition whose baseline has been run: the run that its verdict is measured
-- from. That is its own, unless the baseline is missing there, or failed there and was run again.
-- Then it is the latest that had the baseline, if the two are comparable.
with conditions as materialized (
    from qa_conditions
)

select
    this.run_id,
    this.condition_id,
    case
        when own.run_id is null or (own.is_failed and latest.started_at > own.started_at)
            then coalesce(latest.run_id, own.run_id)
        else own.run_id
    end as baseline_run_id,
    this.baseline_condition_id
from conditions as this
left join conditions as own on own.run_id = this.run_id and own.condition_id = this.baseline_condition_id
left join (from conditions where is_latest) as latest
    on latest.condition_id = this.baseline_condition_id and this.is_latest
    and is_comparable(this.edition, this.settings, latest.edition, latest.settings)
where baseline_run_id is not null
