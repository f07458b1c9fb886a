"""Ask a question in a session of its own, after the earlier questions that it must hold."""

from collections.abc import Awaitable, Callable, Sequence
from uuid import uuid4

from langgap.core.calls.endpoint import PassingFault, PendingCall, Retakes
from langgap.core.calls.reply import Reply
from langgap.core.errors import RunStopped
from langgap.core.models.apps.paths import Paths, parse


class Conversation:
    """Each question is a request within the endpoint's limits, and the last one's reply counts.

    A failed attempt may leave half a turn in the session. So the next begins anew, in another.
    """

    def __init__(
        self, questions: Sequence[str], ask: Callable[[str, str], Awaitable[Reply]], paths: Paths
    ) -> None:
        self._questions = questions
        self._ask = ask  # Takes a question and the session.
        self._paths = paths
        self._session = ""
        self._n_answered = self._n_failures = 0
        self._failure: str | None = None  # Set while the session may hold half a turn.

    def calls(self, call: PendingCall) -> Retakes:
        """Yield a call, whose attempt must be this one's, until the last question has its reply."""
        while self._n_answered < len(self._questions):
            if (yield call).finish != "stop":
                return

    async def attempt(self) -> Reply:
        settings = self._paths.settings
        if self._failure:
            self._n_answered, self._n_failures = 0, self._n_failures + 1
            # The endpoint counts only the failures since the last reply.
            if self._n_failures >= settings.max_attempts:
                return Reply("", "error", detail=f"{self._failure} Tried {self._n_failures} times.")
        if not self._n_answered:
            self._session = "" if settings.session else str(uuid4())
        self._failure = f"No reply in {settings.timeout_seconds:g} s."
        try:
            reply = await self._ask(self._questions[self._n_answered], self._session)
        except PassingFault as fault:
            self._failure = None if fault.is_rate_limit or fault.is_unreachable else fault.detail
            raise
        self._failure, self._n_answered = None, self._n_answered + 1
        if settings.session and reply.finish == "stop" and self._n_answered < len(self._questions):
            self._session = self._paths.session(value := parse(reply.text)) or self._session
            if not self._session:
                raise RunStopped(self._paths.missing("session", value))
        return reply
