"""The causes of failure in words, and the addresses at which the page lists their rows."""

from typing import NamedTuple
from urllib.parse import urlencode

from more_itertools import map_reduce

from langgap.core.report.cells import count_flags
from langgap.core.report.qa.conditions import Condition
from langgap.core.report.qa.results import Results
from langgap.core.report.qa.wording import OF_DATASETS, Words
from langgap.core.store.dimensions import DIMENSIONS
from langgap.core.summary import Flag, Link


class Cause(NamedTuple):
    title: str
    meaning: str
    remedy: str


# In the order of a question's way.
CAUSES = {
    "not_retrieved": Cause(
        "Not retrieved", "The answer was not in the text that the search found.", "Mend the search."
    ),
    "stale_translation": Cause(
        "Stale translation",
        "Your translation of the page lacks the answer that its original gives, or gives another.",
        "Bring that page up to date.",
    ),
    "missing_translation": Cause(
        "Missing translation",
        "You have no translation of the page, and the answer was right until a machine made one.",
        "Translate that page.",
    ),
    "lost_in_translation": Cause(
        "Lost in translation",
        "The answer was right until something was translated.",
        "Mend the translation.",
    ),
    "missed_point": Cause(
        "Missed a point",
        "A step or fact of the answer was missing or wrong.",
        "See which in the judge's reasons, and have the prompt ask for every step and condition.",
    ),
    "misread": Cause(
        "Misread",
        "The model had the evidence, and its answer was wrong or incomplete.",
        "Mend the model or its prompt.",
    ),
    "declined": Cause(
        "Declined",
        "The model gave no answer to a question that has one.",
        "Have its prompt decline less, or check what it was given.",
    ),
    "answered": Cause(
        "Not answered",
        "The reply declines, evades or is about something else.",
        "See in the judge's reasons what users ask for, and whether your documents have it.",
    ),
    "wrong_language": Cause(
        "Wrong language",
        "The answer was not in the user's language.",
        "Name the language in the prompt.",
    ),
    "terms": Cause(
        "Wrong terms",
        "The reply did not use your terms.",
        "Give them to the model in its prompt, and to any translator.",
    ),
    "grounded": Cause(
        "Invented a fact",
        "The reply states something that its sources do not back.",
        "Have its prompt keep to the sources, or add the fact to them if it is true.",
    ),
    "answered_unanswerable": Cause(
        "Invented an answer",
        "The model answered a question that the documents do not.",
        "Have its prompt decline more.",
    ),
    "failed_review": Cause("Failed review", "A reviewer fails it, and the judge did not.", ""),
    "unknown": Cause(
        "Unknown",
        "The rows do not show which part failed.",
        "It takes a judge, the text that was retrieved, the passage with the answer and, for a "
        "translation, the same questions asked untranslated.",
    ),
}
# Why a row has no reply or no score. Where that fails the user, its status is also its cause.
STATUSES = {
    "empty": Cause("Empty reply", "The reply was empty.", ""),
    "cut_off": Cause("Cut off", "The limit was hit before any answer.", "Raise --max-tokens."),
    "refused": Cause("Refused", "The model refused to answer.", ""),
    "filtered": Cause("Filtered", "A content filter blocked the call.", ""),
    "too_long": Cause("Too long", "The text did not fit.", "Use a model with a larger window."),
    "translation_failed": Cause(
        "Translation failed",
        "No usable translation came back.",
        "The view translation_health has more.",
    ),
    "no_verdict": Cause(
        "Not graded",
        "The grader could not say right or wrong, or no choice could be read.",
        "Try another --judge or --prompts, or raise --max-tokens.",
    ),
    "error": Cause(
        "Error", "The call failed, or the file has no answer.", "A rerun repeats a failed call."
    ),
}
_IN_THE_FIRST_FILTERS = ("language", "model", "translation", "translator", "is_single_call")


def cause_of(key: str, words: Words = OF_DATASETS) -> Cause:
    """Return a cause of qa_failures in words. One that is not listed is a check's name."""
    if key in words.meanings:
        return CAUSES[key]._replace(meaning=words.meanings[key])
    remedy = "State that rule in its prompt."
    of_check = Cause(f"Failed {key}", "The reply breaks your rule of that name.", remedy)
    return CAUSES.get(key) or STATUSES.get(key, of_check)


def unscored_flags(status: str, n_rows: int) -> list[Flag]:
    return count_flags(n_rows, f"{cause_of(status).title.lower()} (unscored)")


class Choice(NamedTuple):
    """An entry of a filter."""

    value: str  # For the address, so no later run may change it.
    text: str


class FailureLinks:
    """The filters of a setup's list of failures, and the addresses that set them.

    An address names the run after which it was made, and so shows the same rows in a later report.
    """

    def __init__(self, results: Results) -> None:
        self._run_id = results.latest.run_id
        alike = map_reduce(results.conditions, lambda each: each.values(_IN_THE_FIRST_FILTERS))
        self._others = [
            each
            for each in DIMENSIONS
            if any(len({own.row[each.name] for own in group}) > 1 for group in alike.values())
        ]
        self.titles = {"language": "Language", "model": "Model", "route": "Route"} | {
            each.name: each.shown_as.replace("_", " ").capitalize() for each in self._others
        }

    def filters(self, own: Condition) -> dict[str, Choice]:
        """Return the choices that single a condition out."""
        route = filter(None, [own.translation, own.translator, own.is_single_call and "single"])
        return {
            "language": Choice(own.language, own.language_name),
            "model": Choice(own.model, own.model),
            "route": Choice(" ".join(map(str, route)), str(own.how)),
        } | {
            each.name: Choice(own.row[each.name] or "none", own.row[each.shown_as] or "none")
            for each in self._others
        }

    def to(self, own: Condition, figure: str, *, cause: str | None = None, check: str = "") -> Link:
        """Link a figure to the failures of a condition, perhaps of one cause or one check."""
        filters = self.filters(own) | ({"check": Choice(check, check)} if check else {})
        filters |= {"cause": Choice(cause, cause_of(cause).title)} if cause else {}
        values = {name: each.value for name, each in filters.items()}
        address = urlencode({"after": self._run_id, "section": "failures"} | values)
        subject = ", ".join(each.text for each in filters.values())
        return Link(f"#{address}", f"{figure}: see the failures of {subject}")
