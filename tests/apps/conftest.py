import pytest

from langgap.core.calls.endpoint import Endpoint
from tests.apps.standin import AppStandIn


@pytest.fixture
def app():
    with AppStandIn() as server:
        yield server


@pytest.fixture
def at_once(monkeypatch):
    """Retry without a pause."""

    async def no_pause(*_):
        pass

    monkeypatch.setattr(Endpoint, "_back_off", no_pause)
