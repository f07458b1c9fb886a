"""DeepL's codes for languages and their variants."""

from collections.abc import Iterable
from contextlib import suppress

import deepl
import langcodes

from langgap.core.calls.network import client_options, may_pass
from langgap.core.text.languages import base_language, is_same_language

# Those that the SDK does not declare. They count only where the account's list cannot be had.
USUAL_VARIANTS = ("DE-CH", "FR-CA")

_CODES = {"no": "NB", "fil": "TL", "ku": "KMR", "kok": "GOM"}
_DARI = "fa-AF"
_PATIENCE_SECONDS = 10


def source_code(language: str) -> str:
    base = base_language(language)
    return "PRS" if is_same_language(language, _DARI) else _CODES.get(base, base.upper())


def nearest_code(language: str) -> str:
    """Return the nearest target that every account has. Bare `en` and `pt` are US and Brazil."""
    code, full = source_code(language), langcodes.get(language).maximize()
    if code == "EN":
        return "EN-US" if full.territory in ("US", "CA") else "EN-GB"
    if code == "PT":
        return "PT-BR" if full.territory == "BR" else "PT-PT"
    if code == "ES" and full.territory != "ES":
        return "ES-419"
    return "ZH-HANT" if code == "ZH" and full.script == "Hant" else code


def exact_code(language: str, codes: Iterable[str]) -> str | None:
    """Return the code that stands for a language with its region and script, if one does."""
    valid = filter(langcodes.tag_is_valid, codes)
    tags = {code.upper(): langcodes.standardize_tag(code, macro=True) for code in valid}
    return next((code for code, tag in tags.items() if is_same_language(language, tag)), None)


def list_targets(sdk: deepl.DeepLClient, key: str) -> list[str]:
    """Return the account's targets. The SDK knows only the older list, which may lack new ones."""
    import httpx2

    url = f"{sdk.server_url.rstrip('/')}/v3/languages?resource=translate_text&include=beta"
    headers = {"Authorization": f"DeepL-Auth-Key {key}"}
    with suppress(httpx2.HTTPError):
        reply = httpx2.get(url, headers=headers, timeout=_PATIENCE_SECONDS, **client_options(url))
        if reply.is_success:
            return [str(each["lang"]) for each in reply.json() if each["usable_as_target"]]
        if reply.is_client_error and not may_pass(reply.status_code):
            return [each.code for each in sdk.get_target_languages()]
    return []
