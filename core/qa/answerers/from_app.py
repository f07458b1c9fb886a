"""A user's own app, which as a rule finds its passages by itself."""

from dataclasses import dataclass, replace

from langgap.core.calls.progress import Job
from langgap.core.datasets.items import Dataset
from langgap.core.errors import InputError
from langgap.core.models.apps.app import App, AppReply, Query
from langgap.core.qa.answerers.answerer import Answerer, with_passages, with_sources
from langgap.core.qa.conditions import Way
from langgap.core.qa.forms import generated
from langgap.core.qa.library import Library
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import QaShard, Row
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.core.runs.run import Run
from langgap.core.translation.routes import DIRECT


@dataclass(frozen=True, kw_only=True)
class _OptionsWithApps(QaOptions):
    apps: tuple[str, ...]

    @property
    def may_decline(self) -> bool:
        return True

    def helper_for(self, model: str, choice: str | None) -> str:
        models = (name for name in self.model_names() if name not in self.apps)
        return super().helper_for(model, choice or next(models, EMBEDDED_MODEL))


def with_apps(run: Run, options: QaOptions) -> QaOptions:
    """Return the options with the defaults that an app changes. Only the settings tell one."""
    apps = tuple(filter(run.providers.config.is_app, options.model_names()))
    return _OptionsWithApps(**vars(options), apps=apps) if apps else options


@dataclass
class AppAnswerer(Answerer):
    dataset: Dataset

    def __post_init__(self) -> None:
        self._run_id = self.run.id  # A Dask worker's run has none.
        self._remarked: set[str] = set()
        self._languages: set[str] = set()
        app = self.run.providers.app(self.name)
        self.reads_documents = app.reads_context
        self.states_sources = bool(app.settings.sources)
        if not app.reuse.is_across_runs:
            self.run.note(f"{self.name} has no version, so its replies serve this run only.")
        self._check_follow_ups(app)

    def _check_follow_ups(self, app: App) -> None:
        follow_ups = [item for own in self.dataset.items.values() for item in own if item.history]
        if follow_ups and not app.takes_history:
            raise InputError(
                f"{self.options.dataset}: question '{follow_ups[0].id}' has a history, which "
                f"{self.name} would not get. Put {{messages}} in the body of {app.section}, or "
                "{session} beside {question} if the app keeps its own history."
            )
        if any(app.earlier_questions(item.history) for item in follow_ups):
            self.run.note(
                f"{self.name} keeps its own history, so a follow-up's earlier questions are asked "
                "first. They count as one call with it, and each is paid for."
            )

    def serves(self, wanted: list[Way]) -> list[Way]:
        self._languages |= {way.language for way in wanted}
        ways = [way for way in wanted if self.reads_documents or not way.route.translates_documents]
        if ways == wanted:
            return wanted
        self.run.note(f"Translation 'documents' is skipped for {self.name}: it has its own.")
        unserved = {way.language for way in wanted} - {way.language for way in ways}
        return ways + [Way(language, DIRECT) for language in sorted(unserved)]

    def retrieve(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        return self._search(shard, library, shard.condition.item_language)

    def answer(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        app, language = self.run.providers.app(self.name), shard.condition.model_language
        is_baseline = language == shard.condition.home_language or self._languages == {language}

        def query(row: Row) -> Query:
            values = self.form.message(row), language, row.context, row.item.id
            return Query(*values, row.repeat, self._run_id, row.history, is_baseline)

        def ask(rows: list[Row]) -> list[Row]:
            return list(map(self._read, rows, app.ask(list(map(query, rows)), job)))

        # Some routes search only now, with what they have translated.
        return self._search(shard, library, language).update(ask)

    def _search(self, shard: QaShard, library: Library, language: str) -> QaShard:
        """Give an app that takes a context a folder's best passages. A document goes whole."""

        def search(row: Row) -> Row:
            if not (self.reads_documents and row.item.document) or row.passages:
                return row
            found = library.rank(row.item.document, row.query, language, self.options.passages)
            return with_passages(row, found, found)

        return shard.map(search)

    def _read(self, row: Row, outcome: AppReply) -> Row:
        for subject in outcome.remarks.keys() - self._remarked:
            self._remarked.add(subject)
            self.run.note(f"{self.name}: {outcome.remarks[subject]}")
        row = replace(
            with_sources(row, outcome.sources),
            passages=row.passages if self.reads_documents else (),
            is_option_fault=outcome.generation.status in ("error", "too_long"),
            cost=outcome.cost,
            latency_seconds=outcome.latency_seconds,
        )
        return generated(self.form, row, outcome.generation)
