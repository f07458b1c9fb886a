"""Read a model's reply to a vocabulary item. None means that it gives no answer, or two."""

from langgap.core.vocab.reading_choice import read_choice, rejects_all
from langgap.core.vocab.reading_yes_no import read_yes_no

__all__ = ["read_choice", "read_yes_no", "rejects_all"]
