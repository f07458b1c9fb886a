-- The statistics that the views share. docs/statistics.md gives the methods.

-- The 97.5th percentile of Student's t: a table, then the Cornish-Fisher series.
create macro t_975(df) as
case
    when df < 5 then [12.706205, 4.302653, 3.182446, 2.776445][greatest(df, 1)::integer]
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

-- An aggregate over clusters, each with a sum y of m values: the variance of sum(y) / sum(m).
create macro cluster_variance(y, m) as
greatest(
    0,
    sum(y * y) - 2 * sum(y) / sum(m) * sum(y * m) + (sum(y) / sum(m)) ** 2 * sum(m * m)
) / sum(m) ** 2 * count(y) / nullif(count(y) - 1, 0);

-- How many independent trials would give a rate p this variance. Never more than the items.
-- At 0% and 100% the data say nothing on clustering, so each cluster counts once.
create macro effective_n(p, variance, n_items, n_clusters) as
case
    when p in (0, 1) or variance is null then n_clusters
    else least(n_items, p * (1 - p) / greatest(variance, 1e-12))
end;
