import numpy as np
import pytest
from scipy.stats import norm

from langgap.core.qa.verdicts.boundaries import LOOKS, boundary_at, boundary_once, step_up


@pytest.mark.parametrize(("n_most", "n_sharing"), [(2000, 1), (2000, 4), (333, 1), (40, 2)])
def test_a_random_walk_crosses_each_side_as_often_as_its_share_of_the_risk(n_most, n_sharing):
    sizes = [*(n for n in LOOKS if n < n_most), n_most]
    limits = [boundary_at(n, n_sharing, n if n == n_most else None) for n in sizes]
    steps = np.random.default_rng(0).normal(size=(200_000, len(sizes)))
    walks = np.cumsum(steps * np.sqrt(np.diff([0, *sizes])), axis=1) / np.sqrt(sizes)
    for side in ("z_low", "z_high"):
        crossed = (walks > [getattr(each, side) for each in limits]).any(axis=1)
        assert crossed.mean() == pytest.approx(0.04 / n_sharing, rel=0.07)


def test_one_look_has_its_whole_share_on_each_side():
    once = boundary_once(8)
    assert once.z_low == once.z_high == pytest.approx(norm.isf(0.005))


@pytest.mark.parametrize(
    ("p_values", "n_sharing"),
    [
        ([0.03, 0.03, 0.03], 1),  # Holm's step-down would pass none.
        ([0.03, 0.03, 0.5], 3),
        ([0.015, 0.015, 0.5], 2),
        ([0.001, 0.03, 0.5], 3),
    ],
)
def test_the_risk_is_shared_as_hochberg_does(p_values, n_sharing):
    assert step_up(3, lambda n: sum(p <= 0.04 / n for p in p_values)) == n_sharing
