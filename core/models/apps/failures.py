"""Find the failure in a reply whose status says success, and those that will hit every question."""

import re
from typing import Any

from langgap.core.files.json_files import entries_as_texts
from langgap.core.models.apps.paths import Paths, search
from langgap.core.models.apps.streams import end_flags, events_of, kinds_of, promises_end

_FAILED = re.compile(r"(\w+\.|run_?)?(error|abort(ed)?|fail(ed|ure)?)")
_UNFINISHED = {"accepted", "queued", "pending", "processing", "running", "in_progress"}
_MESSAGE_FIELDS = ("code", "error", "errors", "errorText", "message", "msg", "detail")
# An exception, passed on in the place of the answer.
_EXCEPTION = re.compile(r"\s*(\*\*ERROR\*\*:|Traceback \(most recent|Error code: \d{3} -)")
_LIKE_AN_EXCEPTION = re.compile(
    r"(?i)\W{0,4}(error(\**:|\])|(an (unexpected )?error (has )?occurred|internal server error)"
    r"(:|\W*$))"
)

# Codes and prose alike: a space also stands for an underscore.
_REMEDIES = {
    re.compile(words.replace(" ", "[ _]"), re.IGNORECASE): remedy
    for words, remedy in {
        r"insufficient (quota|balance|credit|funds)|credit balance|out of credits|^HTTP 402"
        r"|quota.{0,60}(exceeded|exhausted)|exceeded.{0,20}quota": (
            "Its quota or credit is spent. Add some, and run again."
        ),
        r"(invalid|incorrect|no valid).{0,20}(api key|credentials)|provider not initiali[sz]e"
        r"|api key.{0,10}(invalid|not valid|expired)|authentication error": (
            "A key is wrong or missing: the app's own, or that in the headers of {section}."
        ),
        r"not support (blocking|non.?stream)|only supports? stream|stream\W* must be.{0,8}true": (
            "It only streams. Ask for a stream in the body of {section}."
        ),
    }.items()
}
_MAY_PASS = re.compile(r"(?i)\b429\b|rate.?limit|minute|second")


def reported_failure(paths: Paths, reply: Any, question: str) -> str | None:
    """Return what a reply, or an event of its stream, says has gone wrong."""
    events, own_path = events_of(reply) or [reply], paths.settings.error
    pieces = {place: piece for place, piece in paths.pieces(reply).items() if piece.strip()}
    last = max(pieces, default=-1)
    for place, event in enumerate(events):
        found = own_path and search(own_path, event)
        # A field named `error` may be only a warning, if the answer comes with it or after it.
        is_likely = place > last and not own_path and _has_error_field(event)
        if found or is_likely or _says_it_failed(event):
            fields = map(event.get, _MESSAGE_FIELDS) if isinstance(event, dict) else ()
            said = [each for each in (found, *fields) if each and each is not True]
            return " ".join(dict.fromkeys(entries_as_texts(said or event)))
    if not pieces:
        return next((f"Its status is {k}" for k in kinds_of(reply) if k in _UNFINISHED), None)
    *earlier, ending = pieces.values()
    whole = "".join(pieces.values())
    if paths.settings.stream == "last":
        whole, ending = ending, ending.removeprefix("".join(earlier[-1:]))
    label = _EXCEPTION.match(whole) or (not own_path and _LIKE_AN_EXCEPTION.match(whole))
    if label and label[0].strip(" \n*") not in question:  # The user may ask what it means.
        return whole
    return ending if _EXCEPTION.match(ending) and len(ending.split()) > 1 else None


def _says_it_failed(event: Any) -> bool:
    if not isinstance(event, dict):
        return False
    is_flagged = event.get("error") is True or event.get("success") is False
    is_named = any(map(_FAILED.fullmatch, kinds_of(event))) or "error" in end_flags(event)
    is_a_tools = any("tool" in kind for kind in kinds_of(event))  # An agent can get over that.
    return (is_flagged or is_named) and not is_a_tools


def _has_error_field(event: Any) -> bool:
    if not isinstance(event, dict):
        return False
    code = event.get("code")
    has_bad_code = type(code) is int and code not in (0, 1, 200) and "message" in event
    return has_bad_code or bool(event.get("error") or event.get("errors"))


def is_cut_short(paths: Paths, reply: Any, *, expects_end: bool) -> bool:
    """Return whether a stream closed before its end, as far as that can be told."""
    if (events := events_of(reply)) is None or any(map(paths.is_end, reversed(events))):
        return False
    return not events or expects_end or bool(paths.settings.end) or any(map(promises_end, events))


def remedy_for(failure: str, asked: str, section: str, *, is_final: bool) -> str | None:
    """Return the remedy, if a failure has a cause that no question can escape.

    Words that were `asked` are no sign, since an app may repeat them. A quota may be one by the
    minute, until the last attempt has failed.
    """
    if not is_final and _MAY_PASS.search(failure) and "insufficient" not in failure.lower():
        return None
    for words, remedy in _REMEDIES.items():
        if any(found[0].lower() not in asked.lower() for found in words.finditer(failure)):
            return remedy.format(section=section)
    return None
