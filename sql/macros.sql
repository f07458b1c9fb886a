-- What the views share. docs/statistics.md gives the statistical methods.

-- The result of one of a row's checks. Null if it is undecided, or was not made.
create macro has_passed(checks, wanted) as list_filter(checks, lambda each: each.name = wanted)[1].passed;

-- Whether a user got a reply that passed every check. What failed our test, not them, is unknown.
create macro is_served(status, checks, is_option_fault) as
case
    when is_option_fault or status in ('empty', 'refused', 'filtered') then false
    when len(list_filter(checks, lambda each: not each.passed)) > 0 then false
    when status = 'ok' and len(list_filter(checks, lambda each: each.passed)) = nullif(len(checks), 0) then true
end;

-- The calls behind a row's steps of one kind, each once and in order.
create macro in_order_once(ids) as list_filter(ids, lambda id, place: list_position(ids, id) = place);

create macro calls_of(steps, kind) as
in_order_once(flatten(
    list_transform(list_filter(steps, lambda step: starts_with(step.name, kind)), lambda step: step.call_ids)
));

-- A list of names in order, each once. Never null.
create macro names(given) as coalesce(list_sort(list_distinct(given)), []);

-- The 97.5th percentile of Student's t: a table, then the Cornish-Fisher series.
create macro t_975(df) as
case
    when df <= 0 then 1e6  -- One cluster bounds nothing.
    when df < 5 then [12.706205, 4.302653, 3.182446, 2.776445][floor(greatest(df, 1))::integer]
    else 1.959964 + 2.372272 / df + 2.822499 / df ** 2 + 2.555850 / df ** 3 + 1.589534 / df ** 4
end;

-- One end of Wilson's interval for a rate p among n trials; z is negative for the lower end.
create macro wilson(p, n, z) as
case
    when n > 0 and p is not null then least(1, greatest(0,
        (p + z * z / (2 * n) + z * sqrt(greatest(0, p * (1 - p)) / n + z * z / (4 * n * n)))
        / (1 + z * z / n)
    ))
end;

-- An aggregate over clusters of m values: the degrees of freedom, fewer if the sizes are unequal.
create macro cluster_df(m) as sum(m) ** 2 / sum(m * m) - 1;

-- An aggregate over clusters, each with a sum y of m values: the variance of sum(y) / sum(m).
create macro cluster_variance(y, m) as
greatest(
    0,
    sum(y * y) - 2 * sum(y) / sum(m) * sum(y * m) + (sum(y) / sum(m)) ** 2 * sum(m * m)
) / sum(m) ** 2 * (1 + 1 / nullif(cluster_df(m), 0));

-- How many independent trials would give a rate p this variance. Never more than the items.
-- At 0% and 100% the data say nothing on clustering, so each cluster counts once.
create macro effective_n(p, variance, n_items, n_clusters) as
case
    when p in (0, 1) or variance is null then n_clusters
    else least(n_items, p * (1 - p) / greatest(variance, 1e-12))
end;

-- The two-sided tail of the normal distribution, by the Chebyshev fit of erfc (error under 1.2e-7).
create macro erfc_series(u) as
    -1.26551223 + u * (1.00002368 + u * (0.37409196 + u * (0.09678418 + u * (-0.18628806
    + u * (0.27886807 + u * (-1.13520398 + u * (1.48851587 + u * (-0.82215223 + u * 0.17087277))))))));

create macro normal_p(z) as
    exp(least(0, erfc_series(1 / (1 + abs(z) / sqrt(8)))) - z * z / 2) / (1 + abs(z) / sqrt(8));

-- The two-sided p-value of Student's t, by Hill's transformation to a normal deviate.
create macro t_p(t, df) as
case
    when df <= 0 then null
    when df < 2 then 1 - 2 * atan(abs(t)) / pi()
    when df < 3 then 1 - abs(t) / sqrt(2 + t * t)
    else normal_p(
        sqrt((df - 0.5) * ln(1 + t * t / df))
        * (1 + ((df - 0.5) * ln(1 + t * t / df) + 3) / (48 * (df - 0.5) ** 2))
    )
end;

-- An aggregate over clusters, each with a sum y of m paired differences: their mean's standard error.
-- Few disagreements give a variance near zero, so it is at least that of two more.
create macro paired_error(y, m) as sqrt(greatest(cluster_variance(y, m), 2 / sum(m) ** 2));

-- The normal deviate with a two-sided tail of p, by a rational fit (error under 0.003).
create macro normal_z(p) as
    sqrt(-2 * ln(p / 2))
    - (2.30753 + 0.27061 * sqrt(-2 * ln(p / 2)))
    / (1 + 0.99229 * sqrt(-2 * ln(p / 2)) - 2 * 0.04481 * ln(p / 2));

-- Robbins' normal-mixture boundary, in standard errors: the chance that a mean ever strays further,
-- at any n, is at most `risk`. mixture_p is its inverse, a p-value that holds wherever one stops.
create macro mixture_z(n, risk) as sqrt((1 + 25 / n) * (ln(1 + n / 25) - 2 * ln(risk)));

create macro mixture_p(n, z) as least(1, sqrt(1 + n / 25) * exp(-z * z / (2 + 50 / n)));

-- How many standard errors a verdict's interval spans. `z` is from boundaries.py, and `n_parts`
-- divides its risk further. A run that stored none was asked by another rule, which stands for it:
-- a quarter of an even share on Robbins' boundary, and the rest on one main look.
create macro verdict_z(z, n_parts, n_verdicts, n, is_sequential, is_main_look) as
case
    when z is not null then if(n_parts = 1, z, normal_z(normal_p(z) / n_parts))
    when not is_sequential then normal_z(0.05 / n_verdicts / n_parts)
    when is_main_look then normal_z(0.0375 / n_verdicts / n_parts)
    else mixture_z(n, 0.0125 / n_verdicts / n_parts)
end;

-- The z of the look that would settle a figure, which takes `per_z` questions for each unit of z squared.
create macro settling_z(per_z, n_asked, z, z_main, z_beyond, n_at_main_look) as
case
    when greatest(per_z * z_main ** 2, n_asked + 1) <= n_at_main_look and z_main is not null
        then least((z + z_main) / 2, sqrt(n_at_main_look / per_z))  -- One on the way there, or itself.
    else coalesce(z_beyond, z)
end;

-- Tango's variance of one paired difference, if the true gap were this one. `better` and `worse`
-- are the shares of pairs seen to differ each way.
create macro tango_term(better, worse, gap) as (2 - better + worse) * gap - better - worse;

create macro tango_variance(better, worse, gap) as
greatest(0,
    (sqrt(greatest(0, tango_term(better, worse, gap) ** 2 + 8 * worse * gap * (1 - gap)))
        - tango_term(better, worse, gap)) / 2
    + gap * (1 - gap)
);

-- The largest share of passages that could be unlike all n that were seen, at this z.
create macro unseen_share(n, z) as 1 - (normal_p(z) / 2) ** (1 / n);

-- An aggregate over clusters, each with a sum y of m paired differences, whose sizes sum to `moved`.
create macro paired(y, moved, m) as {
    'n': sum(m),
    'difference': sum(y) / sum(m),
    'better': sum(moved + y) / 2 / sum(m),
    'worse': sum(moved - y) / 2 / sum(m),
    'variance': cluster_variance(y, m),
    'df': cluster_df(nullif(m, 0))
};

-- How many independent values would vary as n clustered ones do, and fewer since that is only
-- estimated. `spread` is the variance of one, and `variance` that of their mean.
create macro cautious_n(n, spread, variance, df) as
case when variance > 1e-12 then least(n, spread / variance * (1.959964 / t_975(df)) ** 2) else n end;

-- The standard error of the difference between two samples' rates, if the baseline's were `rate`
-- and this side's lay `gap` from that.
create macro unpaired_error(rate, gap, n, n_baseline) as
sqrt(greatest(0, (rate + gap) * (1 - rate - gap) / n + rate * (1 - rate) / n_baseline));

-- How far a figure lies above a bar, or below it, however its unknown rows would turn out.
create macro clearance(worst, best, bar) as greatest(0, worst - bar) + least(0, best - bar);

-- Where an interval lies beside a bar. Its ends take the unknown rows the wrong way, which moves
-- them by `down` and `up`. Those rows are too many if they are over a tenth, or all that is in doubt.
create macro standing(low, high, bar, unknown_share, down, up) as
case
    when high < bar then 'below'
    when low is null or unknown_share > 0.1 then 'too_many_failed'
    when low > bar then 'above'
    when low + down > bar or high - up < bar then 'too_many_failed'
    else 'straddles'
end;

-- Whether n labels, of which this share contradict the judge, show it to be wrong on over a fifth.
create macro is_often_wrong(share, n) as wilson(share, n, -1.959964) > 0.2;

create macro shifted_rate(rate, shift) as case when rate is not null then least(1, greatest(0, rate + shift)) end;

-- One end of an interval around `middle`, once labels have moved that by `shift`, give or take `error`.
create macro corrected_end(side, bound, middle, shift, error) as
case when bound is not null then least(1, greatest(-1, middle + shift + side * sqrt((bound - middle) ** 2 + error ** 2))) end;

-- An interval's lower end, if a share of n users, served by replies without sources, were not served.
create macro unchecked_low(low, middle, share, n) as corrected_end(-1, low, middle, -share, 2 * sqrt(share / n));

-- Whether to be as good as this baseline says nothing, unless --min-accuracy says that it will do.
create macro is_too_poor(rate, low, chance, min_accuracy) as
(rate < 0.5 or coalesce(low <= chance, false)) and coalesce(rate < min_accuracy, true);

-- Whether a comparison's figures are pulled by where its rounds ended. Of a baseline that holds a
-- log's rows or twins, a language uses only its own part, so what others needed has no bearing.
create macro has_stopped_early(is_own, is_baseline, is_paired, has_only_twins) as
is_own or is_baseline and is_paired and not has_only_twins;

-- One of the things that shape a condition's replies. The user chooses some, and a service others.
create macro setting(model, name, value, is_chosen) as
{'name': concat(name, ' of ' || model), 'value': value, 'is_chosen': is_chosen};

-- The one rule of what is comparable: of the settings that both sides have, none may differ.
-- This gives those of the first side that do.
create macro differing(own, other) as
list_filter(
    own,
    lambda mine: not list_contains(other, mine)
        and list_contains(list_transform(other, lambda theirs: theirs.name), mine.name)
);

-- Whether two conditions had the same questions, and the same of all that shapes a reply. As two
-- terms of a filter, this would have DuckDB pair all conditions by their edition first.
create macro is_comparable(edition, settings, other_edition, other_settings) as
case when edition is distinct from other_edition then false else differing(settings, other_settings) = [] end;

-- An aggregate over conditions: whether any two of them differ in that way.
create macro mixed(settings) as
list_unique(flatten(list(settings)))
    > list_unique(list_transform(flatten(list(settings)), lambda each: each.name));

-- The id of a judge-audit's condition, which an edit of the file of labels changes.
create macro audit_condition(labels, inputs, judge, prompts, language) as
md5(concat_ws('|', labels, inputs[1].sha256, judge, prompts, language))[:12];

-- Which of a condition's runs stands for it: the least by this. A failed rerun takes no score away.
create macro standing_order(is_failed, failed_share, started_at) as
(coalesce(is_failed, false), coalesce(failed_share = 1, false), -epoch_us(started_at));

-- Which of the QA paper's tables a condition belongs in, if any.
create macro paper_table(dataset, translation, retrieval) as
case
    when retrieval is not null then 3
    when dataset = 'xquad' and is_direct(translation) then 1
    when dataset in ('squad', 'squad-v2') then 2
    when dataset = 'heq' then 4
end;
