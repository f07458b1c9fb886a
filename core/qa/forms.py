"""The forms that a question takes, open or with choices, and how each is worded and read."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import sqrt
from pathlib import Path
from statistics import fmean
from typing import Protocol

from langgap.core.datasets.items import POINT, Dataset, Item
from langgap.core.errors import InputError, require
from langgap.core.files.digest import fingerprint
from langgap.core.grading.grader import CORRECT
from langgap.core.grading.lexical import contains, exact_match, f1, squad_em, squad_f1
from langgap.core.grading.multiple_choice import LETTERS, listed_by_line, read_letter
from langgap.core.grading.prompts import CHOICES, Prompts, load_prompts
from langgap.core.models.model import Generation, Status
from langgap.core.qa.conditions import Condition
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import Row
from langgap.core.runs.asking import answered
from langgap.core.runs.options import split_paths
from langgap.core.runs.outcome import Check
from langgap.core.store.writer import Record
from langgap.core.summary import percent
from langgap.core.text.replies import is_abstention, is_refusal
from langgap.core.text.scripts import length

_SHOWN_CHARACTERS = 200
_SHORTEST_TELLING_GOLD = 4
_LOPSIDED = 4  # Standard errors above chance, which shuffled choices hardly ever reach.


class Form(Protocol):
    """How all of a study's questions are put, read and scored. Fit to pickle."""

    @property
    def template(self) -> str:
        """The name of its template in a file of --prompts."""

    def scoring(self, own: str) -> str | None:
        """Return a condition's `scoring`, given its answerer's."""

    def wording(self, prompts: Prompts) -> str:
        """Return its template, with all that is the same for every question filled in."""

    def prompt(self, prompts: Prompts, row: Row, language: str, rules: Sequence[str]) -> str:
        """Return what a model is asked. `rules` are the team's, for a wording that has {rules}."""

    def message(self, row: Row) -> str:
        """Return what an app is asked."""

    def read(self, row: Row, reply: Generation) -> Row:
        """Give a row the answer in an `ok` reply, or another status."""

    def take(self, row: Row, text: str) -> Row:
        """Give a row the answer that a user's file has for it."""

    def mark(self, condition: Condition, row: Row) -> Row:
        """Give a row the check `correct`, in a run with no judge."""

    def scores(self, condition: Condition, row: Row, abstains_in_words: bool) -> Record:
        """Return the stored columns that only this form has."""


def generated(form: Form, row: Row, reply: Generation) -> Row:
    """Give a row the status and the answer that its call came to."""
    row = replace(row, answer_call_id=reply.call_id, is_planned=reply.is_planned)
    return answered(row, row.question, reply, form.read)


@dataclass(frozen=True)
class OpenForm:
    """Implements `Form`."""

    options: QaOptions
    template = "answer"

    def scoring(self, own: str) -> str | None:
        return None

    def wording(self, prompts: Prompts) -> str:
        abstain = prompts.abstain if self.options.invites_abstention else ""
        return prompts.answer.replace("{abstain}", abstain)

    def prompt(self, prompts: Prompts, row: Row, language: str, rules: Sequence[str]) -> str:
        may_abstain = self.options.invites_abstention
        return prompts.for_answer(row.context, row.question, language, may_abstain, rules)

    def message(self, row: Row) -> str:
        return row.question

    def read(self, row: Row, reply: Generation) -> Row:
        if is_refusal(reply.text) and not is_gold(row, reply.text):
            return replace(row, model_answer=reply.text, answer=reply.text, status="refused")
        detail = "The answer ends at the token limit." if reply.is_chopped else None
        return replace(self.take(row, reply.text), detail=detail)

    def take(self, row: Row, text: str) -> Row:
        declines = self.options.may_decline and is_abstention(text) and not is_gold(row, text)
        abstains = declines or not text.strip()
        return replace(row, model_answer=text, answer=text, is_abstention=abstains)

    def mark(self, condition: Condition, row: Row) -> Row:
        passed = self._match_and_overlap(condition, row)[0]
        return row.checked(Check(CORRECT, passed, None if passed else "It is no exact match."))

    def scores(self, condition: Condition, row: Row, abstains_in_words: bool) -> Record:
        golds = row.translated_golds or row.gold_answers
        if not (row.has_reply and row.item.has_gold) or (not golds and row.is_abstention is None):
            return {}
        if row.gold_language and not row.translated_golds:  # Two languages share no words.
            return {}
        if condition.judge and any(gold.startswith(POINT) for gold in golds):
            return {}  # A whole reply is not meant to repeat a list of points.
        if not self.options.may_decline:  # A decline that was found as a cause changes no score.
            row = replace(row, is_abstention=not (row.answer or "").strip())
        # The official script reads only an empty string as "no answer"; a user's file is its input.
        official = "" if row.is_abstention and abstains_in_words else row.answer or ""
        match, overlap = self._match_and_overlap(condition, row)
        return {
            "exact_match": float(match),
            "f1": float(overlap),
            "squad_em": float(squad_em(official, golds)),
            "squad_f1": squad_f1(official, golds),
        }

    def _match_and_overlap(self, condition: Condition, row: Row) -> tuple[bool, float]:
        answer, language = row.answer or "", condition.language
        golds = row.translated_golds or row.gold_answers
        if golds and not row.is_abstention:
            overlap = f1(answer, golds, language)
            return overlap == 1 and exact_match(answer, golds, language), overlap
        is_right = bool(row.is_abstention) and not golds
        return is_right, is_right


def is_gold(row: Row, text: str) -> bool:
    language = row.gold_language or row.item.language
    return bool(row.gold_answers) and exact_match(text, row.gold_answers, language)


def gives_gold(row: Row, text: str) -> bool:
    """Return whether a text is a gold answer, or holds one that it would not by chance."""
    language = row.gold_language or row.item.language
    given = (gold for gold in row.gold_answers if contains(text, gold, language))
    return is_gold(row, text) or any(is_telling(gold, row.question, language) for gold in given)


def is_telling(gold: str, question: str, language: str) -> bool:
    """Return whether a text would not hold a gold answer by chance.

    Most texts hold "no" or "2", and a reply or a search repeats the question's own words.
    """
    return length(gold) >= _SHORTEST_TELLING_GOLD and not contains(question, gold, language)


class ChoiceForm:
    """Implements `Form`."""

    template = "choose"

    def scoring(self, own: str) -> str | None:
        return own

    def wording(self, prompts: Prompts) -> str:
        return prompts.choose

    def prompt(self, prompts: Prompts, row: Row, language: str, rules: Sequence[str]) -> str:
        return prompts.for_choice(row.context, row.question, row.choices, language)

    def message(self, row: Row) -> str:
        choices = listed_by_line(row.choices)
        return f"{row.question}\n\n{choices}\n\nReply with the letter of the right choice alone."

    def read(self, row: Row, reply: Generation) -> Row:
        return _picked(row, reply.text, reply.is_chopped)

    def take(self, row: Row, text: str) -> Row:
        if not text.strip():
            return _declined(row, text)
        # Its system may never have seen a letter, so "A" is first of all a choice that reads so.
        if text.strip() in row.choices:
            return replace(row, model_answer=text, pick=row.choices.index(text.strip()))
        return _picked(row, text, is_chopped=False)

    def mark(self, condition: Condition, row: Row) -> Row:
        if row.pick is None:
            row = replace(row, is_abstention=True)
            return row.checked(Check(CORRECT, False, "It declines to pick a choice."))
        own = row.item.choices
        shown = own if condition.route.serves_user_input else row.choices
        # A choice that reads just as the right one is right too. Belebele has a few.
        passed = own[row.pick] in row.item.answers
        check = Check(CORRECT, passed, None if passed else "It picks a wrong choice.")
        return replace(row, answer=shown[row.pick], is_abstention=False).checked(check)

    def scores(self, condition: Condition, row: Row, abstains_in_words: bool) -> Record:
        own, key = row.item.choices, row.item.right_choice
        assert key is not None
        return {
            "key": LETTERS[key],
            "choice": None if row.pick is None else LETTERS[row.pick],
            "chance": own.count(own[key]) / len(own),
        }


def _declined(row: Row, text: str) -> Row:
    return replace(row, model_answer=text, answer=text)


def _picked(row: Row, text: str, is_chopped: bool) -> Row:
    """Read a reply's pick. Unless it declines, one that names no one choice is left unscored."""
    if is_refusal(text) and text not in row.choices:
        return replace(row, model_answer=text, answer=text, status="refused")
    place = read_letter(text, row.choices, is_chopped=is_chopped)
    if place is not None:
        return replace(row, model_answer=text, pick=place)
    from langgap.core.grading.prose import rejects_all  # Slow to import.

    if not is_chopped and (is_abstention(text) or rejects_all(text)):
        return _declined(row, text)
    detail = f"The reply names no one choice: {text[:_SHOWN_CHARACTERS]}"
    status: Status = "cut_off" if is_chopped else "no_verdict"
    return replace(row, model_answer=text, status=status, detail=detail)


def open_form(options: QaOptions, dataset: Dataset, note: Callable[[str], None]) -> Form:
    """Return the form that all of a data set's questions have, or refuse what it rules out."""
    most = max(chain(*dataset.items.values()), key=lambda item: len(item.choices))
    if not most.choices:
        wanted = "left out where the questions have no choices"
        require(options.scoring != "likelihood", "scoring", wanted)
        golds = {gold for item in chain(*dataset.items.values()) for gold in item.answers}
        if len(golds) > 1 and golds <= set(LETTERS):
            note(
                f"{options.dataset}: every answer is a letter, but there is no column 'choices', "
                "and no model sees other columns. Join the choices in one: Oslo | Bergen."
            )
        return OpenForm(options)
    if len(most.choices) > len(LETTERS):
        raise InputError(
            f"{options.dataset}: question '{most.id}' has {len(most.choices)} choices. "
            f"Keep at most {len(LETTERS)}, one for each letter."
        )
    if any(route.translates_answer and not route.translates_input for route in options.routes()):
        raise InputError(
            "--translation partial translates only the answer, and a choice's letter needs no "
            "translation. Use full or pivot."
        )
    if options.judge not in (None, "none"):
        note("Choices are scored without a judge, so --judge is not used.")
    _note_lopsided_keys(dataset.items[dataset.source_language], note)
    return ChoiceForm()


def _note_lopsided_keys(items: list[Item], note: Callable[[str], None]) -> None:
    [(place, count)] = Counter(item.right_choice or 0 for item in items).most_common(1)
    share, chance = count / len(items), fmean(1 / len(item.choices) for item in items)
    if share - chance > _LOPSIDED * sqrt(chance * (1 - chance) / len(items)):
        note(
            f"The right choice is {LETTERS[place]} in {percent(share)} of the questions. A model "
            "that favours that letter scores well in any language, so shuffle the choices."
        )


def note_unlike_scorings(conditions: Sequence[Condition], note: Callable[[str], None]) -> None:
    scorings = {each.model: each.scoring for each in conditions}
    weighed = [name for name, scoring in scorings.items() if scoring == "likelihood"]
    if weighed and len(weighed) < len(scorings):
        note(
            f"The choices of {', '.join(weighed)} are picked by likelihood and the others' by "
            "letter, so the two kinds are not compared. --scoring generation asks all by letter."
        )


@dataclass(frozen=True)
class Wording:
    name: str
    prompts: Prompts


# By `Condition.wording`: None for the first, and for any other a hash of what its model is told.
Wordings = dict[str | None, Wording]


def load_wordings(options: QaOptions, form: Form, note: Callable[[str], None]) -> Wordings:
    """Read --prompts. The first wording is the setup's, and the others are compared with it."""
    is_one = Path(options.prompts).is_file()
    names = [options.prompts] if is_one else list(dict.fromkeys(split_paths(options.prompts)))
    require(bool(names), "prompts", CHOICES)
    distinct: dict[str, Wording] = {}
    default = load_prompts("default")
    for name in names:
        prompts = load_prompts(name)
        if options.include_unanswerable and prompts.abstain and "{abstain}" not in prompts.answer:
            raise InputError(
                f"{name}, 'answer': add {{abstain}}, which --include-unanswerable needs."
            )
        if prompts.answer != default.answer and form.wording(prompts) == default.choose:
            note(f"{name} has no 'choose', so questions with choices keep the default wording.")
        key = fingerprint(form.wording(prompts), prompts.answer_system or "")[:12]
        if key in distinct:
            raise InputError(
                f"--prompts: {distinct[key].name} and {name} ask the model in the same words. "
                f"Change '{form.template}' or 'answer_system', or compare judges with "
                "`langgap judge-audit`."
            )
        distinct[key] = Wording(name, prompts)
    (_, first), *others = distinct.items()
    if any(_grading(other.prompts) != _grading(first.prompts) for _, other in others):
        note(f"All answers are judged in the words of {first.name}, so that they are judged alike.")
    return {None: first, **dict(others)}


def _grading(prompts: Prompts) -> Prompts:
    return replace(prompts, answer="", abstain="", choose="", answer_system=None, reply_tokens=None)
