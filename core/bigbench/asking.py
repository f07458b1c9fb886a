"""The answer stage: likelihoods of choices and targets, and generated responses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from langgap.core.bigbench.queries import Outcome, cut, likeliest, stop_end
from langgap.core.bigbench.scores import CHOICE_METRICS, TEXT_METRICS
from langgap.core.calls.progress import Job
from langgap.core.grading.multiple_choice import Weighed, read_copy, weigh
from langgap.core.models.model import Generation, Likelihood, Model, Request, Status
from langgap.core.runs.study import update_where

_OFFICIAL_TOKENS = 30


@dataclass(frozen=True)
class Examiner:
    model: Model
    max_tokens: int | None
    job: Job

    def answer(self, outcomes: list[Outcome]) -> list[Outcome]:
        choose = self._weigh_choices if self.model.can_score else self._ask_choices
        outcomes = _where(outcomes, CHOICE_METRICS, choose)
        # BLEURT is not offered, so a response is not paid for on its account alone.
        outcomes = _where(outcomes, TEXT_METRICS - {"bleurt"}, self._respond)
        if self.model.can_score:
            outcomes = _where(outcomes, frozenset({"log_likelihood"}), self._weigh_targets)
        return outcomes

    def generate(self, prompts: Sequence[str], n_tokens: int | None = None) -> list[Generation]:
        limit = self.max_tokens or self.model.limit(n_tokens or _OFFICIAL_TOKENS)
        replies = self.model.generate([Request(prompt, limit) for prompt in prompts], self.job)
        # Officially a blank reply is a response like any other.
        return [replace(r, status="ok", detail=None) if _is_blank(r) else r for r in replies]

    def weigh(self, pairs: Sequence[tuple[str, Sequence[str]]]) -> list[Weighed]:
        return weigh(self.model, pairs, self.job)

    def _respond(self, outcomes: list[Outcome]) -> list[Outcome]:
        return list(map(_responded, outcomes, self.generate([o.prompt for o in outcomes])))

    def _weigh_choices(self, outcomes: list[Outcome]) -> list[Outcome]:
        return list(map(_chosen, outcomes, self.weigh([(o.prompt, o.choices) for o in outcomes])))

    def _weigh_targets(self, outcomes: list[Outcome]) -> list[Outcome]:
        weighed = self.weigh([(outcome.prompt, outcome.targets) for outcome in outcomes])
        return [
            _after(o, own.calls, replace(o, target_log_probs=own.log_probs))
            for o, own in zip(outcomes, weighed, strict=True)
        ]

    def _ask_choices(self, outcomes: list[Outcome]) -> list[Outcome]:
        # Sorted, since the right choice often comes first in the file.
        prompts = [
            f"{o.prompt}\n\nReply with exactly one of these, copied word for word:\n"
            + "\n".join(sorted(choice.strip() for choice in o.choices))
            for o in outcomes
        ]
        done = []
        for outcome, reply in zip(outcomes, self.generate(prompts, 256), strict=True):
            choice = read_copy(
                reply.text, outcome.choices, self.job.language, is_chopped=reply.is_chopped
            )
            chosen = replace(outcome, choice=choice)
            if choice is None and not reply.is_planned:
                status: Status = "cut_off" if reply.is_chopped else "no_verdict"
                chosen = replace(chosen, status=status, detail=f"No one choice: {reply.text[:200]}")
            done.append(_after(outcome, [reply], chosen))
        return done


def _responded(outcome: Outcome, reply: Generation) -> Outcome:
    own, text = outcome.query.subtask, reply.untrimmed
    response = cut(text, own.stop_string, own.pattern(outcome.is_translated))
    is_stopped = stop_end(text, own.stop_string) is not None
    runs_to_end = not is_stopped and text.rstrip().endswith(response.rstrip())
    responded = replace(outcome, response=response, is_chopped=reply.is_chopped and runs_to_end)
    return _after(outcome, [reply], responded)


def _chosen(outcome: Outcome, weighed: Weighed) -> Outcome:
    values = weighed.log_probs
    choice = likeliest(values, outcome.query.subtask.absolute_normalization)
    return _after(outcome, weighed.calls, replace(outcome, choice_log_probs=values, choice=choice))


def _is_blank(reply: Generation) -> bool:
    return reply.status == "empty" or (reply.status == "cut_off" and reply.untrimmed.isspace())


def _where(
    outcomes: list[Outcome], metrics: frozenset[str], ask: Callable[[list[Outcome]], list[Outcome]]
) -> list[Outcome]:
    return update_where(
        outcomes, lambda o: o.status == "ok" and o.query.subtask.metrics & metrics, ask
    )


def _after(before: Outcome, calls: Sequence[Generation | Likelihood], done: Outcome) -> Outcome:
    """Return `done` if all its calls went well, and otherwise the outcome as it was, failed."""
    if failed := next((call for call in calls if call.status != "ok"), None):
        done = replace(before, status=failed.status, detail=failed.detail)
    return replace(done, call_ids=(*before.call_ids, *(call.call_id for call in calls)))
