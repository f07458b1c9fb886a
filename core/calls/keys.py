"""Find keys, and keep them out of messages, replies and the request fields that are shown."""

import html
import os
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies

from langgap.core.calls.reply import Reply
from langgap.core.errors import InputError
from langgap.core.files.digest import short_hash

MASK = "[key]"

_IS_MASKED = re.compile(r"\[key( [0-9a-f]{8})?\]")
_SECRET_NAME = re.compile(
    r"(key|token|auth|authorization|bearer|cookie|signature|jwt|pwd|connection.?string)$"
    r"|api.?keys|secret|passw|passphrase|credential",
    re.IGNORECASE,
)
_ORDINARY_NAME = re.compile(
    r"(cache|idempotency|routing).?key$|(eos|bos|pad|unk|sep|stop|start|end).?token$", re.IGNORECASE
)
_SECRET_VALUE = re.compile(
    r"\b(sk|pk|gsk|xai|hf|pplx|nvapi)[-_](?=[\w-]*\d)[\w-]{12,}|\bsk-[\w-]{8,}"
    r"|\bBearer \S{8,}|\bAIza[\w-]{20,}|\beyJ[\w-]+\.[\w.-]+"
    r"|(?<=://)[^/\s:@]*:[^/\s@]+(?=@)|(?i:(?<=key=)|(?<=token=)|(?<=sig=))[^&;\s]{6,}"
)
_RANDOM_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w-]{0,16}[A-Za-z0-9]{32,}[\w=-]*")
_SECRET_PARAMETER = re.compile(
    r"^((access|auth).?)?code$|(^|[_-])(sig|pass|pw|pin|sas|sid|session|ticket)$", re.IGNORECASE
)
_UNLIKE_A_WORD = re.compile(r"(?=.*([A-Za-z]\d+[A-Za-z]+\d|[a-z][A-Z]+[a-z]+[A-Z]))[!-~]{12,}")
_SHORTEST_ECHO = 12  # Anything shorter might as well be part of an answer.


class Keys:
    """The keys that a run has used. `read_secret` gives a Secret block's value by its name."""

    def __init__(self, read_secret: Callable[[str], str | None] = lambda name: None) -> None:
        self._read_secret = read_secret
        self._used: set[str] = set()

    def find(self, variable: str, *, is_secret: bool = True) -> str | None:
        key, source = os.environ.get(variable, "").strip(), variable
        if not key and (block := _block_name(variable)):
            key, source = (self._read_secret(block) or "").strip(), f"The Secret block {block}"
        if not key:
            return None
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{source} holds a character that no key has. Copy it again.")
        if is_secret:
            self._used.add(key)
        return key

    def require(self, variable: str) -> str:
        if key := self.find(variable):
            return key
        if not (block := _block_name(variable)):
            raise InputError("api_key_env must name a variable that is set, such as MY_API_KEY.")
        raise InputError(
            f"{variable} is not set. Export it, or put it in .env or in a Prefect Secret block "
            f"named {block}."
        )

    def add(self, keys: Iterable[str]) -> None:
        """Also hide keys that came from elsewhere."""
        self._used.update(keys)

    def hide(self, text: str) -> str:
        # A placeholder such as "x" would blank out ordinary words.
        return _hidden(text, {*self._used, *_proxy_logins()}, shortest=6)

    def quote(self, message: str) -> str:
        """Return a service's message as one short line. Some services echo the key."""
        return " ".join(self.hide(message).split())[:300].encode(errors="replace").decode()


def _proxy_logins() -> list[str]:
    """A proxy's error page may repeat the request, with its login."""
    addresses = (each for each in getproxies().values() if "@" in each)
    logins = (each.rpartition("@")[0].split("://")[-1] for each in addresses)
    return [found for each in logins for found in secrets_in_address(f"//{quote(each, '%:')}@h")]


def _hidden(text: str, keys: Collection[str], shortest: int) -> str:
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= shortest:
            text = _spellings(key).sub(MASK, text)
    return text


@lru_cache(maxsize=256)
def _spellings(key: str) -> re.Pattern[str]:
    """Match a key as it is, or as escaped for an address, JSON or HTML, also twice over."""

    def spelled(sign: str) -> str:
        if sign.isascii() and sign.isalnum():
            return sign
        ways = ["".join(f"%(?:25)?{byte:02x}" for byte in sign.encode(errors="replace"))]
        ways += [rf"\\{{1,2}}u{ord(sign):04x}", rf"&#0*{ord(sign)};", rf"&#x0*{ord(sign):x};"]
        ways += [html.escape(sign), r"\+"] if sign in "&<>\"' " else []
        # A form's parser reads a plus as a space.
        plain = "[+ ]" if sign == "+" else re.escape(sign)
        return rf"(?:(?i:{'|'.join(ways)})|\\{{0,3}}{plain})"

    return re.compile("".join(map(spelled, key)))


def _block_name(variable: str) -> str | None:
    # Anything else is more likely a key than a variable's name, so it is neither sent nor shown.
    is_name = variable.isupper() and re.fullmatch(r"[A-Z0-9_]+", variable)
    return variable.lower().replace("_", "-") if is_name else None


def masked(value: Any, name: str = "", *, is_secret: bool = False) -> Any:
    """Return JSON without its keys, which are known by their field's name or by their shape."""
    is_ordinary = bool(_ORDINARY_NAME.search(name))
    is_secret = is_secret or bool(_SECRET_NAME.search(name) and not is_ordinary)
    if isinstance(value, dict):
        return {field: masked(each, field, is_secret=is_secret) for field, each in value.items()}
    if isinstance(value, list):
        return [masked(each, name, is_secret=is_secret) for each in value]
    if not (value and isinstance(value, str)):
        return value
    if is_secret:
        return MASK
    if (rest := _SECRET_VALUE.sub(MASK, value)) != value:
        return rest
    # It may as well be an id, and then two runs that differ in it must not look alike.
    is_random = not is_ordinary and _RANDOM_VALUE.fullmatch(value)
    return f"[key {short_hash(value)[:8]}]" if is_random else value


def secrets_in(value: Any) -> list[str]:
    """Return the keys that `masked` takes out, both whole and without words such as "Bearer"."""
    pairs = zip(_texts(value), _texts(masked(value)), strict=True)
    hidden = [text for text, shown in pairs if text != shown]
    parts = [found[0] for text in hidden for found in _SECRET_VALUE.finditer(text)]
    return [*hidden, *(part.split()[-1] for part in [*parts, *hidden] if part.strip())]


def secrets_in_address(url: str) -> list[str]:
    """Return an address's login, also as the header that it is sent in, and any keys after it.

    Only what is named or shaped like a key is taken from the rest, since `mode=short` is no secret.
    """
    parts = urlsplit(url)
    found = [each for each in parts.path.split("/") if masked(each) != each]
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        login = f"{user}:{password}"
        found += [password or user, login, b64encode(login.encode()).decode().rstrip("=")]
    for name, _, written in (each.partition("=") for each in parts.query.split("&")):
        value = unquote(written)
        is_secret = _SECRET_PARAMETER.search(name) or _UNLIKE_A_WORD.fullmatch(value or name)
        if is_secret or masked(value, name) != value:
            found += [value, f"{name}={value}"] if value else [name] * (len(name) >= _SHORTEST_ECHO)
    return found


def without_echoes(reply: Reply, secrets: Collection[str]) -> Reply:
    """Return a reply without the keys that the service repeats in its text or its model's name."""
    hide = partial(_hidden, keys=secrets, shortest=_SHORTEST_ECHO)
    if name := reply.sent.get("served_by"):
        reply = replace(reply, sent=reply.sent | {"served_by": hide(name)})
    return replace(reply, text=hide(reply.text), detail=reply.detail and hide(reply.detail))


def is_masked(value: Any) -> bool:
    return any(_IS_MASKED.search(text) for text in _texts(value))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
