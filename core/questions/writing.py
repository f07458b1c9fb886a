"""Have a model write a question on a passage, answer it, and check the pair."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from langgap.core.calls.progress import Job
from langgap.core.grading.lexical import contains, f1, tokens
from langgap.core.models.model import Model, Request, Status
from langgap.core.questions.sources import Source
from langgap.core.text.language_id import other_language
from langgap.core.text.languages import language_name
from langgap.core.text.templates import fill

# Two plain calls, where one with structured output would be beyond a small model.
_ASK = """Passage: {passage}

Write one question in {language} about a specific fact in the passage. It must have a short \
answer, and make sense to someone who has not seen the passage. Reply with the question alone."""
_ASK_BEYOND = """Passage: {passage}

Write one question in {language} on the subject of the passage, about a specific fact that the \
passage does not give. It must sound as if the same document could answer it, have a short answer, \
and make sense to someone who has not seen the passage. Reply with the question alone."""
_ANSWER = """Passage: {passage}

Question: {question}

Answer with the shortest span of the passage that answers the question, copied exactly."""

_LABEL = re.compile(r"^\W*(question|answer|q|a)\W*:[\s*]*", re.IGNORECASE)
_REPLY_TOKENS = 96
_FEWEST_QUESTION_TOKENS = 3
_LONGEST_ANSWER_BYTES = 160
_REPEAT_F1, _REPEAT_F1_WITH_SAME_ANSWER = 0.9, 0.6


@dataclass(frozen=True, slots=True)
class Draft:
    """A question in the making. `rejection` says why it was dropped."""

    source: Source
    language: str
    is_unanswerable: bool = False
    question: str = ""
    answer: str = ""
    rejection: str | None = None
    call_ids: tuple[str, ...] = ()
    is_planned: bool = False

    @property
    def status(self) -> Status:
        """A question that fails a check is no failed row, as one whose call failed is."""
        return next((each for each in get_args(Status) if each == self.rejection), "ok")


def write_questions(model: Model, drafts: Sequence[Draft], job: Job) -> list[Draft]:
    prompts = [
        fill(
            _ASK_BEYOND if draft.is_unanswerable else _ASK,
            passage=draft.source.passage.text,
            language=language_name(draft.language),
        )
        for draft in drafts
    ]
    return [
        _checked(replace(draft, question=text), _question_fault)
        for draft, text in _generate(model, drafts, prompts, job)
    ]


def write_answers(model: Model, drafts: Sequence[Draft], job: Job) -> list[Draft]:
    prompts = [fill(_ANSWER, passage=d.source.passage.text, question=d.question) for d in drafts]
    return [
        _checked(replace(draft, answer=text.strip('"“”').removesuffix(".")), _answer_fault)
        for draft, text in _generate(model, drafts, prompts, job)
    ]


class Repeats:
    """The questions kept so far, by their words, so that not every pair is compared."""

    def __init__(self) -> None:
        self._kept: list[Draft] = []
        self._by_word: dict[str, list[int]] = defaultdict(list)

    def unless_repeated(self, draft: Draft) -> Draft:
        """Reject a draft that repeats an earlier one, and otherwise remember it."""
        if draft.rejection or draft.is_planned:
            return draft
        words = tokens(draft.question, draft.language)
        shared = Counter(number for word in words for number in self._by_word[word])
        # An F1 of at least b needs b / (2 - b) of these words.
        fewest = _REPEAT_F1_WITH_SAME_ANSWER / (2 - _REPEAT_F1_WITH_SAME_ANSWER) * len(words)
        if any(_repeats(draft, self._kept[k]) for k, n in shared.items() if n >= fewest - 1e-9):
            return replace(draft, rejection="repeated")
        for word in set(words):
            self._by_word[word].append(len(self._kept))
        self._kept.append(draft)
        return draft


def _repeats(draft: Draft, other: Draft) -> bool:
    is_same_answer = draft.answer and f1(draft.answer, [other.answer], draft.language) == 1
    bound = _REPEAT_F1_WITH_SAME_ANSWER if is_same_answer else _REPEAT_F1
    return f1(draft.question, [other.question], draft.language) >= bound


def _generate(
    model: Model, drafts: Sequence[Draft], prompts: list[str], job: Job
) -> list[tuple[Draft, str]]:
    requests = [Request(text, model.limit(_REPLY_TOKENS), stop=model.line_stop) for text in prompts]
    results = []
    for draft, reply in zip(drafts, model.generate(requests, job), strict=True):
        status = "cut_off" if reply.is_chopped else reply.status
        rejection = None if status == "ok" else status
        draft = replace(draft, rejection=rejection, call_ids=(*draft.call_ids, reply.call_id))
        draft = replace(draft, is_planned=reply.is_planned)
        results.append((draft, _LABEL.sub("", " ".join(reply.text.split()))))
    return results


def _checked(draft: Draft, fault: Callable[[Draft], str | None]) -> Draft:
    return draft if draft.rejection or draft.is_planned else replace(draft, rejection=fault(draft))


def _question_fault(draft: Draft) -> str | None:
    is_copied = contains(draft.source.passage.text, draft.question, draft.language)
    if is_copied or len(tokens(draft.question, draft.language)) < _FEWEST_QUESTION_TOKENS:
        return "not_a_question"
    return "wrong_language" if other_language(draft.question, draft.language) else None


def _answer_fault(draft: Draft) -> str | None:
    if not contains(draft.source.passage.text, draft.answer, draft.language):
        return "answer_not_in_passage"
    if contains(draft.question, draft.answer, draft.language):
        return "answer_in_question"
    return "answer_too_long" if len(draft.answer.encode()) > _LONGEST_ANSWER_BYTES else None
