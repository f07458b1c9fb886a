"""Have a model pick a choice by the likelihood of its letter."""

from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.grading.choices.letters import LETTERS
from langgap.core.grading.choices.likelihood import TIE, Weighed, weigh
from langgap.core.models.backend import Request
from langgap.core.qa.answerers.asker import Asker
from langgap.core.qa.rows import Row

_LETTER_TOKENS = 2  # Some tokenizers split the space off.


class Weigher(Asker):
    """A letter is as long in every language, so no choice wins by being short."""

    def request(self, row: Row) -> Request:
        """A scored text has no roles."""
        prompt = self.form.prompt(self.prompts, row, self.language)
        whole = "\n\n".join(filter(None, [self.prompts.answer_system, prompt]))
        return Request(whole, _LETTER_TOKENS)

    def ask(self, rows: list[Row], job: Job) -> list[Row]:
        endings = [f" {letter}" for letter in LETTERS]
        prompts = ((self.request(row).prompt, endings[: len(row.choices)]) for row in rows)
        return list(map(_picked, rows, weigh(self.model, prompts, job)))


def _picked(row: Row, found: Weighed) -> Row:
    """The picked letter's call stands for the answer: serving it takes one pass, not one each."""
    if failed := found.failure:
        return replace(
            row, answer_call_id=failed.call_id, status=failed.status, detail=failed.detail
        )
    place = found.likeliest()
    call_id = found.calls[place or 0].call_id
    row = replace(row, answer_call_id=call_id, choice_log_probs=found.log_probs, pick=place)
    if place is None:
        return replace(row, status="no_verdict", detail=TIE)
    # An earlier try with more text may have failed.
    return replace(row, model_answer=LETTERS[place], status="ok", detail=None)
