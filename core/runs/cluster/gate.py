"""An endpoint's limits and the budget, held across all of a run's processes."""

from langgap.core.calls.endpoint import RECHECK_SECONDS, Entry, Ticket
from langgap.core.calls.money import refusal
from langgap.core.errors import RunStopped
from langgap.core.runs.cluster.shared_run import SharedRun
from langgap.core.settings import EndpointSettings


class SharedGate:
    """Implements `Gate` by the functions in `shared_run.sql`, on the database's clock."""

    def __init__(
        self,
        shared: SharedRun,
        name: str,
        settings: EndpointSettings,
        concurrency: int,
        budget: float | None,
    ) -> None:
        self._db = shared.db
        self._who = (shared.run_id, name, shared.db.owner)
        gap = 60 / settings.requests_per_minute if settings.requests_per_minute else 0.0
        self._limits = (concurrency, gap, settings.tokens_per_minute, budget)
        self._counts_tokens = bool(settings.tokens_per_minute)
        self._budget = budget
        self.n_replies = 0
        self._db.run("insert into live_paces values (?, ?) on conflict do nothing", *self._who[:2])
        self._db.run("insert into live_holds values (?, ?, ?)", *self._who)

    def enter(self, n_tokens: int, ceiling: float) -> Ticket | float:
        query = "select * from pg_temp.enter(?, ?, ?, ?, ?, ?, ?, ?, ?)"
        [(verdict, amount, n_replies)] = self._db.run(
            query, *self._who, *self._limits, n_tokens, ceiling
        )
        self.n_replies = n_replies or 0
        match verdict:
            case "go":
                return Ticket(Entry(amount, n_tokens), ceiling)
            case "wait":
                return float(amount)
            case "full":
                return RECHECK_SECONDS
            case "refused":
                raise RunStopped(refusal(self._budget or 0.0, amount, ceiling))
        raise RunStopped("The run was stopped.")

    def leave(
        self, ticket: Ticket, n_tokens: int | None, cost: float | None, replied: bool
    ) -> None:
        entry, ceiling = ticket.entry, ticket.ceiling
        unused = entry.n_tokens - n_tokens if self._counts_tokens and n_tokens is not None else 0
        used = (
            int(entry.sent_at),
            unused,
            ceiling,
            ceiling if cost is None else cost,
            int(replied),
        )
        query = "select pg_temp.leave(?, ?, ?, ?, ?, ?, ?, ?)"
        self.n_replies = self._db.run(query, *self._who, *used)[0][0] or 0

    def pause(self, seconds: float) -> None:
        self._db.run(
            "update live_paces"
            " set free_at = greatest(free_at, extract(epoch from clock_timestamp()) + ?)"
            " where run_id = ? and endpoint = ?",
            seconds,
            *self._who[:2],
        )
