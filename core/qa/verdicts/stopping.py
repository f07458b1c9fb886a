"""After a look at a condition's results: stop, or how many questions to ask next.

The boundaries hold wherever a sample stops, so nothing here can make a verdict less sure. It
decides only what a verdict costs.
"""

from dataclasses import dataclass, replace
from math import ceil, sqrt
from statistics import NormalDist
from typing import Literal, Self

from langgap.core.qa.verdicts.boundaries import LOOKS, Boundary

StopReason = Literal[
    "settled",
    "cannot_settle",
    "untrusted_grader",
    "too_many_failed",
    "not_needed",
    "max_sample",
    "no_more_questions",
]


@dataclass(frozen=True)
class Policy:
    least_hope: float  # The chance of a verdict below which more questions are not worth it.
    wants_below: bool  # Whether it is worth anything to show that a figure is below its bar.
    least_growth: float = 1.2  # Of a sample, between two looks.

    def for_batches(self) -> Self:
        """Return the same with larger steps, since each round may take a day for each stage."""
        return replace(self, least_growth=3)


SETTLING = Policy(least_hope=1 / 6, wants_below=True)
# To drop a good option by bad luck costs more than a few questions: a dearer one is advised.
RACING = Policy(least_hope=0.01, wants_below=False)


@dataclass(frozen=True)
class Claim:
    """That a figure lies above a bar: a gap above the margin, or an accuracy above the least."""

    standing: str  # As the macro of that name gives it.
    distance: float  # Of the figure from the bar.
    error: float
    is_hopelessly_unscored: bool

    @property
    def is_settled(self) -> bool:
        return self.standing in ("above", "below")


@dataclass(frozen=True)
class Horizon:
    """A later look, with what its interval will be made of."""

    n: int
    boundary: Boundary
    unseen_share: float
    share_known: float  # Of what that look will tell, how much the questions so far do.


@dataclass(frozen=True)
class Look:
    """A condition's results so far."""

    claims: list[Claim]
    n_asked: int
    horizons: list[Horizon]  # The last of LOOKS and the last of all, if they are still to come.
    is_hopelessly_unscored: bool = False  # Of its own answers, whatever its baseline's.

    @property
    def is_settled(self) -> bool:
        return all(each.is_settled for each in self.claims)


def look_from(n_least: float) -> int:
    """Return the first size at which a look is worth taking, from this one up."""
    return next((n for n in LOOKS if n >= n_least), ceil(n_least))


def next_size(look: Look, policy: Policy) -> int | StopReason:
    """Return how many questions to have asked at the next look, or why there is none."""
    claims = [each for each in look.claims if not each.is_settled]
    if not claims:
        return "settled"
    if not look.horizons:
        return "max_sample"
    if any(each.is_hopelessly_unscored for each in claims):
        return "too_many_failed"
    hopeful = [
        claim
        for claim in claims
        if max(_hope(claim, each, policy) for each in look.horizons) >= policy.least_hope
    ]
    may_pass = hopeful == claims and all(each.standing != "below" for each in look.claims)
    if not (hopeful if policy.wants_below else may_pass):
        return "cannot_settle"
    return min(look_from(policy.least_growth * look.n_asked), look.horizons[0].n)


def _hope(claim: Claim, horizon: Horizon, policy: Policy) -> float:
    """Return the chance that a later look would settle it, going by the questions so far alone."""
    share = horizon.share_known
    above, below = (
        max(z * claim.error * sqrt(share), horizon.unseen_share)
        for z in (horizon.boundary.z_low, horizon.boundary.z_high)
    )
    final = NormalDist(claim.distance, max(claim.error * sqrt(1 - share), 1e-9))
    return 1 - final.cdf(above) + final.cdf(-below) * policy.wants_below
