"""Set up the OpenAI SDK for OpenAI, Azure or a named endpoint.

Importing the SDK takes half a second, so that waits for a call that the cache cannot answer.
"""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from langgap.core.calls.endpoint import checked_address
from langgap.core.calls.keys import Keys
from langgap.core.errors import RunStopped, missing_extra
from langgap.core.models.model import LOW_WINDOW
from langgap.core.settings import CONFIG_NAME, EndpointSettings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_AZURE_SCOPE = "https://ai.azure.com/.default"
_CONNECT_SECONDS = 10
_MOST_CONNECTIONS = 4096
_OPENING = threading.Lock()


@dataclass
class Connection:
    """A client, and what messages may say about it."""

    make_client: "Callable[..., AsyncOpenAI]" = field(repr=False)
    address: str  # Without credentials.
    key_hint: str  # Where the user should look if the key is refused.
    limit_parameter: str = "max_completion_tokens"
    assumed_window: int = 128_000
    is_azure: bool = False
    inquiry_key: str | None = field(default=None, repr=False)  # To ask for a window with.
    _client: "AsyncOpenAI | None" = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        host = urlsplit(self.address).hostname or ""
        self.is_azure |= host.endswith((".azure.com", ".azure.us", ".azure.cn", ".azure-api.net"))

    def open(self) -> "AsyncOpenAI":
        """Return the client. Retries, time-outs and concurrency are left to `Endpoint`."""
        with _OPENING:
            if self._client is None:
                import httpx2
                import openai

                limits = httpx2.Limits(max_connections=_MOST_CONNECTIONS)
                self._client = self.make_client(
                    http_client=openai.DefaultAioHttpClient(limits=limits),
                    max_retries=0,
                    timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
                )
            return self._client

    async def close(self) -> None:
        if self._client:
            await self._client.close()


def connect(provider: str, settings: EndpointSettings, keys: Keys) -> Connection:
    """Check the address and key for a provider. Nothing is sent."""
    if provider == "azure":
        return _azure(settings, keys)
    if provider == "openai":
        url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        variable = settings.api_key_env or "OPENAI_API_KEY"
        address = checked_address(url, "OPENAI_BASE_URL")
        client = partial(_client, base_url=url, api_key=(key := keys.require(variable)))
        return Connection(client, address, variable, inquiry_key=key)

    section = f"[endpoints.{provider}] in {CONFIG_NAME}"
    address = checked_address(settings.base_url or "", f"base_url under {section}")
    # Given no key, the SDK would send the user's OpenAI key to this other service.
    key = keys.require(settings.api_key_env) if settings.api_key_env else "none"
    client = partial(_client, base_url=settings.base_url, api_key=key, has_organization=False)
    hint = settings.api_key_env or f"api_key_env under {section}"
    return Connection(client, address, hint, "max_tokens", LOW_WINDOW, inquiry_key=key)


def _azure(settings: EndpointSettings, keys: Keys) -> Connection:
    url = settings.base_url or os.environ.get("AZURE_OPENAI_ENDPOINT", "")
    resource = (
        checked_address(url, "AZURE_OPENAI_ENDPOINT").removesuffix("/v1").removesuffix("/openai")
    )
    variable = settings.api_key_env or "AZURE_OPENAI_API_KEY"
    token = keys.find("AZURE_OPENAI_AD_TOKEN")
    key = None if token else keys.find(variable)
    sign_in = None if token or key else _entra_sign_in(variable)
    if os.environ.get("OPENAI_API_VERSION"):
        client = partial(
            _versioned_azure_client,
            azure_endpoint=resource,
            api_key=key,
            azure_ad_token=token,
            azure_ad_token_provider=sign_in,
        )
    else:
        client = partial(
            _client, base_url=f"{resource}/openai/v1/", api_key=token or key or sign_in
        )
    hint = variable if key else "your Entra sign-in and its Cognitive Services OpenAI User role"
    return Connection(client, resource, hint, is_azure=True)


def _entra_sign_in(variable: str) -> Callable[[], Any]:
    try:
        from azure.core.exceptions import AzureError
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ImportError:
        raise missing_extra(f"{variable} is not set, and Entra sign-in", "azure") from None
    fetch_token = get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)

    async def token() -> str:
        try:
            return fetch_token()
        except AzureError:
            raise RunStopped(f"Entra sign-in failed. Run `az login`, or set {variable}.") from None

    return token


def _client(*, has_organization: bool = True, **arguments: Any) -> "AsyncOpenAI":
    import openai

    client = openai.AsyncOpenAI(**arguments)
    if not has_organization:
        client.organization = client.project = None
    return client


def _versioned_azure_client(**arguments: Any) -> "AsyncOpenAI":
    import openai

    return openai.AsyncAzureOpenAI(**arguments)
