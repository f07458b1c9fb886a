"""Set up the OpenAI SDK for OpenAI, Azure or a named endpoint.

Importing the SDK takes half a second, so that waits for a call that the cache cannot answer.
"""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from langgap.core.calls.endpoint import Endpoint, checked_address
from langgap.core.calls.keys import Keys
from langgap.core.calls.network import client_options, prepare_network
from langgap.core.errors import RunStopped, missing_extra
from langgap.core.settings import CONFIG_NAME

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_AZURE_SCOPE = "https://ai.azure.com/.default"
_AZURE_DOMAINS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")
_CONNECT_SECONDS = 10
_MOST_CONNECTIONS = 4096
_OPENING = threading.Lock()


@dataclass
class Connection:
    """One provider's client, and what messages may say about it. Its models share it."""

    endpoint: Endpoint
    keys: Keys
    address: str  # Without credentials.
    key_hint: str  # Where the user should look if the key is refused.
    arguments: dict[str, Any] = field(repr=False)  # For the SDK's client.
    _client: "AsyncOpenAI | None" = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        provider, host = self.endpoint.name, urlsplit(self.address).hostname or ""
        self.is_built_in = provider in ("openai", "azure")
        self.is_azure = provider == "azure" or host.endswith(_AZURE_DOMAINS)

    @property
    def secrets(self) -> list[str]:
        """What it signs in with."""
        given = map(self.arguments.get, ("api_key", "azure_ad_token"))
        return [each for each in given if isinstance(each, str)]

    def open(self) -> "AsyncOpenAI":
        """Return the client. Retries, time-outs and concurrency are left to `Endpoint`."""
        with _OPENING:
            if self._client is None:
                import httpx2
                import openai

                is_versioned = "azure_endpoint" in self.arguments
                limits = httpx2.Limits(max_connections=_MOST_CONNECTIONS)
                options = client_options(self.address)
                # aiohttp is the quicker, but speaks no SOCKS.
                is_socks = (options["proxy"] or "").startswith("socks")
                kind = openai.DefaultAsyncHttpxClient if is_socks else openai.DefaultAioHttpClient
                self._client = (openai.AsyncAzureOpenAI if is_versioned else openai.AsyncOpenAI)(
                    **self.arguments,
                    http_client=kind(limits=limits, **options),
                    max_retries=0,
                    timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
                )
                if not self.is_built_in:
                    self._client.organization = self._client.project = None
            return self._client

    def close(self) -> None:
        if self._client:
            self.endpoint.wait_for(self._client.close())


def connect(endpoint: Endpoint, keys: Keys) -> Connection:
    """Check the address and key of an endpoint's provider. Nothing is sent."""
    settings, url = endpoint.settings, endpoint.settings.base_url
    if endpoint.name == "azure":
        return _azure(endpoint, keys)
    if endpoint.name == "openai":
        url = url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        address = checked_address(url, "OPENAI_BASE_URL")
        key = keys.require(hint := settings.api_key_env or "OPENAI_API_KEY")
    else:
        section = f"[endpoints.{endpoint.name}] in {CONFIG_NAME}"
        address = checked_address(url or "", f"base_url under {section}")
        # Given no key, the SDK would send the user's OpenAI key to this other service.
        key = keys.require(settings.api_key_env) if settings.api_key_env else "none"
        hint = settings.api_key_env or f"api_key_env under {section}"
    return Connection(endpoint, keys, address, hint, {"base_url": url, "api_key": key})


def _azure(endpoint: Endpoint, keys: Keys) -> Connection:
    url = endpoint.settings.base_url or os.environ.get("AZURE_OPENAI_ENDPOINT", "")
    resource = (
        checked_address(url, "AZURE_OPENAI_ENDPOINT").removesuffix("/v1").removesuffix("/openai")
    )
    variable = endpoint.settings.api_key_env or "AZURE_OPENAI_API_KEY"
    token = keys.find("AZURE_OPENAI_AD_TOKEN")
    key = None if token else keys.find(variable)
    sign_in = None if token or key else _entra_sign_in(variable, keys)
    arguments = {"base_url": f"{resource}/openai/v1/", "api_key": token or key or sign_in}
    if os.environ.get("OPENAI_API_VERSION"):
        arguments = {
            "azure_endpoint": resource,
            "api_key": key,
            "azure_ad_token": token,
            "azure_ad_token_provider": sign_in,
        }
    hint = variable if key else "your Entra sign-in and its Cognitive Services OpenAI User role"
    return Connection(endpoint, keys, resource, hint, arguments)


def _entra_sign_in(variable: str, keys: Keys) -> Callable[[], Any]:
    try:
        from azure.core.exceptions import AzureError
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ImportError:
        raise missing_extra(f"{variable} is not set, and Entra sign-in", "azure") from None
    prepare_network()  # For the client that the sign-in makes.
    fetch_token = get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)

    async def token() -> str:
        try:
            keys.add([fetched := fetch_token()])
            return fetched
        except AzureError:
            raise RunStopped(f"Entra sign-in failed. Run `az login`, or set {variable}.") from None

    return token
