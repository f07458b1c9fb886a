"""Translation by DeepL: a cache entry per text, and many texts to a request."""

import asyncio
import json
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, TypeVar

import deepl

from langgap.core.calls.caller import Call, Caller, Service
from langgap.core.calls.endpoint import Endpoint, PassingFault, PendingCall, checked_address
from langgap.core.calls.keys import Keys
from langgap.core.calls.money import Price, Usage
from langgap.core.calls.network import (
    authorities,
    check_proxy_status,
    connection_fault,
    may_pass,
    prepare_network,
)
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import Deliver, Reply, as_count
from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import fingerprint
from langgap.core.models.model import Generation
from langgap.core.settings import EndpointSettings
from langgap.core.store.interrupts import in_background
from langgap.core.text.languages import base_language, language_name
from langgap.core.text.scripts import is_romanised
from langgap.core.text.segments import split_text
from langgap.core.translation.deepl_languages import (
    USUAL_VARIANTS,
    exact_code,
    list_targets,
    nearest_code,
    source_code,
)
from langgap.core.translation.glossaries import Dictionary, provide
from langgap.core.translation.translator import Direction, Source, Translator

T = TypeVar("T")

logger = logging.getLogger(__name__)

Fields = dict[str, Any]  # The text, as `prompt`, the `terms` in it, and the SDK's options.

_MOST_TEXTS = 50
_MOST_BYTES = 128 * 1024 - 64  # Of JSON in ASCII, less what the SDK adds of its own.
# In characters. JSON takes up to 12 bytes for one, so a piece and its context always fit.
_LONGEST_PIECE = 5000
_LONGEST_CONTEXT = 2000
_MOST_OF_BUDGET = 0.05  # A request that the budget could not cover would stop every rerun too.
_FORMALITY = {"formal": "prefer_more", "informal": "prefer_less"}  # No language fails for these.


class Rejected(Exception):
    """DeepL turned a request away, and would again."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Forbidden(RunStopped):
    """The key is wrong, or lacks the right to this kind of request."""


class DeepLClient:
    """Holds the key and the address. Nothing is sent until `request`."""

    def __init__(self, settings: EndpointSettings, keys: Keys) -> None:
        url = settings.base_url or os.environ.get("DEEPL_SERVER_URL")
        self._url = f"{checked_address(url, 'DEEPL_SERVER_URL')}/" if url else None
        # The free and the paid address translate alike, so a new plan keeps the cache.
        self.address = self._url or "https://api.deepl.com/"
        self._variable = settings.api_key_env or "DEEPL_AUTH_KEY"
        self._key = keys.require(self._variable)
        self._keys = keys
        self._idle: list[deepl.DeepLClient] = []
        # The SDK has these settings only for the whole process.
        deepl.http_client.max_network_retries = 0
        deepl.http_client.min_connection_timeout = settings.timeout_seconds

    async def request(self, work: Callable[[deepl.DeepLClient], T]) -> T:
        """Make one request. Raise PassingFault, Rejected or RunStopped if it fails."""
        # One client to a request in flight: the SDK's session is not made to be shared.
        client = self._idle.pop() if self._idle else self._connect()
        try:
            result = await asyncio.wrap_future(in_background(lambda: work(client)))
        except deepl.DeepLException as error:
            raise self._fault(error, client.server_url) from None
        except (AttributeError, KeyError, TypeError, ValueError):
            # The SDK reads a body without checking its shape.
            raise PassingFault("DeepL sent something other than a translation.") from None
        self._idle.append(client)
        return result

    async def targets(self) -> list[str]:
        """Return the account's target languages, or none if they cannot be had now."""
        try:
            return await self.request(partial(list_targets, key=self._key))
        except (PassingFault, Rejected, RunStopped):  # A cached rerun needs no service.
            return []

    def _connect(self) -> deepl.DeepLClient:
        prepare_network()  # The SDK reads the proxies' variables, but not the certificates'.
        return deepl.DeepLClient(
            self._key, server_url=self._url, send_platform_info=False, verify_ssl=authorities()
        )

    def _fault(self, error: deepl.DeepLException, url: str) -> Exception:
        status = error.http_status_code
        if status is None:
            return connection_fault(error, url, url)
        check_proxy_status(status, url)
        if status in (401, 403):
            kind = Forbidden if status == 403 else RunStopped
            return kind(f"DeepL refused the key (HTTP {status}). Check {self._variable}.")
        if status == 456:
            return RunStopped(
                "The DeepL quota is used up (HTTP 456). Raise the limit or wait for the next "
                "billing period, then run again."
            )
        said = f"HTTP {status}: {self._keys.quote(str(error))}".rstrip(".") + "."
        if may_pass(status):
            return PassingFault(said, is_rate_limit=status in (429, 529), is_free=True)
        return Rejected(status, said)


class DeepLTranslator(Translator):
    """DeepL, behind the call cache."""

    def __init__(
        self,
        endpoint: Endpoint,
        keys: Keys,
        price: Price,
        caller: Caller,
        namespace: str,
        budget: float | None,
    ) -> None:
        self._client = DeepLClient(endpoint.settings, keys)
        self._endpoint = endpoint
        self._caller = caller
        self._most_cost = inf if budget is None else budget * _MOST_OF_BUDGET
        self.identity = f"deepl {self._client.address}"
        self._texts: Service[Fields] = Service(
            "deepl", self.identity, namespace, price, self._send, _describe, _usage
        )
        self._pairs = replace(self._texts, send=self._confirm)
        self._dictionaries: dict[tuple[str, str, str], Dictionary] = {}
        self._glossary_ids: dict[tuple[str, str, str], str | None] = {}
        self._glossary_lock = asyncio.Lock()
        self._target_codes: dict[str, str] = {}
        self._choosing = threading.Lock()

    def check(self, source: str, target: str) -> None:
        if is_romanised(target):  # It would be paid for text in the usual script.
            raise InputError(
                f"DeepL does not write {language_name(target)}. Choose a model as --translator."
            )
        # As a call, a yes is cached and a no is asked again: DeepL adds languages.
        pair = {"prompt": "", "languages": [source, target]}
        [call] = self._caller.call(self._pairs, [pair], Job("list_languages", target, 0))
        if call.reply.finish == "error":
            raise InputError(f"{call.reply.detail} Choose a model as --translator.")

    def split(self, text: str) -> list[str]:
        return split_text(text, _LONGEST_PIECE)

    def send(self, pieces: Sequence[Source], direction: Direction) -> list[Generation]:
        pair = {
            "source_lang": source_code(direction.source),
            "target_lang": self._target_code(direction.target),
        }
        if formality := direction.style.formality:
            pair["formality"] = _FORMALITY[formality]
        requests: list[Fields] = [
            {"prompt": piece.text, **pair}
            | ({"context": piece.hint[:_LONGEST_CONTEXT]} if piece.hint else {})
            for piece in pieces
        ]
        terms, codes = direction.style.terms, (pair["source_lang"], source_code(direction.target))
        for request in requests:
            if terms and (found := direction.terms_in(request["prompt"])):
                key = (terms.edition, *codes)
                self._dictionaries[key] = Dictionary(*codes, terms.pairs)
                request |= {"terms": found, "glossary": key}
        return [_read(call) for call in self._caller.call(self._texts, requests, direction.job)]

    def _target_code(self, language: str) -> str:
        nearest = nearest_code(language)
        if language == base_language(language) or exact_code(language, [nearest]):
            return nearest
        with self._choosing:
            if language not in self._target_codes:
                if not (code := self._variant(language)):
                    logger.info(f"DeepL has no {language_name(language)}, and writes {nearest}.")
                self._target_codes[language] = code or nearest
            return self._target_codes[language]

    def _variant(self, language: str) -> str | None:
        """Return the account's code for a variant, if it has one.

        The code is in each translation's key, so the last answer stands when the list fails.
        """
        cache, key = self._caller.cache, fingerprint(self.identity, language, "variant")
        stored: dict[str, str | None] | None = cache.get([key]).get(key)
        if not (listed := self._endpoint.wait_for(self._client.targets())):
            return stored["code"] if stored else exact_code(language, USUAL_VARIANTS)
        code = exact_code(language, listed)
        cache.drop([key])
        cache.put(key, "deepl", "", {"code": code})
        return code

    def _confirm(self, pairs: Sequence[Fields], deliver: Deliver) -> None:
        pending_calls = [PendingCall(partial(self._look_up, pair["languages"])) for pair in pairs]
        self._endpoint.send(pending_calls, deliver)

    async def _look_up(self, languages: list[str]) -> Reply:
        try:
            listed = await self._client.request(lambda sdk: sdk.get_target_languages())
        except (PassingFault, Rejected, Forbidden) as fault:
            if isinstance(fault, PassingFault) and fault.is_unreachable:
                raise
            listed = []  # A proxy may serve nothing but translations, and a key allow no more.
        declared = [code for name, code in vars(deepl.Language).items() if name.isupper()]
        # The account's list leaves out the codes of three letters.
        codes = [code for code in declared if not listed or len(base_language(code)) == 3]
        codes += [language.code for language in listed]
        offered = sorted({base_language(code).upper() for code in codes})
        sent = {"billed_characters": 0}
        for language in languages:
            if source_code(language) not in offered:
                detail = f"DeepL does not offer {language_name(language)} ({language})."
                return Reply("", "error", sent=sent, detail=detail)
        return Reply(" ".join(offered), "stop", sent=sent)

    def _send(self, requests: Sequence[Fields], deliver: Deliver) -> None:
        batches = list(_pack(requests, self._cost, self._most_cost))
        alone: list[list[int]] = []

        def unpack(number: int, reply: Reply) -> None:
            batch = batches[number]
            if reply.sent.get("is_rejected") and len(batch) > 1:
                # One text may have spoilt it for the rest, and a rejected request is not billed.
                alone.extend([index] for index in batch)
                return
            results = json.loads(reply.text) if reply.text else [("", 0)] * len(batch)
            for index, (text, n_billed) in zip(batch, results, strict=True):
                sent = _describe(requests[index]) | {"billed_characters": n_billed}
                del sent["prompt"]
                deliver(index, replace(reply, text=text, sent=sent))

        while batches:
            self._endpoint.send(
                [self._pending_call([requests[i] for i in each]) for each in batches], unpack
            )
            batches, alone = alone, []

    def _cost(self, request: Fields) -> float:
        return self._texts.price.of_usage(_usage(request)) or 0.0

    def _pending_call(self, batch: list[Fields]) -> PendingCall:
        cost = sum(map(self._cost, batch))
        return PendingCall(partial(self._attempt, batch), ceiling=cost, price=self._texts.price.of)

    async def _attempt(self, batch: list[Fields]) -> Reply:
        """Return one reply for the batch. Its text is JSON: each translation and what it cost."""
        texts, options = [request["prompt"] for request in batch], _options(batch[0])
        if len(json.dumps({"text": texts, **options})) > _MOST_BYTES:
            return Reply("", "too_long", detail="The text is more than DeepL takes in one request.")
        if key := options.get("glossary"):
            options["glossary"] = await self._glossary_id(key)
        try:
            results = await self._client.request(lambda sdk: sdk.translate_text(texts, **options))
        except Rejected as rejected:
            if key and "glossary" in str(rejected).lower():
                self._glossary_ids.pop(key, None)  # Another run may have taken its place.
                raise PassingFault(str(rejected), is_free=True) from None
            if rejected.status in (404, 405):
                remedy = "Check DEEPL_SERVER_URL."
                raise RunStopped(f"{self._client.address} is not DeepL. {remedy}") from None
            if "_lang" in str(rejected):
                pair = f"{options['source_lang']} to {options['target_lang']}"
                remedy = "Choose a model as --translator."
                raise RunStopped(f"DeepL does not translate {pair}. {rejected} {remedy}") from None
            return Reply("", "error", sent={"is_rejected": True}, detail=str(rejected))
        assert isinstance(results, list)
        if len(results) != len(texts) or not all(isinstance(r.text, str) for r in results):
            raise PassingFault(
                f"DeepL did not send one translation for each of {len(texts)} texts."
            )
        counts = [as_count(result.billed_characters) for result in results]
        billed = [len(text) if n is None else n for text, n in zip(texts, counts, strict=True)]
        pairs = [(result.text, n) for result, n in zip(results, billed, strict=True)]
        return Reply(json.dumps(pairs), "stop", sent={"billed_characters": sum(billed)})

    async def _glossary_id(self, key: tuple[str, str, str]) -> str | None:
        """Return a glossary's id. It is looked for only when a text that needs it is sent."""
        async with self._glossary_lock:
            if key not in self._glossary_ids:
                work = partial(provide, edition=key[0], wanted=self._dictionaries[key])
                try:
                    self._glossary_ids[key] = await self._client.request(work)
                except (Rejected, Forbidden) as fault:
                    raise RunStopped(
                        f"DeepL gives no glossary for [terms]. {fault} Use a key and an address "
                        "that allow glossaries, or choose a model as --translator."
                    ) from None
            return self._glossary_ids[key]


def _usage(request: Fields) -> Usage:
    return Usage(billed_characters=len(request["prompt"]))


def _describe(request: Fields) -> Fields:
    """Leave out the glossary, which changes with any term. Only the text's own shape its reply."""
    return {name: value for name, value in request.items() if name != "glossary"}


def _options(request: Fields) -> Fields:
    return {name: value for name, value in request.items() if name not in ("prompt", "terms")}


def _pack(
    requests: Sequence[Fields], cost_of: Callable[[Fields], float], most_cost: float
) -> Iterator[list[int]]:
    """Group the requests' places into batches that share a context and keep every limit."""
    groups = defaultdict(list)
    for index, request in enumerate(requests):
        groups[json.dumps({"text": [], **_options(request)})].append(index)
    for frame, indexes in groups.items():
        batch: list[int] = []
        n_bytes, total = len(frame), 0.0
        for index in indexes:
            size, cost = len(json.dumps(requests[index]["prompt"]) + ", "), cost_of(requests[index])
            is_full = len(batch) == _MOST_TEXTS or n_bytes + size > _MOST_BYTES
            if batch and (is_full or total + cost > most_cost):
                yield batch
                batch, n_bytes, total = [], len(frame), 0.0
            batch.append(index)
            n_bytes += size
            total += cost
        yield batch


def _read(call: Call) -> Generation:
    if call.reply.finish == "planned":
        return Generation(call.id, "ok", is_planned=True)
    if call.reply.finish == "stop":
        return Generation(call.id, "ok", call.reply.text.strip())
    return Generation(call.id, "error", detail=call.reply.detail)
