-- One row per pair of conditions that differ in one dimension, each from its latest run, or from
-- the same run where that has a condition's baseline.
--
-- has_verdict: Whether the other is this one's baseline.
-- is_comparable: Whether both had the same questions, and the same of all that shapes a reply.
with conditions as materialized (
    from qa_conditions
),

latest as (
    select
        *,
        row(setup_id, dimensions('held')) as held_equal,
        variants() as variants,
        row(translation, is_single_call) as route
    from conditions
    where is_latest
),

with_baselines as (
    select
        this.run_id,
        this.condition_id,
        coalesce(chosen.baseline_run_id, baseline.run_id) as baseline_run_id,
        this.baseline_condition_id,
        -- In advice, all models have one baseline.
        case when this.language = baseline.language then 'model' else 'language' end as comparison
    from latest as this
    join latest as baseline on baseline.condition_id = this.baseline_condition_id
    left join qa_baselines as chosen on chosen.run_id = this.run_id and chosen.condition_id = this.condition_id
),

in_one_language as (
    select
        this.run_id,
        this.condition_id,
        baseline.run_id as baseline_run_id,
        baseline.condition_id as baseline_condition_id,
        case
            when baseline.variants <> this.variants then case
                when len(this.variants) = len(baseline.variants) + 1
                    and list_has_all(this.variants, baseline.variants)
                    and baseline.model = this.model and baseline.route is not distinct from this.route
                    and baseline.translator is not distinct from this.translator
                    then list_filter(this.variants, lambda each: not list_contains(baseline.variants, each))[1].name
            end
            when baseline.model = this.model then case
                when is_direct(this.translation) then null
                when is_direct(baseline.translation) then 'translation'
                when serves_user_input(this.translation) and serves_user_input(baseline.translation)
                    and baseline.translation > this.translation and baseline.translator = this.translator
                    then 'translation'
            end
            -- A model that translates for itself is compared with others that do.
            when baseline.model < this.model and baseline.route is not distinct from this.route
                and (baseline.translator is not distinct from this.translator
                    or (baseline.translator = baseline.model and this.translator = this.model))
                then 'model'
        end as comparison
    from latest as this
    join latest as baseline on baseline.held_equal is not distinct from this.held_equal and baseline.language = this.language
    where comparison is not null
        -- Likewise a model that judges for itself, which alone makes the graders of one run differ.
        and (baseline.judge is not distinct from this.judge or baseline.run_id = this.run_id)
        and baseline.condition_id is distinct from this.baseline_condition_id
        and this.condition_id is distinct from baseline.baseline_condition_id
),

pairs as (
    select *, true as has_verdict from with_baselines
    union all
    select *, false from in_one_language
),

sides as (
    select
        pairs.*,
        baseline.model as baseline_model,
        baseline.language as baseline_language,
        baseline.translation as baseline_translation,
        baseline.prompts as baseline_prompts,
        baseline.started_at as baseline_started_at,
        is_comparable(this.edition, this.settings, baseline.edition, baseline.settings) as is_comparable,
        this.is_judge_trusted and baseline.is_judge_trusted as is_judge_trusted,
        this.is_test_translated or baseline.is_test_translated as is_test_translated,
        this.is_sequential or baseline.is_sequential as is_sequential,
        this.is_paired or not has_verdict as is_paired,
        has_stopped_early(
            this.is_stopped_early, baseline.is_stopped_early,
            this.is_paired or not has_verdict, baseline.has_only_twins and has_verdict
        ) as is_stopped_early
    from pairs
    join conditions as this using (run_id, condition_id)
    join conditions as baseline
        on baseline.run_id = pairs.baseline_run_id and baseline.condition_id = pairs.baseline_condition_id
)

select dataset, dimensions('main'), sides.*, metric, setup_id, started_at, dimensions('other')
from sides
join conditions using (run_id, condition_id)
