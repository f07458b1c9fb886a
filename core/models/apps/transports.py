"""Reach an app: at its address, or as a Python function."""

import asyncio
import codecs
import inspect
import json
import logging
import pkgutil
import re
import string
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote, urlsplit

import httpx2
from pydantic import TypeAdapter

from langgap.core.calls.endpoint import PassingFault, retry_after
from langgap.core.calls.keys import Keys, secrets_in, secrets_in_address
from langgap.core.calls.network import check_proxy_status, client_options, connection_fault
from langgap.core.calls.reply import Reply
from langgap.core.errors import InputError, RunStopped
from langgap.core.models.apps import streams
from langgap.core.models.apps.paths import unescaped
from langgap.core.models.apps.section import PLACEHOLDERS, Values, fill, marks_in
from langgap.core.settings import AppSettings
from langgap.core.store.interrupts import in_background

_USUAL_BODY = {"question": "{question}", "language": "{language}"}
_MOST_BYTES = 2**25
_LAST_EVENT = re.compile(rb"[\r\n]data: ?\[DONE\]\s+$")
_SECONDS_TO_CLOSE = 0.5  # After that event. A connection that the app closes can be used again.
_PLAIN_IN_HEADER = " " + string.punctuation.replace("%", "")
_ANY_VALUE: TypeAdapter[Any] = TypeAdapter(Any)


class SectionFault(Exception):
    """A failure that points to a wrong section, unless the app has answered other questions."""


class Arrival(NamedTuple):
    reply: Reply
    times: Sequence[float] = ()  # The seconds after which each event of a stream came.


class Transport(Protocol):
    address: str  # Without a secret.
    marks: set[str]  # Those that a request holds.

    async def send(self, values: Values) -> Arrival:
        """Make one attempt. Raise PassingFault, SectionFault or RunStopped if it fails."""

    async def close(self) -> None: ...


class HttpTransport:
    """Implements `Transport`. It follows no redirect, which could carry a secret elsewhere."""

    def __init__(self, settings: AppSettings, variables: Values, keys: Keys, section: str) -> None:
        self._url = (settings.url or "").strip()
        self._headers = settings.headers
        self._body: object = settings.body
        self._keys = keys
        self._section = section
        has_question = marks_in([self._url, self._headers]) & {"question", "messages"}
        if self._body is None and not has_question and settings.method != "GET":
            self._body = _USUAL_BODY
        self._method = settings.method or ("GET" if self._body is None else "POST")
        self.marks = marks_in([self._url, self._headers, self._body])
        self._check(variables)
        # As it is sent, since a variable may hold a whole address.
        sent = self._request({**variables, **dict.fromkeys(PLACEHOLDERS, "a")})
        found = secrets_in_address(str(sent.url)) + secrets_in(dict(sent.headers))
        keys.add(each for each in found if not each.endswith("=a"))
        self.address = keys.hide(re.sub(r"(?<=://)[^/]*@|\?.*", "", self._url))
        logging.getLogger("httpx2").setLevel(logging.WARNING)  # Or it logs each address whole.
        # Retries, time-outs and the number of connections are left to `Endpoint`.
        limits = httpx2.Limits(max_connections=None)
        timeout = httpx2.Timeout(None, connect=10)
        self._client = httpx2.AsyncClient(
            limits=limits, timeout=timeout, **client_options(str(sent.url))
        )

    async def send(self, values: Values) -> Arrival:
        response, sent_at = None, time.monotonic()
        try:
            request = self._request(values)
            response = await self._client.send(request, stream=True)
            chunks = await _chunks_of(response, sent_at)
        except httpx2.HTTPError as error:
            if response and response.is_success:
                detail = f"The connection to {self.address} broke during the reply."
                raise PassingFault(detail, billed=Reply("", "length")) from None
            raise connection_fault(error, str(request.url), self.address) from None
        except httpx2.InvalidURL:
            return Arrival(Reply("", "too_long", detail="The text is too long for an address."))
        check_proxy_status(response.status_code, str(request.url))
        if chunks is None:
            return _too_large(f"is over {_MOST_BYTES // 2**20} MiB")
        body = b"".join(part for _, part in chunks)
        text = body.decode(response.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
        if not response.is_success or response.status_code == 202:
            return Arrival(self._failed(response, text))
        if re.match(r"(?i)\s*<(!doctype|html)", text):
            raise SectionFault(
                f"{self.address} sent a web page. Give {self._section} a url that replies with "
                "JSON, plain text or a stream."
            )
        events = []
        if kind := streams.format_of(response.headers.get("content-type", ""), text):
            chunks = _in_utf8(chunks, response.encoding or "utf-8")
            if len(events := streams.split(chunks, kind)) > streams.MOST_EVENTS:
                return _too_large(f"has over {streams.MOST_EVENTS:,} events")
            text = json.dumps({streams.EVENTS: [each for _, each in events]})
        reply = Reply(text, "stop", latency_seconds=chunks[-1][0] if chunks else None)
        return Arrival(reply, [seconds for seconds, _ in events])

    async def close(self) -> None:
        await self._client.aclose()

    def _request(self, values: Values) -> httpx2.Request:
        """Build a request without the client, whose cookies would tie it to the one before."""
        headers = httpx2.Headers({"User-Agent": "langgap"})
        for name, value in fill(self._headers, values, _in_header).items():
            headers[name] = value.strip()
        url = fill(self._url, values, _in_address)
        return httpx2.Request(self._method, url, headers=headers, json=fill(self._body, values))

    def _check(self, variables: Values) -> None:
        for name, value in self._headers.items():
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch(r"[ -~]*", value)):
                raise InputError(
                    f"{self._section}: headers take only printable ASCII, and no space or colon "
                    "in a name. Correct them."
                )
        values = {**variables, **dict.fromkeys(PLACEHOLDERS, "a")}
        try:
            url = self._request(values).url
            is_valid = url.scheme in ("http", "https") and url.host and urlsplit(str(url)).port != 0
            other = self._request(values | dict.fromkeys({*PLACEHOLDERS} - {"language"}, "b")).url
        except (httpx2.InvalidURL, ValueError):
            is_valid = False
        if not is_valid:
            raise InputError(
                f"{self._section}: set url to an address that starts with http:// or https://."
            )
        if other.netloc != url.netloc:
            raise InputError(f"{self._section}: a question may not choose the host. Correct url.")

    def _failed(self, response: httpx2.Response, text: str) -> Reply:
        status = response.status_code
        if status in (401, 403):
            # The app's own words may hold part of the key.
            kind = RunStopped if status == 401 else SectionFault
            raise kind(
                f"{self.address} refused the request (HTTP {status}). Check the headers of "
                f"{self._section}, and their variables."
            )
        said = f"HTTP {status}: {self._keys.quote(unescaped(text))}".rstrip(": .") + "."
        if (status in (408, 429) and "insufficient_quota" not in text) or status >= 500:
            wait = retry_after(response.headers)
            raise PassingFault(said, status in (429, 529), retry_after=wait, is_free=True)
        if status == 202:
            raise SectionFault(
                f"{self.address} took the question, but has not finished. {said} Give "
                f"{self._section} a url that waits for the answer, or a function that fetches it."
            )
        if status < 400 or status in (404, 405, 415):
            raise SectionFault(
                f"{self.address} does not serve this request. {said} Check the url and method of "
                f"{self._section}."
            )
        return Reply("", "too_long" if status in (413, 414, 431) else "error", detail=said)


async def _chunks_of(response: httpx2.Response, sent_at: float) -> list[streams.Chunk] | None:
    """Return a body as it came, or None if it is over the limit, packed or unpacked.

    httpx2 unpacks a megabyte at a time, where httpx would unpack all that has arrived.
    """
    chunks, n_bytes, tail = [], 0, b""
    with suppress(TimeoutError):
        async with (
            aclosing(response),
            aclosing(response.aiter_bytes()) as parts,
            asyncio.timeout(None) as closing,
        ):
            try:
                async for part in parts:
                    chunks.append((time.monotonic() - sent_at, part))
                    n_bytes, tail = n_bytes + len(part), (tail + part[-32:])[-32:]
                    if max(n_bytes, response.num_bytes_downloaded) > _MOST_BYTES:
                        return None
                    if _LAST_EVENT.search(tail) and closing.when() is None:
                        closing.reschedule(asyncio.get_running_loop().time() + _SECONDS_TO_CLOSE)
            except httpx2.HTTPError:
                if closing.when() is None:
                    raise
    return chunks


def _in_utf8(chunks: list[streams.Chunk], charset: str) -> list[streams.Chunk]:
    """Go by the stated charset only if a stream is not UTF-8, since servers add one by default."""
    with suppress(UnicodeDecodeError):
        b"".join(part for _, part in chunks).decode()
        return chunks
    decoder = codecs.getincrementaldecoder(charset)(errors="replace")
    return [(seconds, decoder.decode(part).encode()) for seconds, part in chunks]


def _too_large(how: str) -> Arrival:
    return Arrival(Reply("", "error", detail=f"The reply {how}. Have the app send less."))


def _in_address(value: str, mark: re.Match[str]) -> str:
    """Escape a value for an address, unless it is a variable that holds its host or path."""
    before, after = mark.string[: mark.start()], mark.string[mark.end() :]
    if mark[1] and "?" not in before and not re.match(r"[^/]*@", after):
        return value
    # As a part of the path, ".." would lead a level up.
    return quote(value, safe="") if value.strip(".") else value.replace(".", "%2E")


def _in_header(value: str, mark: re.Match[str]) -> str:
    return value if mark[1] else quote(value, safe=_PLAIN_IN_HEADER)


class FunctionTransport:
    """Implements `Transport`. `body` holds the keyword arguments."""

    def __init__(self, settings: AppSettings, keys: Keys, section: str) -> None:
        self.address = settings.function or ""
        self._keys = keys
        if settings.headers or settings.method:
            raise InputError(f"{section}: a function takes no headers or method. Remove them.")
        self._function, signature = self._load(section)
        self._arguments = ([], settings.body) if settings.body else _usual_arguments(signature)
        try:
            signature.bind(*self._arguments[0], **self._arguments[1])
        except TypeError as error:
            raise InputError(
                f"{section}: {self.address} cannot be called so ({error}). List its arguments "
                'under body, such as body = {query = "{question}"}.'
            ) from None
        self.marks = marks_in(self._arguments)

    async def send(self, values: Values) -> Arrival:
        positional, named = (fill(each, values) for each in self._arguments)
        try:
            result = await self._in_thread(lambda: self._function(*positional, **named))
            if inspect.isawaitable(result):
                result = await result
            # An object that is no data counts as null, so that its repr never passes for an answer.
            text = await self._in_thread(
                lambda: _ANY_VALUE.dump_json(result, fallback=lambda _: None)
            )
        except (Exception, SystemExit) as error:
            raise PassingFault(f"{self.address} raised {self._quote(error)}.") from None
        return Arrival(Reply(text.decode(), "stop"))

    async def close(self) -> None:
        """A function holds no connection."""

    async def _in_thread(self, work: Callable[[], Any]) -> Any:
        def without_exit() -> Any:
            try:
                return work()
            except (SystemExit, StopIteration) as error:  # No future can carry these.
                raise RuntimeError(repr(error)) from None

        return await asyncio.wrap_future(in_background(without_exit))

    def _load(self, section: str) -> tuple[Callable[..., Any], inspect.Signature]:
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        try:
            function = pkgutil.resolve_name(self.address)
            return function, inspect.signature(function)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{section}: cannot load {self.address} ({self._quote(error)}). Write "
                "module:function, for a module that is installed or in the working directory."
            ) from None

    def _quote(self, error: BaseException) -> str:
        return self._keys.quote(f"{type(error).__name__}: {error}").rstrip(": .")


def _usual_arguments(signature: inspect.Signature) -> tuple[list[str], dict[str, Any]]:
    """Give each placeholder to the parameter of its name. Without one, the question goes first.

    A `session` or `messages` with a default may be anything, such as a database's, and keeps it.
    """
    named = {
        name: f"{{{name}}}"
        for name, each in signature.parameters.items()
        if name in PLACEHOLDERS
        and (name not in ("session", "messages") or each.default is each.empty)
    }
    return [] if named.keys() & {"question", "messages"} else ["{question}"], named
