"""Find keys, and keep them out of messages."""

import os

from langgap.core.errors import InputError


class Keys:
    """The keys that a run has used."""

    def __init__(self) -> None:
        self._used: set[str] = set()

    def find(self, variable: str) -> str | None:
        key = os.environ.get(variable, "").strip()
        if not key:
            return None
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} holds a character that no key has. Copy it again.")
        self._used.add(key)
        return key

    def require(self, variable: str) -> str:
        if key := self.find(variable):
            return key
        if not variable.replace("_", "").isalnum() or not variable.isupper():
            # This is more likely a key than a variable's name, so it is not repeated.
            raise InputError("api_key_env must name a variable that is set, such as MY_API_KEY.")
        raise InputError(f"{variable} is not set. Export it, or put it in .env.")

    def quote(self, message: str) -> str:
        """Return a service's message as one short line. Some services echo the key."""
        for key in self._used:
            if len(key) >= 6:  # A placeholder such as "x" would blank out ordinary words.
                message = message.replace(key, "[key]")
        return " ".join(message.split())[:300].encode(errors="replace").decode()
