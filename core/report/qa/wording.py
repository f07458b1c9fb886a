"""What a report says differently of a data set and of a log, whose questions have no answers."""

from collections.abc import Mapping
from typing import NamedTuple

_UNAUDITED = (
    "The judge could not be audited, and one that accepts anything would pass every language. {}, "
    "or check it yourself and give --audit 0."
)
_UNCHECKED = "Some replies came without sources, and what they invent could overturn it."
_SERVED = "A user is served by a reply that passes every check."


class Words(NamedTuple):
    """The defaults are for a data set."""

    # By the reason of an undecided verdict, what would settle it.
    obstacles: Mapping[str | None, str] = {
        "untrusted_grader": "The judge failed its audit. Try another --judge.",
        "unaudited_grader": _UNAUDITED.format(
            "Add questions with other answers, or a counterexample to each rule"
        ),
        "contradicted_grader": "Your labels contradict the judge. Try another --judge, or label "
        "more.",
        "unchecked_replies": f"{_UNCHECKED} Return sources with each reply, give --documents, or "
        "leave grounded out of --checks.",
        "too_many_failed": "The questions that have no score could overturn it. The view "
        "qa_unscored says why they have none.",
        "no_shared_questions": "No question has an id of the baseline. Give translations its ids.",
    }
    meanings: Mapping[str, str] = {}  # Of causes of failure, where they are not the usual ones.
    translated: str = "machine-translated test"
    outdated: str = "data set edited since"
    outdated_warning: str = "Some scores of {} are from **before {} or its documents were edited**."
    served: str = f"{_SERVED} Accuracy, the share that is right, is given where it differs."
    unscored: str = (
        "These were not graded. Where one language has many, its accuracy rests on different "
        "questions from the others."
    )
    if_enough: str = ", if the data set has them"
    counterpart: str = "the same question in the baseline language"
    counterpart_filter: str = "In the baseline"
    masked: str = ""


OF_DATASETS = Words()
OF_LOGS = Words(
    obstacles={
        **OF_DATASETS.obstacles,
        "unaudited_grader": _UNAUDITED.format("Give more logs"),
        "unchecked_replies": f"{_UNCHECKED} Keep the sources with each reply, as [] where there "
        "were none. Or give --documents, or leave grounded out of --checks.",
        "unplaced_rows": "Too many rows were left out, and they could overturn it. Log each row's "
        "language or its conversation's id, and mend bad rows. For follow-ups, put {messages} or "
        "{session} in the app's body.",
        "no_shared_questions": "One side has no rows to compare. Give a longer --since, or more "
        "logs.",
    },
    meanings={
        "not_retrieved": "The search found nothing of what its twin was served from.",
        "declined": "The reply gave no answer, rightly or not.",
    },
    translated="machine-translated twins",
    outdated="earlier logs",
    outdated_warning="Some scores of {} are from **earlier rows of {}**, or other documents.",
    served=f"{_SERVED} Whether it is right was **not checked**.",
    unscored="These were not graded.",
    if_enough="",
    counterpart="its twin",
    counterpart_filter="Its twin",
    masked="E-mail addresses and phone, card and account numbers are masked here, but not there.",
)
