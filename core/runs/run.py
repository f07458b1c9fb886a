"""One run of any flow: its models, its progress and its record."""

import logging
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from langgap.core.calls.batches import BatchLedger
from langgap.core.calls.cache import Cache, Sqlite, copy_replies, open_postgres
from langgap.core.calls.caller import Caller
from langgap.core.calls.journal import LocalJournal
from langgap.core.calls.keys import Keys
from langgap.core.calls.plan import Plan
from langgap.core.calls.progress import Progress
from langgap.core.datasets.items import SourceFile
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.files.digest import file_sha256, to_json
from langgap.core.files.rows import Skip
from langgap.core.models.model import FAILED, Status
from langgap.core.runs.options import RunOptions, TableOptions
from langgap.core.runs.providers import Providers
from langgap.core.runs.shared_run import SharedGate, SharedRun, open_shared_run
from langgap.core.settings import Settings
from langgap.core.store.health import survey
from langgap.core.store.interrupts import uninterrupted
from langgap.core.store.layout import FORMAT_VERSION, Store
from langgap.core.store.schemas import SCHEMAS
from langgap.core.store.writer import Record, RunWriter
from langgap.core.text.personal import masked_message
from langgap.core.warehouse import database, summaries

if TYPE_CHECKING:  # Most flows read no document.
    from langgap.core.documents.document import Document
    from langgap.core.documents.folder_languages import Folder

_ERRORS_BEFORE_GIVING_UP = 1000

logger = logging.getLogger(__name__)

_CALLS_BEFORE_BUILDING = 1  # A run that has paid for a call is sure to be stored.
# After that, a stopped gate's replies no longer show the answerer as it is.
_DAYS_TO_RESUME = 1
_DAYS_TO_RESUME_BATCHES = 7


class Tally:
    """Holds a run, and each of its conditions, to --max-error-rate."""

    def __init__(self, max_error_rate: float) -> None:
        self._rate = max_error_rate
        self._in_all: Counter[Status] = Counter()
        self._by_condition: dict[Hashable, Counter[Status]] = defaultdict(Counter)

    def add(self, condition: Hashable, statuses: Iterable[Status], n_rows_in_run: int) -> None:
        """Count finished rows, and give up on a long run that can no longer pass."""
        counts = Counter(statuses)
        self._in_all += counts
        self._by_condition[condition] += counts
        allowed = max(_ERRORS_BEFORE_GIVING_UP, self._rate * n_rows_in_run)
        if self._in_all["error"] > allowed and self._in_all.total() < n_rows_in_run:
            raise RunStopped(
                f"{self._in_all['error']:,} rows have ended in an error, more than "
                '--max-error-rate allows. `langgap sql "select distinct detail from calls"` '
                "shows why."
            )

    def forget(self, condition: Hashable) -> None:
        self._in_all -= self._by_condition.pop(condition, Counter())

    @property
    def has_failed_rows(self) -> bool:
        return not FAILED.isdisjoint(self._in_all)

    def failure(self) -> str | None:
        """Return why the rows so far make a failed run, if they do."""
        parts = sorted(self._by_condition.items(), key=lambda each: str(each[0]))
        for where, counts in [("", self._in_all), *((f" for {c}", own) for c, own in parts)]:
            n_failed = sum(counts[status] for status in FAILED)
            if n_failed / max(1, counts.total()) > self._rate:
                return (
                    f"{n_failed:,} of {counts.total():,} rows failed{where}, more than "
                    f"--max-error-rate {self._rate:g} allows."
                )
        if self._in_all and not self._in_all["ok"]:
            return f"None of the {self._in_all.total():,} rows could be scored."
        return None


class Run:
    """What the stages of a run share. Made by `open_run`."""

    def __init__(
        self,
        flow: str,
        options: RunOptions,
        settings: Settings,
        resources: ExitStack,
        keys: Keys,
        scheduled_at: datetime | None,
        on_dask: bool,
    ) -> None:
        self.flow = flow
        self.options = options
        self.settings = settings
        self.started_at = datetime.now(UTC)
        self.id = f"{self.started_at:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.namespace = options.namespace(scheduled_at or self.started_at)
        self.store = Store(settings.processed_dir)
        self.store.create()
        database.upgrade(self.store)
        self.progress = Progress()
        self.inputs: list[SourceFile] = []
        # Each is read once, although several studies may ask. A folder is also by its language.
        self.documents: dict[Path, Document] = {}
        self.folders: dict[tuple[Path, str | None], Folder] = {}
        self.is_published = False
        self._failure: str | None = None
        self._notes: dict[str, None] = {}
        self._is_rehearsing = False
        self.tally = Tally(options.max_error_rate)
        self.cache, self.shared = self._open_cache(resources, on_dask)
        self.attempt = self._begin_attempt()
        self.writer = resources.enter_context(closing(RunWriter(self.store, self.id)))
        self.plan = Plan(is_cold=not self.cache.has_replies()) if options.plan else None
        self.journal = LocalJournal(self.writer)
        self._beside = resources.enter_context(ThreadPoolExecutor(1))
        self._building: Future[None] | None = None
        self.providers = Providers(
            settings.config,
            options,
            Caller(self.cache, self.journal, self.plan),
            self.namespace,
            keys,
            BatchLedger(self.store),
            partial(SharedGate, self.shared) if self.shared else None,
            attempt=self.attempt,
        )
        resources.callback(self.providers.close)

    def _open_cache(self, resources: ExitStack, on_dask: bool) -> tuple[Cache, SharedRun | None]:
        """Return the cache and, for a run on Dask, the state that it shares with its workers."""
        if not self.settings.cache_url:
            if on_dask:
                raise InputError(
                    "LANGGAP_DASK needs a cache that workers share. Set LANGGAP_CACHE_URL."
                )
            return resources.enter_context(closing(Cache(Sqlite(self.store)))), None
        postgres = open_postgres(self.settings.cache_url, self.store)
        cache = resources.enter_context(closing(Cache(postgres)))
        if n_copied := copy_replies(self.store, postgres):
            self.note(f"Copied {n_copied:,} replies from {self.store.cache_path} to PostgreSQL.")
        shared = resources.enter_context(open_shared_run(postgres, self.id)) if on_dask else None
        return cache, shared

    def _begin_attempt(self) -> str:
        """Return the attempt under which answerers are asked afresh, if they are."""
        if not (command := self.options.fresh_command):
            return ""
        days = _DAYS_TO_RESUME_BATCHES if self.options.batch else _DAYS_TO_RESUME
        attempt = self.cache.begin_attempt(command, self.id, days, dry_run=self.options.plan)
        if (first := attempt.rpartition(":")[2]) != self.id:
            self.note(f"Resuming run {first}, which was stopped. Its replies are reused.")
        return attempt

    def collect_calls(self) -> None:
        """Take in the calls and notes that threads and workers have left."""

        def read() -> None:
            for kind, content in self.shared.take_messages() if self.shared else []:
                if kind == "calls":
                    self.journal.record(content)
                else:
                    self.note(content)
            self.journal.write()

        uninterrupted(read)
        if self.attempt and not self.plan:
            self.cache.keep_attempt(self.attempt)
        if not self._building and self.journal.n_new_calls >= _CALLS_BEFORE_BUILDING:
            # A new or outdated warehouse takes seconds, which can pass while the run waits for
            # replies. If this fails, `publish` tries again and says why.
            self._building = self._beside.submit(database.rebuild, self.store)

    def add_inputs(self, *paths: Path) -> list[str]:
        """Keep with the run that it read these files, and return their hashes."""
        files = [SourceFile(path.resolve(), file_sha256(path)) for path in paths]
        self.inputs += files
        return [file.sha256 for file in files]

    @property
    def skip(self) -> Skip:
        """What a reader of a user's table does about its bad rows."""
        options = self.options
        return self.note if isinstance(options, TableOptions) and options.skip_bad_rows else None

    def note(self, text: str) -> None:
        """Tell the user something now, and keep it with the run."""
        text = masked_message(self.flow, text)
        if not (text in self._notes or self._is_rehearsing):
            self._notes[text] = None
            logger.info(text)

    @contextmanager
    def rehearsing(self) -> Iterator[None]:
        """Keep neither the notes nor the inputs of a block that only checks what will follow."""
        inputs, self._is_rehearsing = list(self.inputs), True
        try:
            yield
        finally:
            self.inputs, self._is_rehearsing = inputs, False

    def fail(self, reason: str) -> None:
        """Have the run count as failed when it ends."""
        self._failure = self._failure or reason

    @property
    def failure(self) -> str | None:
        """Why a run that went to its end counts as failed, if it does."""
        return self.tally.failure() or self._failure

    def publish(self) -> None:
        """Add the finished run to the store and the warehouse."""
        if not self.is_published:
            if replay := _describe_replay(self.journal):
                self.note(replay)
            self._land("failed" if self.failure else "completed", self.failure, SCHEMAS)
        database.rebuild(self.store)
        for fault in survey(self.store).faults:
            self.note(fault)

    def abandon(self, reason: str) -> None:
        """Publish the calls of an unfinished run, which cost money, but none of its results."""
        self.providers.stop()  # A call made from here on would be paid for, and not recorded.
        self._land("stopped", reason, ("runs", "calls"))
        database.rebuild(self.store)

    def _land(self, status: str, detail: str | None, tables: Collection[str]) -> None:
        """Store the run, and let no Ctrl-C in: that would lose the record of what it cost."""

        def land() -> None:
            self._describe(status, detail)
            self.writer.publish(partial(summaries.announce, self.store), tables)
            self.is_published = True
            if self.attempt and status != "stopped":
                self.cache.end_attempt(self.attempt)

        uninterrupted(land)

    def _describe(self, status: str, detail: str | None) -> None:
        record = {
            "flow": self.flow,
            "parameters": to_json(asdict(self.options)),
            "status": status,
            "detail": detail,
            "started_at": self.started_at,
            "finished_at": datetime.now(UTC),
            "cache_namespace": self.namespace or None,
            "inputs": [
                {"path": str(file.path), "sha256": file.sha256}
                for file in dict.fromkeys(self.inputs)
            ],
            "notes": list(self._notes),
            "langgap_version": version("langgap"),
            "format_version": FORMAT_VERSION,
            "model_settings": self.providers.settings(),
            "currency": self.providers.currency,
            "price_sources": self.providers.price_sources(),
        }
        self.journal.write()
        self.writer.add("runs", [record])


@contextmanager
def open_run(
    flow: str,
    options: RunOptions,
    settings: Settings,
    *,
    keys: Keys | None = None,
    scheduled_at: datetime | None = None,
    on_dask: bool = False,
) -> Iterator[Run]:
    """Start a run. If the block is cut short, the run is recorded as stopped."""
    with ExitStack() as resources:
        run = Run(flow, options, settings, resources, keys or Keys(), scheduled_at, on_dask)
        try:
            yield run
        except BaseException as error:
            was_refused = isinstance(error, InputError) and not run.journal.n_new_calls
            if was_refused and run.attempt.endswith(run.id):
                with suppress(LanggapError):
                    run.cache.end_attempt(run.attempt)
            if not (run.is_published or run.plan or was_refused):
                # The first fault is the one to report, also when the disk takes nothing more.
                with suppress(LanggapError):
                    run.abandon(str(error) if isinstance(error, LanggapError) else _kind(error))
            raise


def _kind(error: BaseException) -> str:
    return type(error).__name__ if isinstance(error, Exception) else "Interrupted."


def store_import(
    flow: str, settings: Settings, paths: Iterable[Path], tables: Mapping[str, Iterable[Record]]
) -> str:
    """Store what was read from some files as a run of its own, and return the run's id."""
    with open_run(flow, RunOptions(), settings) as run:
        run.add_inputs(*paths)
        for table, records in tables.items():
            run.writer.add(table, records)
        run.publish()
    return run.id


def _describe_replay(journal: LocalJournal) -> str | None:
    """Say so if a run only replayed the cache, which shows nothing of the service as it is now."""
    if journal.has_new_replies or not journal.oldest_cached:
        return None
    age = "of unknown age"
    if microseconds := journal.oldest_cached["received_at"]:
        moment = datetime.fromtimestamp(microseconds / 1e6, UTC)
        days = (datetime.now(UTC) - moment).days
        ago = f"{days:,} day{'s' * (days > 1)}" if days > 0 else "under a day"
        age = f"{ago} old, from {moment:%Y-%m-%d %H:%M} UTC"
    return (
        f"No call {'got through' if journal.n_new_calls else 'was made'}: the replies are from "
        f"the cache, and the oldest is {age}. A new --cache-namespace asks afresh."
    )
