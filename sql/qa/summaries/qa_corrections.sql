-- One row per run, condition, set of imports that bear on it, and measure that has labels.
from qa_label_sources;

with replies as materialized (
    select
        run_id, condition_id, item_id, repeat, passage_id, status, is_option_fault,
        list_transform(checks, lambda each: {'name': each.name, 'passed': each.passed}) as checks,
        md5(to_json(row(item_id, repeat, user_question, gold_answers))) as asked,
        case when status in ('ok', 'no_verdict') then md5(concat(answer)) end as reply
    from stored('qa_results')
),

sources as (
    select run_id, condition_id, their_run_id, unnest(labelled_condition_ids) as their_condition_id
    from (select *, unnest(labelled_run_ids) as their_run_id from missing)
),

-- The replies that the sheets were drawn from, with any labels.
drawn as (
    select sources.run_id, sources.condition_id, asked, reply, check_name, arg_max(label, imported_at) as label
    from sources
    join (from replies left join qa_check_labels using (run_id, condition_id, item_id, repeat)) as theirs
        on theirs.run_id = their_run_id and theirs.condition_id = their_condition_id
    group by all
),

labelled as (
    select
        replies.*,
        list_filter(known, lambda each: each.reply = reply) as same,
        list_transform(
            list_filter(same, lambda each: each.passed is not null), lambda each: {'name': each.name, 'passed': each.passed}
        ) as labels,
        list_transform(labels, lambda each: each.name) as names,
        -- A label takes its check's place, and the other checks stand.
        case when len(labels) > 0 then
            is_served('ok', labels || list_filter(checks, lambda each: not list_contains(names, each.name)), is_option_fault)
        end as is_served_by_labels
    from replies
    semi join missing using (run_id, condition_id)
    left join (
        select run_id, condition_id, asked, list({'reply': reply, 'name': check_name, 'passed': label}) as known
        from drawn
        group by run_id, condition_id, asked
    ) using (run_id, condition_id, asked)
),

measured as (
    select
        run_id, condition_id, item_id, passage_id, each.measure,
        len(same) > 0 as is_unchanged,
        each.judged::integer as score,
        each.label::integer as label,
        -- Where the judge was undecided, its mean stands in.
        avg(score) over (partition by run_id, condition_id, each.measure) as judged_rate
    from (
        select *, unnest(list_append(
            list_transform(checks, lambda own: {
                'measure': 'check:' || own.name, 'judged': own.passed, 'label': has_passed(labels, own.name)
            }),
            {'measure': 'served', 'judged': is_served(status, checks, is_option_fault), 'label': is_served_by_labels}
        )) as each
        from labelled
    )
    where each.judged is not null or reply is not null
),

passages as (
    select
        run_id, condition_id, measure, judged_rate,
        count(*) as n_rows,
        sum(coalesce(score - judged_rate, 0)) as excess,
        count(label) as n_labels,
        count(distinct item_id) filter (label is not null) as n_items,
        count(*) filter (label <> score) as n_disagreements,
        count(distinct item_id) filter (label <> score) as n_disputed,
        coalesce(sum(label - coalesce(score, judged_rate)), 0) as change,
        -- Labels say nothing of replies that have changed since, nor of questions that got none.
        sum(count(*) filter (is_unchanged)) over own / sum(count(is_unchanged)) over own as share
    from measured
    where judged_rate is not null
    group by run_id, condition_id, measure, judged_rate, passage_id
    window own as (partition by run_id, condition_id, measure)
),

-- Labelled rows are among the judged ones, so each passage's two contributions are added.
influences as (
    select
        *,
        excess / sum(n_rows) over own
        + share * (change - n_labels * sum(change) over own / sum(n_labels) over own) / sum(n_labels) over own
            as influence
    from passages
    window own as (partition by run_id, condition_id, measure)
    qualify sum(n_labels) over own > 0
)

select
    run_id, condition_id, measure, judged_rate, share,
    sum(n_rows)::bigint as n_rows,
    sum(n_labels)::bigint as n_labels,
    sum(n_items)::bigint as n_labelled,
    sum(n_disagreements)::bigint as n_disagreements,
    sum(n_disputed)::bigint as n_disputed,
    least(1, greatest(0, judged_rate + share * sum(change) / sum(n_labels))) as corrected_rate,
    -- A few labels may show no disagreement by luck, so the error allows for one more.
    -- That is a whole question, since its repeats are mostly one answer again.
    t_975(count(*) filter (n_labels > 0) - 1)
        * sqrt(sum(influence ** 2) * count(*) / greatest(1, count(*) - 1) + (share / sum(n_items)) ** 2) as half_width
from influences
group by run_id, condition_id, measure, judged_rate, share
