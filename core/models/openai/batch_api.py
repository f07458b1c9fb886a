"""The requests of the Batch API, each retried by the endpoint."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import openai
from openai.types import Batch

from langgap.core.calls.batches import FULL_CODES, QueueFull
from langgap.core.calls.endpoint import PassingFault, PendingCall
from langgap.core.calls.network import connection_fault
from langgap.core.calls.reply import Reply
from langgap.core.errors import RunStopped
from langgap.core.models.openai.backend import HostedBackend
from langgap.core.models.openai.failures import Failure

T = TypeVar("T")

ENDED = ("completed", "failed", "expired", "cancelled")
_BATCHES_TO_SEARCH = 2000


class Gone(RunStopped):
    """The service has no such batch or file."""


class BatchApi:
    def __init__(self, hosted: HostedBackend) -> None:
        self._hosted = hosted
        self._client = hosted.connection.open()

    def upload(self, content: bytes) -> str:
        async def upload() -> str:
            file = await self._client.files.create(file=("langgap.jsonl", content), purpose="batch")
            return file.id

        return self._request(upload)

    def find(self, file_id: str) -> str | None:
        """Return the id of the file's batch, if it has one."""
        return self._request(lambda: self._find(file_id))

    def start(self, file_id: str) -> str:
        """Create one batch for a new file, however many attempts that takes, and return its id."""
        may_exist = False

        async def find_or_create() -> str:
            nonlocal may_exist
            if may_exist and (batch_id := await self._find(file_id)):
                return batch_id
            may_exist = True  # Whatever becomes of the reply.
            batch = await self._client.batches.create(
                input_file_id=file_id, endpoint="/v1/chat/completions", completion_window="24h"
            )
            return batch.id

        return self._request(find_or_create)

    def look(self, batch_id: str) -> Batch:
        async def look() -> Batch:
            batch = await self._client.batches.retrieve(batch_id)
            if not batch.status:
                raise ValueError
            return batch

        return self._request(look)

    def is_any_running(self) -> bool:
        async def is_any_running() -> bool:
            latest = await self._client.batches.list(limit=100)
            return any(batch.status not in ENDED for batch in latest.data)

        return self._request(is_any_running)

    def results(self, batch: Batch) -> dict[str, Any]:
        """Return the lines of the output and error files, by `custom_id`."""

        async def download(file_id: str) -> dict[str, Any]:
            content = (await self._client.files.content(file_id)).content
            lines = (json.loads(line) for line in content.split(b"\n") if line.strip())
            return {line["custom_id"]: line for line in lines}

        results: dict[str, Any] = {}
        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            with suppress(Gone):  # The service deletes old files.
                results |= self._request(partial(download, file_id))
        return results

    async def _find(self, file_id: str) -> str | None:
        n_seen = 0
        async for batch in self._client.batches.list(limit=100):
            if batch.input_file_id == file_id:
                return batch.id
            if (n_seen := n_seen + 1) == _BATCHES_TO_SEARCH:
                break
        return None

    def _request(self, work: Callable[[], Awaitable[T]]) -> T:
        results: list[T] = []
        replies: list[Reply] = []
        address = self._hosted.connection.address

        async def attempt() -> Reply:
            try:
                results.append(await work())
            except openai.APIStatusError as error:
                failure = Failure.read(error.status_code, error.body, error.response.headers)
                if failure.codes & FULL_CODES:
                    raise QueueFull(failure.message) from None
                if failure.status == 404:
                    return Reply("", "error", sent={"is_gone": True}, detail="HTTP 404.")
                return self._hosted.faults.failed(failure, {})
            except openai.APIConnectionError as error:
                raise connection_fault(error, address, address) from None
            except (AttributeError, LookupError, TypeError, ValueError):
                raise PassingFault("The Batch API sent something unreadable.") from None
            return Reply("", "stop")

        self._hosted.endpoint.send([PendingCall(attempt)], lambda _, reply: replies.append(reply))
        if results:
            return results[0]
        raise (Gone if replies[0].sent.get("is_gone") else RunStopped)(
            f"The Batch API at {address} failed: {replies[0].detail} "
            "Run again to pick up any batch that was submitted, or leave out --batch."
        )
