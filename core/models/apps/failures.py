"""Find the failure in a reply whose status says success."""

import re
from typing import Any

from langgap.core.files.json_files import entries_as_texts
from langgap.core.models.apps.paths import Paths, search
from langgap.core.models.apps.streams import NAME_FIELDS, events_of, kinds_of, promises_end

_FAILED = re.compile(r"(?!tool)(\w+\.|run_?)?(error|abort(ed)?|fail(ed|ure)?|timed?[_ -]?out)")
_UNFINISHED = {"accepted", "queued", "pending", "processing", "running", "in_progress"}
_ERROR_FIELD = re.compile(r"(?i)err(ors?)?_?(code|msg|message|text)?")
_NO_ERROR = {"0", "200", "ok", "success", "none", "false"}
_CODE_FIELDS = ("code", "status", "status_code", "statusCode")
_MESSAGE_FIELDS = ("code", "message", "msg", "detail")
# An exception, passed on in the place of the answer.
_EXCEPTION = re.compile(r"\s*(\*\*ERROR\*\*:|Traceback \(most recent|Error code: \d{3} -)")
_LIKE_AN_EXCEPTION = re.compile(
    r"(?i)\W{0,4}(error(\**:|\])|(an (unexpected )?error (has )?occurred|internal server error)"
    r"(:|\W*$)|(?-i:[A-Za-z][\w.]*(Error|Exception))(?=: ))"
)


def reported_failure(paths: Paths, reply: Any, question: str) -> str | None:
    """Return what a reply, or an event of its stream, says has gone wrong."""
    events, own_path = events_of(reply) or [reply], paths.settings.error
    pieces = {place: piece for place, piece in paths.pieces(reply).items() if piece.strip()}
    last = max(pieces, default=-1)
    for place, event in enumerate(events):
        if found := own_path and search(own_path, event):
            return _words(event, found)
        if place < last and place not in pieces and _is_step(event):
            continue  # The app got over whatever befell it.
        for each in paths.holders(event):
            if _says_it_failed(each) or (not own_path and _has_error(each, place <= last)):
                return _words(each)
    if not (own_path and pieces):
        for kind in (kind for each in paths.holders(reply) for kind in kinds_of(each)):
            if kind in _UNFINISHED:
                return f"Its status is {kind}"
    *earlier, ending = pieces.values() or [""]
    whole = "".join(pieces.values())
    if paths.settings.stream == "last":
        whole, ending = ending, ending.removeprefix("".join(earlier[-1:]))
    for text in (whole, ending) if len(ending.split()) > 1 else (whole,):
        label = _EXCEPTION.match(text) or (not own_path and _LIKE_AN_EXCEPTION.match(text))
        if label and label[0].strip(" \n*") not in question:  # The user may ask what it means.
            return text
    return "Its text was broken off" if paths.finish(reply) == "error" else None


def _is_step(event: Any) -> bool:
    """Return whether an event has a name, and it is not that of a failure."""
    names = kinds_of(event, NAME_FIELDS)
    return bool(names) and not any(map(_FAILED.fullmatch, names))


def _says_it_failed(holder: dict[str, Any]) -> bool:
    is_denied = holder.get("success") is False or holder.get("ok") is False
    kinds = kinds_of(holder) + kinds_of(holder, ["finish_reason"])
    return is_denied or holder.get("error") is True or any(map(_FAILED.fullmatch, kinds))


def _has_error(holder: dict[str, Any], is_answered: bool) -> bool:
    """Guess from the fields. Beside an answer, only HTTP's codes are known to mean a failure."""
    code = holder.get("code")
    is_odd = type(code) is int and code not in (0, 1, 200) and holder.keys() & {"message", "msg"}
    has_bad_status = any(re.fullmatch(r"[45]\d\d", str(holder.get(name))) for name in _CODE_FIELDS)
    errors = " ".join(entries_as_texts(_errors(holder))).lower().split()
    return has_bad_status or bool(is_odd and not is_answered) or not _NO_ERROR.issuperset(errors)


def _errors(holder: dict[str, Any]) -> list[Any]:
    return [value for name, value in holder.items() if _ERROR_FIELD.fullmatch(name)]


def _words(event: Any, found: Any = None) -> str:
    fields = [*map(event.get, _MESSAGE_FIELDS), *_errors(event)] if isinstance(event, dict) else []
    said = [each for each in (found, *fields) if each and each is not True]
    return " ".join(dict.fromkeys(entries_as_texts(said or event)))


def is_cut_short(paths: Paths, reply: Any, *, expects_end: bool) -> bool:
    """Return whether a stream closed before its end, as far as that can be told."""
    if (events := events_of(reply)) is None or paths.has_ended(reply):
        return False
    return not events or expects_end or bool(paths.settings.end) or any(map(promises_end, events))
