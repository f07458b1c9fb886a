"""Turn `provider:name` into a model or a translator, with one endpoint per provider."""

import threading
from typing import TYPE_CHECKING

from langgap.core.errors import InputError
from langgap.core.keys import Keys
from langgap.core.models.backend import Backend
from langgap.core.models.caller import Caller
from langgap.core.models.endpoint import Endpoint
from langgap.core.models.model import Model
from langgap.core.models.prices import Price
from langgap.core.settings import CONFIG_NAME, Config, EndpointSettings, ModelSettings
from langgap.core.translation.engine import Engine
from langgap.core.translation.model_engine import ModelEngine
from langgap.core.translation.translator import Translator

if TYPE_CHECKING:
    from langgap.core.models.openai_clients import Connection

_BUILT_IN = ("openai", "azure", "hf")
DEEPL = "deepl"


class Providers:
    """The models of one run. Open them all before the first call: opening checks them."""

    def __init__(self, config: Config, caller: Caller, concurrency: int) -> None:
        self._config = config
        self._caller = caller
        self._concurrency = concurrency
        self._keys = Keys()
        self.halt = threading.Event()
        self._models: dict[str, Model] = {}
        self._translators: dict[str, Translator] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._connections: dict[str, Connection] = {}

    def model(self, name: str) -> Model:
        if name not in self._models:
            settings = self._config.models.get(name, ModelSettings())
            price = Price(settings.input_price, settings.output_price)
            self._models[name] = Model(name, self._backend(name, settings), price, self._caller)
        return self._models[name]

    def translator(self, name: str) -> Translator:
        """Return DeepL, or a model, as a translator."""
        if name not in self._translators:
            engine = self._deepl() if name == DEEPL else ModelEngine(self.model(name))
            self._translators[name] = Translator(name, engine)
        return self._translators[name]

    def stop(self) -> None:
        """Make every call that is waiting, or yet to be made, raise."""
        self.halt.set()
        for endpoint in self._endpoints.values():
            endpoint.stop()

    def close(self) -> None:
        for provider, connection in self._connections.items():
            self._endpoints[provider].wait_for(connection.client.close())
        for endpoint in self._endpoints.values():
            endpoint.close()

    def _deepl(self) -> Engine:
        from langgap.core.translation.deepl_engine import DeepLEngine

        price = Price(None, None, self._config.models.get(DEEPL, ModelSettings()).character_price)
        return DeepLEngine(self._endpoint(DEEPL), self._keys, price, self._caller)

    def _backend(self, full_name: str, settings: ModelSettings) -> Backend:
        provider, _, name = full_name.partition(":")
        known = dict.fromkeys([*_BUILT_IN, *self._config.endpoints])
        if provider not in known or not name:
            raise InputError(
                f"'{full_name}' is not a model. Write provider:name, where the provider is "
                f"{', '.join(known)} or another endpoint named in {CONFIG_NAME}."
            )
        if provider == "hf":
            from langgap.core.models.local import LocalBackend

            return LocalBackend(name, settings, self.halt)

        from langgap.core.models.hosted import HostedBackend
        from langgap.core.models.openai_clients import connect

        endpoint = self._endpoint(provider)
        if provider not in self._connections:
            self._connections[provider] = connect(provider, endpoint.settings, self._keys)
        return HostedBackend(name, settings, self._connections[provider], endpoint, self._keys)

    def _endpoint(self, provider: str) -> Endpoint:
        if provider not in self._endpoints:
            settings = self._config.endpoints.get(provider, EndpointSettings())
            self._endpoints[provider] = Endpoint(provider, settings, self._concurrency)
        return self._endpoints[provider]
