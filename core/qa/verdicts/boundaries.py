"""How sure a figure must be for a verdict, so that at most 5% of runs hold a wrong one.

docs/statistics.md gives the method. Nothing here depends on --max-sample, or on anything else that
a user could move for a fresh try at a verdict.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import ceil, e, log, sqrt
from statistics import NormalDist

import numpy as np

LOOKS = (60, 100, 150, 200, 250, 300, 400, 500, 600, 800, 1000, 1200, 1500, 2000)

# A verdict can be wrong in one direction only, so each side has all of this. The rest of the 5%
# covers other sizes than LOOKS, and verdicts that hand their share to one of the other direction.
_RISK = 0.04
_RISK_BETWEEN_LOOKS = 0.005
_GRID = np.linspace(-320, 320, 1281)  # Sums of up to 2,000 standard normal values lie in here.

_Spending = Callable[[float], float]  # The share of the risk spent, by that of LOOKS[-1] asked.


def _as_pocock(asked: float) -> float:
    return log(1 + (e - 1) * asked)


def _early(asked: float) -> float:
    """Spend sooner: a language that is behind is mostly far behind, and shows it at once."""
    return float(asked**0.4)


@dataclass(frozen=True)
class Boundary:
    """How many standard errors an interval reaches. Each field is stored under its name."""

    n_sharing: int
    z_low: float
    z_high: float
    z_once: float  # Had there been only this one look.


def boundary_once(n_sharing: int) -> Boundary:
    """Return the boundary of a sample whose size was set beforehand."""
    z = -NormalDist().inv_cdf(_RISK / n_sharing)
    return Boundary(n_sharing, z, z, z)


@cache
def boundary_at(n_asked: int, n_sharing: int, last_weight: float | None = None) -> Boundary:
    """Return the boundary of a sample in rounds.

    A look with a `last_weight`, which is how many questions it is worth, takes all the risk left.
    """
    z_once = boundary_once(n_sharing).z_once
    if last_weight is None and n_asked not in LOOKS:
        # Robbins' normal mixture holds at every size at once. It is two-sided, hence the 2.
        n, risk = max(n_asked, 1), 2 * _RISK_BETWEEN_LOOKS / n_sharing
        z = sqrt((1 + 25 / n) * (log(1 + n / 25) - 2 * log(risk)))
        return Boundary(n_sharing, z, z, z_once)
    earlier, risk = tuple(n for n in LOOKS if n < n_asked), _RISK / n_sharing

    def z_of(spending: _Spending) -> float:
        if last_weight is None:
            return _after((*earlier, n_asked), risk, spending)[0]
        size = max(n_asked, last_weight, 1)
        return max(z_once, _look(earlier, size, risk, risk, spending)[0])

    return Boundary(n_sharing, z_of(_as_pocock), z_of(_early), z_once)


@cache
def _after(looks: tuple[int, ...], risk: float, spending: _Spending) -> tuple[float, np.ndarray]:
    """Return the last of these looks' z, and the chances of the sums that have crossed none."""
    if not looks:
        return 0, (_GRID == 0).astype(float)
    return _look(looks[:-1], looks[-1], risk * spending(looks[-1] / LOOKS[-1]), risk, spending)


def _look(
    earlier: tuple[int, ...], size: float, spent: float, risk: float, spending: _Spending
) -> tuple[float, np.ndarray]:
    """Place a look's boundary so that, with the earlier ones, it is crossed with chance `spent`."""
    chances = _after(earlier, risk, spending)[1]
    spread = sqrt(size - max(earlier, default=0))
    steps = np.exp(-((_GRID[abs(_GRID) < 8 * spread] / spread) ** 2) / 2)
    chances = np.convolve(chances, steps / steps.sum(), "same")
    # From the top down, each point of the grid keeps what the risk does not reach.
    tails, left = np.cumsum(chances[::-1])[::-1], spent - (1 - chances.sum())
    lower_edges = _GRID - (_GRID[1] - _GRID[0]) / 2
    crossing = float(np.interp(left, tails[::-1], lower_edges[::-1]))
    return crossing / sqrt(size), np.clip(tails - left, 0, chances)


def sharings(n_verdicts: int) -> list[int]:
    """Return the numbers of verdicts that may come to share the risk. Past 11, they thin out."""
    return sorted({min(n_verdicts, ceil(1.15**k)) for k in range(ceil(log(n_verdicts, 1.15)) + 2)})


def step_up(n_verdicts: int, n_settled: Callable[[int], int]) -> int:
    """Return how many verdicts share the risk, by Hochberg's rule.

    It is the least number at which fewer than so many are left open. `n_settled` counts those that
    a number would settle.
    """
    return next((n for n in sharings(n_verdicts) if n_verdicts - n_settled(n) < n), n_verdicts)
