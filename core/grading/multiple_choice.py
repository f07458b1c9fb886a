"""Multiple choice, for every flow: by likelihood, or from a written reply."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from string import ascii_uppercase
from typing import NamedTuple

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError
from langgap.core.grading.lexical import contains, exact_match
from langgap.core.models.model import Continuation, Likelihood, Model
from langgap.core.settings import CONFIG_NAME

LETTERS = ascii_uppercase
_OPENING = re.compile(r"[*(]*([A-Za-z])(?:[*).]*|[).] (.+))")

_DENIAL = re.compile(r"\b(?:not|cannot|never|false|incorrect|wrong)\b|n['’]t\b")
_LIST_NUMBER = re.compile(r"\d+\.\s")

TIE = "The best options are equally likely."


def listed(choices: Sequence[str], letters: Sequence[str] = LETTERS) -> str:
    return "\n".join(f"{letters[place]}. {choice}" for place, choice in enumerate(choices))


def listed_by_line(choices: Sequence[str]) -> str:
    """List each choice on one line, since a break within it could pass for another's start."""
    return listed([" ".join(choice.split()) for choice in choices])


def read_letter(reply: str, choices: Sequence[str], *, is_chopped: bool = False) -> int | None:
    """Return the place, from 0, of the one choice that a reply names, by its letter or its text."""
    found = _OPENING.fullmatch(reply.strip())
    place = LETTERS.index(found[1].upper()) if found else len(choices)
    if found and place < len(choices) and found[2] in (None, choices[place]):
        return place
    # Most replies are a letter, alone or with its text, and need not wait for patterns to compile.
    from langgap.core.grading.prose import read_prose

    return read_prose(reply, choices, is_chopped=is_chopped)


def read_copy(
    reply: str, choices: Sequence[str], language: str, *, is_chopped: bool = False
) -> int | None:
    """Return the one choice that a reply, or its first or last line, names."""
    if (whole := _same(reply.strip(), choices, language)) is not None:
        return whole
    lines = [line.strip() for line in reply.splitlines() if line.strip()]
    if ends := {_same(line, choices, language) for line in lines[:1] + lines[-1:]} - {None}:
        # Two are an echo of the list, or a change of mind.
        return ends.pop() if len(ends) == 1 else None
    return _copy_in_prose(reply, choices, language, is_chopped)


def _same(text: str, choices: Sequence[str], language: str) -> int | None:
    same = [n for n, choice in enumerate(choices) if choice.strip() == text]
    same = same or [n for n, choice in enumerate(choices) if exact_match(text, [choice], language)]
    return same[0] if len(same) == 1 else None


def _copy_in_prose(
    reply: str, choices: Sequence[str], language: str, is_chopped: bool
) -> int | None:
    named = [n for n, choice in enumerate(choices) if contains(reply, choice, language)]
    outer = [n for n in named if not any(m != n and choices[n] in choices[m] for m in named)]
    if len(outer) != 1:
        return None
    choice = choices[outer[0]].strip().casefold().rstrip(".")
    text = reply.casefold().replace("*", "").strip(" \n.\"'")
    if _DENIAL.search(re.split(r"[.!?\n]", text.partition(choice)[0])[-1]):
        return None
    opens = text.startswith((f"{choice},", f"{choice}.")) and not _LIST_NUMBER.match(text)
    if is_chopped and not opens:  # It may only have begun to go through them.
        return None
    is_set_off = opens or text.endswith((f": {choice}", f" is {choice}"))
    # A choice of a word or two, such as "no" or "A", turns up in any sentence by chance.
    return outer[0] if is_set_off or len(choice.split()) > 2 else None


class Weighed(NamedTuple):
    """The calls for one prompt's endings."""

    calls: list[Likelihood]

    @property
    def failure(self) -> Likelihood | None:
        return next((each for each in self.calls if each.value is None), None)

    @property
    def log_probs(self) -> tuple[float, ...]:
        """Return each ending's log-likelihood. They mean nothing after a failure."""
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
