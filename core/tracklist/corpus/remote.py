"""One index of a corpus service, asked through the call cache and an endpoint's limits."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import httpx

from langgap.core.calls.caller import Service
from langgap.core.calls.endpoint import PassingFault, PendingCall, checked_address
from langgap.core.calls.money import Price, Usage
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import Deliver, Reply
from langgap.core.errors import InputError, RunStopped
from langgap.core.runs.run import Run
from langgap.core.settings import CONFIG_NAME
from langgap.core.tracklist.corpus.counts import Count

Json = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Question:
    text: str  # What the table of calls shows as the prompt.
    path: str
    body: Json


class RemoteIndex:
    """What the services share. Sends nothing until `ask`."""

    edition = ""

    def __init__(
        self, service: str, index: str, run: Run, default_url: Callable[[], str], key_env: str = ""
    ) -> None:
        if not re.fullmatch(r"\w[\w.*,-]*", index, re.ASCII):
            raise InputError(f"'{index}' is not an index's name. Write {service}:INDEX.")
        self.name = f"{service}:{index}"
        self._index = index
        self._run = run
        self._endpoint = run.providers.endpoint(service)
        self._section = f"[endpoints.{service}] in {CONFIG_NAME}"
        settings = self._endpoint.settings
        self._url = checked_address(
            settings.base_url or default_url(), f"base_url under {self._section}"
        )
        self._key_env = settings.api_key_env or key_env
        key = run.providers.keys.require(self._key_env) if self._key_env else None
        self._headers = {"Authorization": f"ApiKey {key}"} if key else {}

    def ask(
        self, questions: Sequence[Question | str], read: Callable[[Json], T], job: Job
    ) -> list[T | str]:
        """Return each question's answer as read, or why there is none. A text is its own reason.

        `read` must raise KeyError, TypeError or ValueError on an answer that is not to be kept.
        """
        service: Service[Question] = Service(
            self.name,
            f"{self.name} {self._url}",
            self._run.namespace,
            Price(character=0),
            partial(self._send, read),
            lambda question: {"prompt": question.text, "to": question.path, "body": question.body},
            lambda question: Usage(),
        )
        asked = [each for each in questions if isinstance(each, Question)]
        calls = self._run.providers.caller.call(service, asked, job)
        found = (_answer(call.reply, read) for call in calls)
        return [each if isinstance(each, str) else next(found) for each in questions]

    def _counts(
        self, questions: Sequence[Question | str], read: Callable[[Json], Count], job: Job
    ) -> list[Count]:
        answers = self.ask(questions, read, job)
        return [Count(None, detail=each) if isinstance(each, str) else each for each in answers]

    def _send(
        self, read: Callable[[Json], Any], questions: Sequence[Question], deliver: Deliver
    ) -> None:
        limits = httpx.Limits(max_connections=self._endpoint.concurrency)
        client = httpx.AsyncClient(headers=self._headers, limits=limits, timeout=None)
        try:
            pending_calls = [
                PendingCall(partial(self._attempt, client, read, each)) for each in questions
            ]
            self._endpoint.send(pending_calls, deliver)
        finally:
            self._endpoint.wait_for(client.aclose())

    async def _attempt(
        self, client: httpx.AsyncClient, read: Callable[[Json], Any], question: Question
    ) -> Reply:
        try:
            response = await client.post(f"{self._url}/{question.path}", json=question.body)
        except (httpx.ConnectError, httpx.ProxyError):
            raise PassingFault(f"Cannot reach {self._url}.", is_unreachable=True) from None
        except httpx.HTTPError:
            raise PassingFault(f"The connection to {self._url} broke.") from None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not response.is_success or (isinstance(answer, dict) and "error" in answer):
            return Reply("", "error", sent=question.body, detail=self._refusal(response, answer))
        try:
            read(answer)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise PassingFault(f"{self.name} sent something other than a whole answer.") from None
        return Reply(json.dumps(answer), "stop", sent=question.body)

    def _refusal(self, response: httpx.Response, answer: object) -> str:
        """Return why this question was refused. Raise if a retry may pass, or no question will."""
        status = response.status_code
        error = answer.get("error", answer) if isinstance(answer, dict) else response.text
        if isinstance(error, dict):
            error = error.get("reason", error)
        said = f"HTTP {status}: {self._run.providers.keys.quote(str(error))}".rstrip(".!") + "."
        if status in (401, 403) and self._key_env:
            raise RunStopped(f"{self.name} refused the key. {said} Check {self._key_env}.")
        if status == 403:
            raise RunStopped(
                f"{self.name} refused the request. {said} If it limits the rate, set "
                f"requests_per_minute under {self._section}, and run again."
            )
        if response.is_redirect or status in (401, 404, 405) or "Invalid index" in said:
            raise RunStopped(
                f"{self._url} does not serve {self.name}. {said} Check the index's name, "
                f"and base_url under {self._section}."
            )
        if status in (408, 429) or status >= 500:
            pause = response.headers.get("retry-after", "")
            seconds = float(pause) if pause.isdecimal() else None
            raise PassingFault(said, is_rate_limit=status == 429, retry_after=seconds, is_free=True)
        return said


def whole_number(value: object) -> int:
    if type(value) is not int or not 0 <= value < 2**63:
        raise ValueError(value)
    return value


def _answer(reply: Reply, read: Callable[[Json], T]) -> T | str:
    if reply.finish == "stop":
        return read(json.loads(reply.text))
    return reply.detail or "Not asked under --plan."
