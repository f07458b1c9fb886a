"""Pearson's and Spearman's correlations. SQL has no exact p-value, so they are stored."""

import math
from collections.abc import Sequence

Point = tuple[str, float, float]  # A term, x and y.


def correlate(points: Sequence[Point]) -> dict[str, float | None]:
    """Return both coefficients, each with its p-value and 95% interval, where they exist.

    Points about one term are not independent, so p and the interval count each term once.
    """
    from scipy import stats  # type: ignore[import-untyped]

    xs, ys = [x for _, x, _ in points], [y for _, _, y in points]
    n = len({term.lower() for term, _, _ in points})
    found: dict[str, float | None] = {"n_points": len(points), "n_terms": n}
    if n < 3 or any(max(values) - min(values) < 1e-6 for values in (xs, ys)):
        return found
    for name, test in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
        found[name] = r = float(test(xs, ys).statistic)
        p = 2 * float(stats.beta.sf((1 + abs(r)) / 2, n / 2 - 1, n / 2 - 1))
        # Two of the n! orders match perfectly by chance, to which the approximation gives p = 0.
        found[f"{name}_p"] = max(p, 2 * math.exp(-math.lgamma(n + 1))) if name == "spearman" else p
        if n > 3 and abs(r) < 1:
            # Fisher's transformation, with Bonett and Wright's variance for ranks.
            variance = (1 + r * r / 2 if name == "spearman" else 1) / (n - 3)
            reach = stats.norm.ppf(0.975) * math.sqrt(variance)
            found[f"{name}_ci_low"] = math.tanh(math.atanh(r) - reach)
            found[f"{name}_ci_high"] = math.tanh(math.atanh(r) + reach)
    return found
