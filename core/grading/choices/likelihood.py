"""Have a model that can score text pick the likeliest of several endings."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError
from langgap.core.models.model import Continuation, Likelihood, Model
from langgap.core.settings import CONFIG_NAME

TIE = "The best options are equally likely."


class Weighed(NamedTuple):
    """The calls for one prompt's endings."""

    calls: list[Likelihood]

    @property
    def failure(self) -> Likelihood | None:
        return next((each for each in self.calls if each.value is None), None)

    @property
    def log_probs(self) -> tuple[float, ...]:
        """They mean nothing after a failure."""
        return tuple(each.value or 0.0 for each in self.calls)

    def likeliest(self, lengths: Sequence[int] = ()) -> int | None:
        """Return the best ending's place, or None for a tie.

        Every token lowers a sum, so unless it is shared out by `lengths`, the shortest would win.
        """
        pairs = zip(self.log_probs, lengths or [1] * len(self.calls), strict=True)
        rates = [value / length for value, length in pairs]
        return rates.index(max(rates)) if rates.count(max(rates)) == 1 else None


def weigh(model: Model, prompts: Iterable[tuple[str, Sequence[str]]], job: Job) -> list[Weighed]:
    """Score each prompt's endings."""
    forks = [[Continuation(prompt, text) for text in endings] for prompt, endings in prompts]
    found = iter(model.log_likelihood([each for fork in forks for each in fork], job))
    return [Weighed(list(islice(found, len(fork)))) for fork in forks]


def scoring_of(model: Model, wanted: str) -> str:
    """Return how a model picks, given a value of --scoring."""
    if wanted == "auto":
        return "likelihood" if model.can_score else "generation"
    if wanted == "likelihood" and not model.can_score:
        raise InputError(
            f"{model.name} gives no log-likelihoods. Use --scoring generation, an hf: model, or an "
            f"endpoint with log_likelihood = true in {CONFIG_NAME}."
        )
    return wanted
