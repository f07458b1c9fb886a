"""Ask a server how many tokens it takes, and notice when it cuts a prompt without saying so."""

import asyncio
import re
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from langgap.core.calls.cache import Cache
from langgap.core.calls.network import client_options
from langgap.core.calls.reply import Reply
from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.models.openai.clients import Connection

if TYPE_CHECKING:
    from httpx2 import AsyncClient

# These neither state a window nor cut a prompt.
_OPENAI_HOSTS = re.compile(
    r"(.+\.)?(openai\.com|(openai|cognitiveservices|ai)\.azure\.(com|us|cn)|azure-api\.net"
    r"|cognitive\.microsoft\.com)\.?"
)
_PATIENCE_SECONDS = 2
_SMALLEST_WINDOW = 64
_PAST_HALF = (2, 3)
_FEWEST_TOKENS = 200  # Below this, prompts are so alike that counts often coincide.
_LARGE_WINDOW = 2048  # From here on, a whole prompt hardly ever hits a given count.
_ENGLISH_BYTES_PER_TOKEN = 4
_CLEARLY_MORE = 1.25


@dataclass(frozen=True)
class Stated:
    """A model's window, as its server gives it."""

    window: int
    # A reseller, such as OpenRouter, lists a window where the others report the one they run with.
    source: Literal["ollama", "server", "reseller"]


def is_openai_itself(address: str) -> bool:
    return bool(_OPENAI_HOSTS.fullmatch(urlsplit(address).hostname or ""))


def choose_window(stated: Stated | None, setting: int | None) -> int | None:
    """Return the smaller of the server's window and the user's, if either gives one."""
    return min(stated.window, setting or stated.window) if stated else setting


class Inquiry:
    """Asks about one model, of the base URL's own host only. Nothing is generated or billed."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._address = connection.address
        self._key = connection.arguments["api_key"]
        self._endpoint = connection.endpoint
        self._name = name
        self.is_open = True  # The server has not told yet, but may once it has replied.

    def learn(self, cache: Cache, model: str) -> Stated | None:
        """Return the stated window, or else the last one, so that a rerun needs no server."""
        key = fingerprint(self._address, self._name, "window")
        stored = cache.get([key]).get(key)
        known, stated = Stated(**stored) if stored else None, self.ask()
        if self.is_open or stated == known:
            return known
        cache.drop([key])
        if stated:
            cache.put(key, model, "", asdict(stated))
        return stated

    def ask(self) -> Stated | None:
        """Return the window that the server states now, if it does."""
        self.is_open = False
        stated = self._endpoint.wait_for(self._ask())
        self.is_open &= stated is None
        return stated

    async def _ask(self) -> Stated | None:
        import httpx2

        root = self._address.removesuffix("/v1")
        headers = {"Authorization": f"Bearer {self._key}"}
        try:
            client = httpx2.AsyncClient(headers=headers, timeout=None, **client_options(root))
        except InputError:  # A cached rerun needs no usable proxy.
            self.is_open = True
            return None
        async with client:
            listing, running = await asyncio.gather(
                self._fetch(client, f"{self._address}/models"),
                self._fetch(client, f"{root}/api/ps"),
            )
            if not isinstance(_part(running, "models"), list):
                return read_listing(listing, self._name)
            # Without a prompt, Ollama only loads the model, with the window that a chat would get.
            # Another program may have left it loaded with a different one.
            await self._fetch(client, f"{root}/api/generate", {"model": self._name})
            self.is_open = True
            return read_running(await self._fetch(client, f"{root}/api/ps"), self._name)

    async def _fetch(self, client: "AsyncClient", url: str, body: object = None) -> Any:
        import httpx2

        seconds = self._endpoint.settings.timeout_seconds if body else _PATIENCE_SECONDS
        try:
            async with asyncio.timeout(seconds):
                response = await client.request("POST" if body else "GET", url, json=body)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError):
            self.is_open = True
            return None
        self.is_open |= response.is_server_error or response.status_code in (407, 429)
        with suppress(ValueError, RecursionError):
            return response.json() if response.is_success else None
        return None


def read_listing(body: Any, name: str) -> Stated | None:
    """Read `/v1/models` as llama.cpp, vLLM or OpenRouter writes it."""
    models = _entries(body, "data")
    for model in models:
        is_named = name in (_part(model, "id"), *_entries(model, "aliases"))
        # llama.cpp serves its one model under any name.
        if (is_named or len(models) == 1) and (window := _window(_part(model, "meta"), "n_ctx")):
            return Stated(window, "server")
        if is_named and (window := _window(model, "max_model_len")):
            return Stated(window, "server")
        if is_named and (window := _window(model, "context_length")):
            return Stated(window, "reseller")
    return None


def read_running(body: Any, name: str) -> Stated | None:
    """Read Ollama's `/api/ps`."""
    for model in _entries(body, "models"):
        is_named = str(_part(model, "name")).lower() in (name.lower(), f"{name.lower()}:latest")
        if is_named and (window := _window(model, "context_length")):
            return Stated(window, "ollama")
    return None


def _part(body: Any, name: str) -> Any:
    return body.get(name) if isinstance(body, dict) else None


def _entries(body: Any, name: str) -> list[Any]:
    return found if isinstance(found := _part(body, name), list) else []


def _window(body: Any, name: str) -> int | None:
    found = _part(body, name)
    return found if isinstance(found, int) and found >= _SMALLEST_WINDOW else None


class CutDetector:
    """Implements `CutCheck` for one model, from the token counts in its replies.

    Ollama up to 0.24 cuts a prompt to its window. Later versions cut it to one token less, or to
    half the window and two or three tokens. A low count proves nothing by itself: tokenizers differ
    severalfold, and some services leave cached tokens out.

    A prompt was cut if its count:

    - is the stated or set window, or one less;
    - on Ollama, exceeds the window once the reply is added, or is just over half of a large window;
    - is a power of two from 2,048 up, or one less, and no other prompt counted more;
    - looks like a window, and each token would hold clearly more text than in any other prompt;
    - is the highest of the run, and prompts of clearly different lengths share it.

    The last three rest on coincidence being rare.
    """

    def __init__(self, stated: Stated | None, setting: int | None, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._catching_up = threading.Lock()
        self._stated = stated
        self.stated_window = stated.window if stated and stated.source != "reseller" else None
        self._setting = setting
        self._lock = threading.Lock()
        # Apart, since the server may have had another window when the cached replies were made.
        self._fresh, self._cached = _Counts(), _Counts()

    def catch_up(self) -> None:
        """Ask once more, after the first replies, a server that was not ready to tell."""
        with self._catching_up:
            if self._inquiry.is_open:
                self._stated = self._inquiry.ask() or self._stated
                self._inquiry.is_open = False

    def on_arrival(self, prompt: str, reply: Reply) -> Reply:
        if not _is_counted(reply):
            return reply
        size = len(prompt.encode())
        with self._lock:
            self._fresh.add(reply.input_tokens or 0, size)
        return _as_cut(reply) if self._fills_window(reply, size) else reply

    def find_cuts(self, calls: Mapping[str, tuple[str, Reply]]) -> dict[str, Reply]:
        weighed = []
        with self._lock:
            for key, (prompt, reply) in calls.items():
                if _is_counted(reply):
                    count, size = reply.input_tokens or 0, len(prompt.encode())
                    peers = self._fresh if self._fresh.has(count, size) else self._cached
                    peers.add(count, size)
                    weighed.append((key, reply, count, size, peers))
            return {
                key: _as_cut(reply)
                for key, reply, count, size, peers in weighed
                if self._fills_window(reply, size) or peers.is_ceiling(count, size)
            }

    def _fills_window(self, reply: Reply, size: int) -> bool:
        count = reply.input_tokens or 0
        windows = filter(None, (self._stated.window if self._stated else None, self._setting))
        if size > count and any(window - count in (0, 1) for window in windows):
            return True
        if not self._stated or self._stated.source != "ollama":
            return False
        window = self._stated.window
        # When a reply reaches the end of the window, Ollama drops the prompt's start and goes on.
        if count <= window < count + (reply.output_tokens or 0):
            return True
        return _LARGE_WINDOW <= window < size and count - window // 2 in _PAST_HALF


class _Counts:
    """The prompts' sizes in bytes, by the tokens that a server counted in them."""

    def __init__(self) -> None:
        self._sizes: dict[int, set[int]] = defaultdict(set)
        self._highest = 0

    def add(self, count: int, size: int) -> None:
        self._sizes[count].add(size)
        self._highest = max(self._highest, count)

    def has(self, count: int, size: int) -> bool:
        return size in self._sizes.get(count, ())

    def is_ceiling(self, count: int, size: int) -> bool:
        """Return whether a count is that of a window, and not of the prompt."""
        # No prompt has as many tokens as bytes, so a count that one such got is made up.
        if not _FEWEST_TOKENS <= count < min(self._sizes[count]):
            return False
        is_usual = 1 in (count.bit_count(), (count + 1).bit_count())
        is_half = any((count - extra).bit_count() == 1 for extra in _PAST_HALF)
        if (is_usual or is_half) and self._is_too_few(count, size):
            return True
        if count < self._highest:
            return False
        sizes = self._sizes[count]
        is_flat = max(sizes) > _CLEARLY_MORE * min(sizes)
        if is_usual:
            return is_flat or count + 1 >= _LARGE_WINDOW
        # A gateway may report one made-up count for everything.
        if len(self._sizes) < 3:
            return False
        if count % 64 == 0 or count % 50 == 0:
            return is_flat or self._is_too_few(count, size)
        return is_flat and len(sizes) > 2

    def _is_too_few(self, count: int, size: int) -> bool:
        """Return whether each token would hold clearly more text than in any other prompt."""
        others = [max(sizes) / other for other, sizes in self._sizes.items() if other != count]
        return size / count > _CLEARLY_MORE * max([_ENGLISH_BYTES_PER_TOKEN, *others])


def _is_counted(reply: Reply) -> bool:
    return (reply.input_tokens or 0) > 0 and reply.finish in ("stop", "length", "refused")


def _as_cut(reply: Reply) -> Reply:
    detail = (
        f"The server cut the prompt without saying so: it counted {reply.input_tokens:,} tokens. "
        "Give the server a larger window."
    )
    return replace(reply, text="", finish="too_long", detail=detail)
