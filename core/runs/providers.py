"""Turn `provider:name` into a model, a translator or an app, with one endpoint per provider."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from langgap.core.calls.batches import BatchLedger
from langgap.core.calls.caller import Caller
from langgap.core.calls.endpoint import Endpoint, Gate, LocalGate
from langgap.core.calls.keys import Keys
from langgap.core.calls.money import Budget, Price
from langgap.core.errors import InputError
from langgap.core.models.model import Backend, Model
from langgap.core.models.openai.windows import Stated
from langgap.core.runs.options import RunOptions
from langgap.core.settings import CONFIG_NAME, Config, EndpointSettings, ModelSettings
from langgap.core.translation.terms import Terms
from langgap.core.translation.translator import ModelTranslator, Translator

if TYPE_CHECKING:
    from langgap.core.models.apps.app import App
    from langgap.core.models.openai.clients import Connection
    from langgap.core.models.openai.embeddings import HostedEncoder

logger = logging.getLogger(__name__)

_BUILT_IN = ("openai", "azure", "hf")
DEEPL = "deepl"


@dataclass
class Providers:
    """The models of one run. Open them all before the first call: opening checks them."""

    config: Config
    options: RunOptions
    caller: Caller
    namespace: str
    keys: Keys
    ledger: BatchLedger | None = None  # A worker has none, and sends no batch.
    shared_gate: Callable[[str, EndpointSettings, int, float | None], Gate] | None = None
    # What servers have said, by model. A worker is given the flow's, and so builds its prompts.
    windows: dict[str, Stated | None] = field(default_factory=dict)
    attempt: str = ""  # Set where answerers that may have changed are asked afresh.

    def __post_init__(self) -> None:
        self.halt = self.caller.halt
        self._budget = Budget(self.options.budget)
        self._backends: dict[str, Backend] = {}
        self._models: dict[tuple[str, str, str], Model] = {}
        self._translators: dict[str, Translator] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._connections: dict[str, Connection] = {}
        self._apps: dict[str, App] = {}
        self._encoders: dict[str, HostedEncoder] = {}
        self._prices: dict[str, Price] = {}
        self.terms = cache(partial(Terms, self.config))

    def model(self, name: str) -> Model:
        return self._model(name, self.namespace)

    def answerer(self, name: str) -> Model:
        """Return a model for the answers under test. Local weights are known by their hash."""
        model = self.model(name)
        return model if model.backend.is_local else self._model(name, self.namespace, self.attempt)

    def translator(self, name: str) -> Translator:
        """Return DeepL, or a model, as a translator."""
        if name not in self._translators:
            self._translators[name] = self._new_translator(name)
        return self._translators[name]

    def encoder(self, name: str) -> "HostedEncoder":
        from langgap.core.models.openai.embeddings import HostedEncoder

        if name not in self._encoders:
            self._encoders[name] = HostedEncoder(
                name,
                self.config.models.get(name, ModelSettings()),
                self._connection(name),
                partial(self._price, name, is_encoder=True),
                self.caller,
                self.options.translation_namespace,
            )
        return self._encoders[name]

    def app(self, name: str) -> "App":
        from langgap.core.models.apps.app import App, Reuse

        if name not in self._apps:
            own_name = name.partition(":")[2]
            if not (settings := self.config.apps.get(own_name)):
                raise InputError(f"{name} needs a section [apps.{own_name}] in {CONFIG_NAME}.")
            endpoint = self.endpoint(name, settings.limits)
            has_budget = self.options.budget is not None
            # A namespace that follows the date says nothing of what was deployed.
            is_reused = bool(settings.version or self.options.translation_namespace)
            attempt = "" if is_reused else self.attempt
            reuse = Reuse(self.namespace, attempt, is_across_runs=is_reused or bool(attempt))
            self._apps[name] = App(
                name, settings, endpoint, self.caller, self.keys, reuse, has_budget
            )
        return self._apps[name]

    def list_price(self, name: str) -> Price:
        """Return the price of a model or of DeepL, without any discount."""
        is_local = name != DEEPL and self.model(name).backend.is_local
        return Price(0, 0) if is_local else self._price(name).direct

    def price_sources(self) -> list[dict[str, str | None]]:
        """Return where the price of each open model, translator and app is from."""
        apps = {name: app for name, app in self._apps.items() if app.settings.cost is not None}
        return [
            {"model": name, "source": price.source, "listed_as": price.listed_as}
            for name, price in self._prices.items()
            if price.is_known
        ] + [{"model": name, "source": CONFIG_NAME, "listed_as": None} for name in apps]

    @property
    def currency(self) -> str | None:
        is_listed = any(price.listed_as for price in self._prices.values())
        return "USD" if is_listed else self.config.currency

    def endpoint(self, provider: str, settings: EndpointSettings | None = None) -> Endpoint:
        """Return the limits and retries of a service, by default those of `[endpoints.NAME]`."""
        if provider not in self._endpoints:
            settings = settings or self.config.endpoints.get(provider, EndpointSettings())
            wanted = self.options.concurrency
            concurrency = min(wanted, settings.concurrency or wanted)
            gate: Gate = LocalGate(settings, self._budget)
            if self.shared_gate:
                gate = self.shared_gate(provider, settings, concurrency, self.options.budget)
            self._endpoints[provider] = Endpoint(provider, settings, concurrency, gate)
        return self._endpoints[provider]

    def identity(self, name: str) -> str:
        """Open a model, an app or DeepL, and return what its replies are cached under."""
        if self.config.is_app(name):
            return self.app(name).identity
        return (self.translator(name) if name == DEEPL else self.model(name).backend).identity

    def identities(self) -> dict[str, str]:
        """Return the identities of all that is open."""
        names = [*self._backends, *self._translators, *self._apps]
        return {name: self.identity(name) for name in names}

    def settings(self) -> list[dict[str, object]]:
        """Return what shapes the open models' replies, beyond their identities."""
        found: list[dict[str, object]] = []
        for model, backend in self._backends.items():
            own = self.config.models.get(model, ModelSettings())
            chosen = {
                "context_window": own.context_window,
                "reasoning_tokens": own.reasoning_tokens,
            }
            values = {name: "unset" if value is None else value for name, value in chosen.items()}
            found += [
                {"model": model, "name": name, "value": str(value), "is_chosen": name in chosen}
                for name, value in (values | {"window": backend.window}).items()
                if value is not None
            ]
        return found

    @property
    def is_calling(self) -> bool:
        return any(endpoint.n_unanswered for endpoint in list(self._endpoints.values()))

    @property
    def has_local_models(self) -> bool:
        return any(backend.is_local for backend in self._backends.values())

    @property
    def are_all_local(self) -> bool:
        return not self._endpoints

    def stop(self) -> None:
        """Make every call that is waiting, or yet to be made, raise."""
        self.halt.set()
        for endpoint in self._endpoints.values():
            endpoint.stop()

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()
        for app in self._apps.values():
            app.close()
        for endpoint in self._endpoints.values():
            endpoint.close()

    def _model(self, name: str, namespace: str, attempt: str = "") -> Model:
        if (name, namespace, attempt) not in self._models:
            if name not in self._backends:
                self._backends[name] = self._backend(name)
            backend = self._backends[name]
            price = Price(0, 0) if backend.is_local else self._price(name)
            send = backend.send
            if price.is_batch:
                from langgap.core.models.openai.backend import HostedBackend
                from langgap.core.models.openai.batch import Batcher

                assert isinstance(backend, HostedBackend)
                assert self.ledger
                send = Batcher(backend, self.ledger, self._budget, namespace, self.halt).send
            self._models[name, namespace, attempt] = Model(
                name, backend, price, self.caller, namespace, send, attempt
            )
        return self._models[name, namespace, attempt]

    def _new_translator(self, name: str) -> Translator:
        namespace = self.options.translation_namespace
        if name != DEEPL:
            return ModelTranslator(self._model(name, namespace))
        from langgap.core.translation.deepl_translator import DeepLTranslator

        price, endpoint, budget = self._price(DEEPL), self.endpoint(DEEPL), self.options.budget
        return DeepLTranslator(endpoint, self.keys, price, self.caller, namespace, budget)

    def _price(self, name: str, listed: Price | None = None, *, is_encoder: bool = False) -> Price:
        """Return the user's price, or else the table's where that mixes no currencies."""
        if name in self._prices:
            return self._prices[name]
        own = self.config.models.get(name, ModelSettings())
        if name == DEEPL:
            price, needed = Price(character=own.character_price), "character_price"
        elif is_encoder:
            price, needed = Price(own.input_price, 0), "input_price"
        else:
            price = Price(own.input_price, own.output_price, cached_input=own.cached_input_price)
            needed = "input_price and output_price"
        remedy = f'Set {needed} under [models."{name}"] in {CONFIG_NAME}.'
        if own.prices:
            price = replace(price, source=CONFIG_NAME)
        elif listed and self.config.takes_dollars:
            price = listed
        elif listed:
            remedy += (
                f" {listed.source} has a price in US dollars, which is used only if your own "
                'are too, and that file says currency = "USD".'
            )
            logger.info(f"{name} has no price. {remedy}")
        if self.options.budget is not None and not price.is_known:
            raise InputError(f"--budget needs a price for {name}. {remedy}")
        is_batch = self.options.batch and name.startswith("openai:")
        self._prices[name] = replace(price, is_batch=is_batch)
        return self._prices[name]

    def _connection(self, full_name: str) -> "Connection":
        """Return the connection to a hosted model's provider."""
        from langgap.core.models.openai.clients import connect

        provider, _, name = full_name.partition(":")
        known = dict.fromkeys([*_BUILT_IN, *self.config.endpoints])
        if provider not in known or not name:
            raise InputError(
                f"'{full_name}' is not a model. Write provider:name, where the provider is "
                f"{', '.join(known)} or the NAME of an [endpoints.NAME] in {CONFIG_NAME}, "
                "with its base_url."
            )
        if provider not in self._connections:
            self._connections[provider] = connect(self.endpoint(provider), self.keys)
        return self._connections[provider]

    def _backend(self, full_name: str) -> Backend:
        if self.config.is_app(full_name):
            raise InputError(
                f"{full_name} is an app, which only answers, and only in `qa` and `advise`. "
                "Name a model to judge, translate or do any other work."
            )
        settings = self.config.models.get(full_name, ModelSettings())
        provider, _, name = full_name.partition(":")
        if provider == "hf" and name:
            from langgap.core.models.local.backend import LocalBackend

            return LocalBackend(name, settings, self.halt, self.caller.cache.remember)

        from langgap.core.models.openai.backend import HostedBackend

        connection, choose = self._connection(full_name), partial(self._price, full_name)
        own_limit, cache = getattr(self.options, "max_tokens", None), self.caller.cache
        hosted = HostedBackend(
            full_name,
            settings,
            connection,
            choose,
            cache,
            self.windows,
            budget=self.options.budget,
            own_limit=own_limit,
        )
        price, stated = hosted.price, self.windows[full_name]
        if stated and hosted.window != settings.context_window:
            logger.info(f"{full_name} has a window of {hosted.window:,} tokens, says its server.")
        if self.options.batch and not price.is_batch:
            logger.info(f"{full_name} is called directly: --batch is for openai: models.")
        entered = []
        if self.ledger and not price.is_batch:
            entered = self.ledger.keys(hosted.identity)
        if n_pending := len(entered) - len(cache.get(entered)):
            logger.warning(
                f"{n_pending:,} calls to {full_name} wait in a batch. Add --batch to collect "
                "them, or any that this run needs are paid for again."
            )
        return hosted
