"""The check `answered`: which replies without a gold answer need no judge, and which decline."""

from dataclasses import replace

import regex

from langgap.core.grading.grader import ANSWERED, DECLINED, Verdicts
from langgap.core.qa.rows import Row
from langgap.core.text.replies import is_abstention, is_refusal
from langgap.core.text.scripts import length

_LONGEST_PHRASE = 30  # By `length`.
_END = regex.compile(r"(?r)\W*\Z")
# Asked "Is breakfast included?" or "Do you take PayPal?", these are a plain no.
_MAY_ANSWER = regex.compile(r"(?i)^\W*(?:not|incontestable)\b|対応")


def with_fixed_decline(row: Row) -> Row:
    """Mark a reply as a decline only if it is one whatever was asked. The judge reads the rest.

    The fixed phrases are fullest in English. So a refusal gets the same checks here as one that
    only the judge can find, or the checks' rates would differ by language.
    """
    if row.model_answer is None or row.status not in ("ok", "refused"):
        return row
    if not (reply := row.model_answer.strip()):  # As likely an outage as a decline.
        return replace(row, status="empty", is_abstention=None)
    is_fixed = (is_refusal(reply) or _is_bare_phrase(reply)) and not _MAY_ANSWER.search(reply)
    return replace(row, status="ok", is_abstention=is_fixed or None)


def with_judges_decline(row: Row, verdicts: Verdicts) -> Row:
    """Mark a decline by the judge's word. Where that conflicts, its reasoned `answered` stands."""
    if row.is_abstention:
        return row
    answered, declined = verdicts.get(ANSWERED), verdicts.get(DECLINED)
    if answered and answered.is_yes is not False:
        return replace(row, is_abstention=False if answered.is_yes else None)
    return replace(row, is_abstention=declined.is_yes if declined else None)


def _is_bare_phrase(reply: str) -> bool:
    """Tell "The text does not say" from "The text does not mention a fee", which may answer."""
    words = _END.sub("", reply, count=1)
    is_short = length(words) <= _LONGEST_PHRASE
    return is_short and is_abstention(words) and not is_abstention(words[:-1])
