-- One row per run and condition, with the settings of its run and of its own models.
-- A translated test that does not say which gold answers it had was held to translated ones, and
-- a condition that does not say which checks it made had the two plain ones. Checks do not count as
-- chosen, since drift goes on with those that are alike.
with own as (
    select * replace (
        coalesce(criteria, [{'name': 'correct', 'wording': 'plain'}, {'name': 'language', 'wording': 'plain'}]) as criteria,
        coalesce(is_paired, true) as is_paired,
        coalesce(has_only_twins, false) as has_only_twins
    ),
    -- A run that holds nothing to a bar ends after one round, whatever the results.
    coalesce(stop_reason not in ('max_sample', 'no_more_questions'), false)
        and count(baseline_condition_id) over run + count(min_accuracy) over run > 0 as is_stopped_early
    from stored('qa_conditions')
    window run as (partition by run_id)
)

select
    own.*,
    list(setting(shaping.model, name, value, is_chosen) order by shaping.model, name) || any_value(case
        when keeps_original_golds then [setting(null, 'the gold answers', 'original', true)]
        when keeps_original_golds is null and (test_translator is not null or translation in ('full', 'partial'))
            then [setting(null, 'the gold answers', 'translated', true)]
        else []
    end
        || [setting(null, 'the checks', array_to_string(list_transform(criteria, lambda each: each.name), ', '), false)]
        || list_transform(criteria, lambda each: setting('the check ' || each.name, 'the wording', each.wording, false))
    ) as settings
from own
join summary('run_settings') as shaping
    on shaping.run_id = own.run_id and (shaping.model is null or shaping.model in (own.model, judge, translator, test_translator))
group by all
