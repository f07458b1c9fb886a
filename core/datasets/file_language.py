"""Settle the language of a user's file that names none, and doubt one that its text contradicts."""

from collections.abc import Iterator
from typing import TypedDict

from more_itertools import map_reduce

from langgap.core.datasets.table import Parsed, Record
from langgap.core.text.language_id import Votes
from langgap.core.text.languages import ENGLISH, language_name

_FEWEST_VOTES = 3  # With fewer from the questions, their passages vote too.


class Reading(TypedDict):
    language: str  # Of the records that name none.
    is_found: bool  # Whether it is by their text that this is not English.
    remarks: list[str]  # Each follows the file's name.


def read_language(parsed: Parsed, requested: str | None, checks_passages: bool) -> Reading:
    """Tell a file's language, and what to remark. `requested` is the run's, if it has only one."""
    language = ENGLISH
    remarks: list[str] = []
    for stated, records in map_reduce(parsed["records"], lambda each: each["language"]).items():
        questions = [record["question"] for record in records]
        passages = _passages(parsed, records) if checks_passages else []
        votes = Votes(questions)
        if votes.count < _FEWEST_VOTES and not parsed.get("context_language"):
            votes = Votes([*questions, *passages])
        if not (own := stated or _as_requested(votes, requested, parsed["is_table"])):
            own = votes.winner() or ENGLISH
            remarks += _on_guess(votes, parsed["is_table"])
        if other := votes.instead_of(own):
            remarks.append(
                f"the questions are given as {language_name(own)}, but seem to be in "
                f"{language_name(other)}. They are reported as {own}: check "
                f"{_place(parsed['is_table']) if stated else '--languages'}."
            )
        else:
            remarks += _on_passages(Votes(passages), own, parsed.get("context_language"))
        language = language if stated else own
    is_found = language != ENGLISH and (parsed["is_table"] or not requested)
    return Reading(language=language, is_found=is_found, remarks=list(dict.fromkeys(remarks)))


def _passages(parsed: Parsed, records: list[Record]) -> list[str]:
    return list(filter(None, (parsed["contexts"].get(each["passage"]) for each in records)))


def _as_requested(votes: Votes, requested: str | None, is_table: bool) -> str | None:
    """Return the requested language, if it may stand for one that the file does not name.

    SQuAD's format has no field for it. A table's request may be for a translation, and counts
    only where the text allows it.
    """
    if not (requested and is_table) or requested == ENGLISH:
        return requested
    return None if _is_english(votes) or votes.instead_of(requested) else requested


def _is_english(votes: Votes) -> bool:
    return not votes.count or votes.winner() == ENGLISH or votes.share(ENGLISH) == 1


def _on_guess(votes: Votes, is_table: bool) -> Iterator[str]:
    if _is_english(votes):
        return
    remedy = f"If that is wrong, add {_place(is_table)}."
    if found := votes.winner():
        yield f"no language is named, and the text is read as {language_name(found)}. {remedy}"
    else:
        yield (
            f"no language is named, so English is assumed, but some questions seem to be in "
            f"{language_name(next(each for each in votes.leaders() if each != ENGLISH))}. {remedy}"
        )


def _on_passages(votes: Votes, own: str, stated: str | None) -> Iterator[str]:
    if not (other := votes.instead_of(stated or own)):
        return
    found = f"seem to be in {language_name(other)}"
    if stated:
        yield f"the passages are given as {language_name(stated)}, but {found}. Check the column."
    else:
        yield (
            f"the passages of the questions in {language_name(own)} {found}. If that is meant, "
            f"add --context-language {other}."
        )


def _place(is_table: bool) -> str:
    return "the column 'language'" if is_table else "the top-level key 'language'"
