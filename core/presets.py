"""The QA paper's four experiments, two runs each, as in examples/paper-tables.sh."""

from typing import Any

_PAPER = {"prompts": "paper", "judge": "self", "temperature": 1.0}
_TRANSLATED = _PAPER | {"translation": "full,partial", "translator": "self", "single_call": True}
_XQUAD = "es,de,el,ru,tr,ar,vi,th,zh,hi"

PRESETS: dict[str, dict[str, Any]] = {
    "document-qa/paper-1-english": _PAPER | {"dataset": "xquad", "languages": "en", "repeats": 10},
    "document-qa/paper-1-languages": _PAPER | {"dataset": "xquad", "languages": _XQUAD},
    "document-qa/paper-2-english": _PAPER | {"dataset": "squad", "repeats": 10},
    "document-qa/paper-2-translated": _TRANSLATED | {"dataset": "squad", "languages": "nl,de,he"},
    "document-qa/paper-3-english": _PAPER | {"languages": "en", "sample": "all", "repeats": 10},
    "document-qa/paper-3-translated": _TRANSLATED | {"languages": "nl,de", "sample": "all"},
    "document-qa/paper-4-hebrew": _PAPER | {"dataset": "heq"},
    "document-qa/paper-4-translated": _TRANSLATED | {"dataset": "heq", "languages": "en"},
}
