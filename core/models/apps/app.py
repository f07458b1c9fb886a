"""An app behind the call cache, within the limits and retries of an endpoint of its own."""

import threading
from collections import Counter
from collections.abc import Awaitable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

from langgap.core.calls.caller import Call, Caller, Service
from langgap.core.calls.endpoint import Endpoint, PassingFault, PendingCall, Retakes
from langgap.core.calls.keys import MASK, Keys, masked
from langgap.core.calls.money import Overbilling, Price, Usage
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import Deliver, Reply, most_characters
from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import fingerprint, to_json
from langgap.core.models.apps.conversation import Conversation
from langgap.core.models.apps.failures import is_cut_short, reported_failure
from langgap.core.models.apps.paths import NoAnswer, Paths, parse, running_texts, unescaped
from langgap.core.models.apps.section import (
    marks_in,
    read_variables,
    request_of,
    shown_version,
)
from langgap.core.models.apps.transports import (
    FunctionTransport,
    HttpTransport,
    SectionFault,
    Transport,
)
from langgap.core.models.model import Generation, Status
from langgap.core.settings import CONFIG_NAME, AppSettings
from langgap.core.text.messages import Message
from langgap.core.text.replies import strip_reasoning

_MOST_TOKENS = 250_000  # Decides how much of a reply is kept, and its sources are part of it.
_BYTES_PER_TOKEN = 4
_N_TRIALS = 5  # If so many of the baseline's questions fail, and no other is answered, all would.
_N_IN_A_ROW = 10  # The same, once it has answered. Five in a row would befall a long run by chance.
_GOLDEN_RATIO = 0.618034  # In the order of its multiples, any few questions come from all over.
_SECONDS_FOR_THE_BASELINE = 0.5  # To come forward, before a language that fails goes on.


@dataclass(frozen=True, slots=True)
class Query:
    """What an app is asked. The first four fields fill the placeholders of their names."""

    question: str
    language: str
    context: str
    id: str
    repeat: int
    run_id: str
    history: tuple[Message, ...] = ()
    is_baseline: bool = False  # It is in the language that the others are compared with.


@dataclass(frozen=True, slots=True)
class AppReply:
    """What the section's paths find in a reply."""

    generation: Generation  # It is `ok` and has no text if the app declined with a null.
    sources: tuple[str, ...] | None = None
    cost: float | None = None
    latency_seconds: float | None = None
    remarks: dict[str, str] = field(default_factory=dict)  # For the user, by their subject.


@dataclass(frozen=True, slots=True)
class Reuse:
    """Which of an app's cached replies will do."""

    namespace: str
    attempt: str
    is_across_runs: bool


@dataclass(frozen=True, kw_only=True)
class _StatedPrice(Price):
    """What a reply says that it cost, or what the section says that each does."""

    paths: Paths

    def of(self, reply: Reply, *, at_list_price: bool = False) -> float | None:
        if reply.finish in ("stop", "length") or reply.text:
            return self.paths.cost(parse(reply.text))
        return None if self.paths.settings.cost is None else 0.0

    def of_usage(self, usage: Usage) -> float | None:
        each = self.paths.cost(None)
        return each and each * usage.n_questions


class App:
    """A user's app as an answerer. Making one checks its section, and sends nothing."""

    def __init__(
        self,
        name: str,
        settings: AppSettings,
        endpoint: Endpoint,
        caller: Caller,
        keys: Keys,
        reuse: Reuse,
        has_budget: bool,
    ) -> None:
        self.name = name
        self.settings = settings
        self.reuse = reuse
        self.section = f"[apps.{name.partition(':')[2]}] in {CONFIG_NAME}"
        self._endpoint, self._caller, self._keys = endpoint, caller, keys
        self._variables = read_variables(settings, keys, self.section)
        self._paths = Paths(settings, self.section)
        self.transport = self._open_transport()
        if has_budget and settings.cost is None:
            raise InputError(
                f"--budget needs a price for {name}. Set cost under {self.section}: an amount "
                "for each question, or the path to one in the reply."
            )
        self._price = _StatedPrice(paths=self._paths)
        self._overbilling = (
            Overbilling(self._price) if has_budget and isinstance(settings.cost, str) else None
        )
        self._trials = threading.Lock()
        self._n_tried: Counter[str] = Counter()  # By language.
        self._failed: set[Query] = set()  # The baseline's questions, since the last answer.
        self._misfits: set[str] = set()  # The failures that a wrong section would explain.
        self._has_replied = threading.Event()  # With an answer, and not from the cache.
        self._has_answered = self._has_cached = self._ends_streams = False
        self.identity, cache_identity = self._identities()
        self._service: Service[Query] = Service(
            name,
            self.identity,
            reuse.namespace,
            self._price,
            partial(self._send, ()),
            self._describe,
            lambda query: Usage(n_questions=len(self.earlier_questions(query.history)) + 1),
            cache_identity,
            will_do=self._will_do,
            attempt=reuse.attempt,
        )

    @property
    def reads_context(self) -> bool:
        return "context" in self.transport.marks

    @property
    def takes_history(self) -> bool:
        marks = self.transport.marks
        return "messages" in marks or marks >= {"session", "question"}

    def earlier_questions(self, history: Sequence[Message]) -> list[str]:
        """Return what must be asked before a follow-up, for the app to have its history."""
        is_told = "messages" in self.transport.marks
        return [] if is_told else [each.content for each in history if each.role == "user"]

    def ask(self, queries: Sequence[Query], job: Job) -> list[AppReply]:
        places = sorted(range(len(queries)), key=lambda place: place * _GOLDEN_RATIO % 1)
        order = [queries[place] for place in places]
        service = replace(self._service, send=partial(self._send, order))
        made = dict(zip(places, self._caller.call(service, order, job), strict=True))
        calls = [made[place] for place in range(len(queries))]
        replies = list(map(self._read, calls))
        # The cache may hold replies from before the path was changed.
        for call, reply in zip(calls, replies, strict=True):
            if call.reply.finish == "stop" and not self._has_answered:
                raise RunStopped(f"{self.name}: {reply.generation.detail}")
        return replies

    def close(self) -> None:
        self._endpoint.wait_for(self.transport.close())

    def _open_transport(self) -> Transport:
        settings, section = self.settings, self.section
        if bool(settings.url) == bool(settings.function):
            raise InputError(f"{section} needs either a url or a function. Give one of the two.")
        transport: Transport = (
            HttpTransport(settings, self._variables, self._keys, section)
            if settings.url
            else FunctionTransport(settings, self._keys, section)
        )
        if transport.marks.isdisjoint(("question", "messages", "id")):
            raise InputError(f"{section} sends no question. Put {{question}} in its body or url.")
        if settings.session and "session" not in transport.marks:
            raise InputError(f"{section} sends no session. Put {{session}} in its body or url.")
        return transport

    def _identities(self) -> tuple[str, str]:
        """Return what is shown, and what replies are cached under. A new key changes neither."""
        settings, variables = self.settings, self._variables
        version = [settings.version, [variables.get(e) for e in sorted(marks_in(settings.version))]]
        request, chosen = request_of(settings), [version, masked(variables)]
        reading = [settings.answer, *[settings.stream] * (settings.stream != "join")]
        digest = fingerprint(masked(request), chosen, *reading)[:8]
        stated = f" version {shown_version(settings, variables)}" if settings.version else ""
        return f"{self.transport.address}{stated} ({digest})", to_json(["app", request, chosen])

    def _describe(self, query: Query) -> dict[str, Any]:
        values = self._sent(query, "")
        fields = {
            "prompt": query.question,
            "values": {name: values[name] for name in values.keys() - {"session", "messages"}},
            "repeat": query.repeat,
            "max_tokens": _MOST_TOKENS,
            "run": None if self.reuse.is_across_runs else query.run_id,
        }
        turns = (e for e in query.history if "messages" in values or e.role == "user")
        if history := list(map(asdict, turns)):
            fields |= {"history": history, "session": self.settings.session}
        return fields

    def _sent(self, query: Query, session: str) -> dict[str, Any]:
        messages = list(map(asdict, [*query.history, Message("user", query.question)]))
        values = {name: getattr(query, name) for name in ("question", "language", "context", "id")}
        values |= {"session": session, "messages": messages}
        return {name: each for name, each in values.items() if name in self.transport.marks}

    def _will_do(self, query: Query, reply: Reply) -> bool | None:
        """Refuse a cached reply that reports a failure, as by a path that was set since."""
        value = parse(reply.text)
        is_amiss = self._failure(value, query, expects_end=False)
        if reply.finish == "stop" and (is_amiss or self._paths.finish(value) == "filtered"):
            return False
        self._has_cached = True
        return None

    def _send(self, order: Sequence[Query], queries: Sequence[Query], deliver: Deliver) -> None:
        """Until the app has answered, try one question alone, and then a few.

        `order` has the queries together with those that the cache has answered.
        """
        waiting, language = list(range(len(queries))), queries[0].language

        def send(size: int) -> None:
            places, waiting[:] = waiting[:size], waiting[size:]

            def check(index: int, reply: Reply) -> None:
                deliver(places[index], reply)
                query = queries[places[index]]
                if reply.finish in ("stop", "filtered"):
                    self._failed.clear()
                elif query.is_baseline:
                    self._failed.add(query)
                    self._stop_if_all_will_fail(order, reply.detail or "")

            self._endpoint.send([self._calls(queries[place]) for place in places], check)

        with self._trials:
            n_tried = self._n_tried
            while waiting and n_tried[language] < _N_TRIALS and not self._has_replied.is_set():
                size = min(len(waiting), _N_TRIALS - n_tried[language] if n_tried else 1)
                n_tried[language] += size
                send(size)
        if waiting and not queries[0].is_baseline:
            self._has_replied.wait(_SECONDS_FOR_THE_BASELINE)
        with self._trials:  # Another language's trials may yet stop the run.
            size = len(waiting)
        send(size)

    def _calls(self, query: Query) -> Retakes:
        def ask(question: str, session: str) -> Awaitable[Reply]:
            return self._attempt(replace(query, question=question), session)

        questions = [*self.earlier_questions(query.history), query.question]
        conversation = Conversation(questions, ask, self._paths)
        call = PendingCall(
            conversation.attempt,
            n_tokens=len("".join(map(str, self._sent(query, "").values())).encode())
            // _BYTES_PER_TOKEN,
            ceiling=self._price.of_usage(Usage()) or 0.0,
            price=self._price.of,
            overbilling=self._overbilling,
        )
        return conversation.calls(call)

    def _stop_if_all_will_fail(self, order: Sequence[Query], failure: str) -> None:
        """Stop if several of the baseline's questions in a row have failed, with no answer between.

        They must be neighbours in the order of asking. Failures arrive together also when they are
        only faster or slower than answers, or are all that a rerun has left to ask.
        """
        if self._has_answered or self._has_cached:
            streaks = groupby(order, self._failed.__contains__)
            n_failed = max((len(list(own)) for is_failed, own in streaks if is_failed), default=0)
            is_lasting, state = n_failed >= _N_IN_A_ROW, "has stopped answering"
        else:
            n_failed, state = len(self._failed), "has answered nothing"
            is_misfit = failure in self._misfits and self._failed.issuperset(order)
            is_lasting = n_failed >= _N_TRIALS or is_misfit
        if is_lasting:
            remedy = f" Mend the app, or check {self.section}." * (failure not in self._misfits)
            raise RunStopped(
                f"{self.name} {state}, and failed {n_failed} question{'s' * (n_failed > 1)} in "
                f"'{order[0].language}'. {failure}{remedy}"
            )

    async def _attempt(self, query: Query, session: str) -> Reply:
        sent, reply = self._sent(query, session), Reply("", "error")
        try:
            arrival = await self.transport.send({**self._variables, **sent})
            reply = replace(arrival.reply, text=self._keys.hide(unescaped(arrival.reply.text)))
            if reply.finish == "stop":
                reply = self._checked(query, reply, arrival.times)
        except (SectionFault, NoAnswer) as fault:
            self._misfits.add(str(fault))
            text = "" if self._spells_secret(parse(reply.text)) else reply.text
            reply = replace(reply, text=text, finish="error", detail=str(fault))
        return replace(reply, sent=sent)

    def _checked(self, query: Query, reply: Reply, times: Sequence[float]) -> Reply:
        """Return a new reply as it is to be cached. Raise what says why it is not to be."""
        paths, value = self._paths, parse(reply.text)
        if failure := self._failure(value, query, expects_end=self._ends_streams):
            raise PassingFault(failure, billed=reply)
        paths.answer(value)
        if paths.finish(value) == "filtered":
            reply = replace(reply, finish="filtered", detail="A content filter ended the reply.")
        hide, most = self._keys.hide, most_characters(_MOST_TOKENS)
        if len(reply.text) > most or self._spells_secret(value):
            reply = replace(reply, text=hide(paths.shortened(value, most)))
        if self._overbilling and not self._has_answered and paths.cost(value) is None:
            raise RunStopped(
                f"{self.name}: --budget needs the cost. {paths.missing('cost', value)}"
            )
        self._has_answered = True
        self._has_replied.set()
        self._ends_streams |= paths.has_ended(value)
        place = paths.first_piece(value) if times else None
        return replace(reply, first_piece_seconds=None if place is None else times[place])

    def _spells_secret(self, reply: Any) -> bool:
        return any(self._keys.hide(each) != each for each in running_texts(reply))

    def _failure(self, reply: Any, query: Query, *, expects_end: bool) -> str | None:
        if (said := reported_failure(self._paths, reply, query.question)) is not None:
            return f"The reply reports a failure: {self._keys.quote(said).rstrip('.')}."
        if is_cut_short(self._paths, reply, expects_end=expects_end):
            return (
                "The stream closed before its last event. If it was whole, set end under "
                f"{self.section}."
            )
        return None

    def _read(self, call: Call) -> AppReply:
        reply = call.reply
        if reply.finish == "planned":
            return AppReply(Generation(call.id, "ok", f"planned {call.id[:12]}", is_planned=True))
        if reply.finish != "stop":
            status: Status = "error" if reply.finish == "length" else reply.finish
            return AppReply(Generation(call.id, status, detail=reply.detail))
        paths, value = self._paths, parse(reply.text)
        try:
            answer = paths.answer(value)
        except NoAnswer as fault:
            return AppReply(Generation(call.id, "error", detail=str(fault)))
        self._has_answered = True
        text = strip_reasoning(answer or "").strip()
        is_chopped = paths.finish(value) == "length"
        status = "ok" if text or answer is None else "cut_off" if is_chopped else "empty"
        generation = Generation(call.id, status, text, is_chopped=is_chopped)
        sources, cost = paths.sources(value), paths.cost(value)
        remarks = {
            name: paths.missing(name, value)
            for name, each in (("sources", sources), ("cost", cost))
            if each is None and getattr(self.settings, name) is not None
        }
        if MASK in text:
            remarks["secret"] = (
                f"An answer held a secret, and is scored with {MASK} in its place. Write what "
                f"is no secret into {self.section} itself, and not as a variable."
            )
        return AppReply(generation, sources, cost, reply.latency_seconds, remarks)
