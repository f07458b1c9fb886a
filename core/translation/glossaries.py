"""Keep a team's terms in one DeepL glossary, since a free account may hold no more.

It is named after the terms, so later runs and other workers find it, and it gains a dictionary for
each pair of languages that needs one.
"""

import logging
import re
from contextlib import suppress

import deepl
from deepl.api_data import MultilingualGlossaryDictionaryEntries as Dictionary
from deepl.api_data import MultilingualGlossaryInfo

from langgap.core.calls.endpoint import PassingFault
from langgap.core.errors import RunStopped

__all__ = ["Dictionary", "provide"]

logger = logging.getLogger(__name__)


def provide(sdk: deepl.DeepLClient, edition: str, wanted: Dictionary) -> str | None:
    """Return the id of a glossary that holds a dictionary, or None if DeepL refuses that."""
    name = f"langgap {edition}"
    same = [each for each in _own(sdk) if each.name == name]
    try:
        for each in same:
            if _holds(each, wanted):
                return each.glossary_id
        for each in same:
            with suppress(deepl.GlossaryNotFoundException):
                sdk.replace_multilingual_glossary_dictionary(each, wanted)
                return each.glossary_id
        made = sdk.create_multilingual_glossary(name, [wanted])
    except deepl.QuotaExceededException:
        if not (own := _own(sdk)):
            raise RunStopped(
                "The DeepL account has no room for a glossary of [terms] (HTTP 456). Delete one "
                "of your own, use a paid key, or choose a model as --translator."
            ) from None
        if all(each.name != name for each in own):
            with suppress(deepl.GlossaryNotFoundException):
                sdk.delete_multilingual_glossary(own[0])
        raise PassingFault("DeepL had no room for a glossary.", is_free=True) from None
    except deepl.DeepLException as error:
        if error.http_status_code != 400:
            raise
        pair = f"{wanted.source_lang} to {wanted.target_lang}"
        logger.warning(
            f"DeepL takes no glossary from {pair}, and translates without [terms]. {error}"
        )
        return None
    # Workers may have made the same one at once. All of them take the first.
    first = next((each for each in _own(sdk) if each.name == name and _holds(each, wanted)), made)
    if first.glossary_id != made.glossary_id:
        sdk.delete_multilingual_glossary(made)
    return first.glossary_id


def _own(sdk: deepl.DeepLClient) -> list[MultilingualGlossaryInfo]:
    """Return the glossaries that langgap has made, the oldest first."""
    listed = sdk.list_multilingual_glossaries()
    own = (each for each in listed if re.fullmatch(r"langgap [0-9a-f]{16}", each.name))
    return sorted(own, key=lambda each: (each.creation_time, each.glossary_id))


def _holds(glossary: MultilingualGlossaryInfo, wanted: Dictionary) -> bool:
    pairs = ((each.source_lang.upper(), each.target_lang.upper()) for each in glossary.dictionaries)
    return (wanted.source_lang, wanted.target_lang) in pairs
