"""Tell the language of each user in a log."""

from collections.abc import Sequence

from langgap.core.text.language_id import detect_language


def identify(texts: Sequence[str]) -> list[str | None]:
    """Return the language of each text, or None where it cannot be told."""
    found = {text: detect_language(text) for text in set(texts)}
    return [found[text] for text in texts]
