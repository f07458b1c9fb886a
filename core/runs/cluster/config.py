"""The flow's settings travel without the keys that stand in them. Each worker has its own."""

from collections.abc import Callable
from typing import Any

from langgap.core.calls.keys import is_masked, masked
from langgap.core.models.apps.section import written_keys
from langgap.core.settings import AppSettings, Config, ModelSettings, load_config

_WITHHELD = AppSettings()


def without_keys(config: Config) -> Config:
    apps = {name: _WITHHELD if written_keys(app) else app for name, app in config.apps.items()}
    return _with_bodies(config.model_copy(update={"apps": apps}), lambda _, body: masked(body))


def with_own_keys(config: Config) -> Config:
    """Fill the keys in from this machine's settings, where those are otherwise the same."""

    def own_body(name: str, body: dict[str, Any]) -> dict[str, Any]:
        if not is_masked(body):
            return body
        own = load_config().models.get(name, ModelSettings()).extra_body
        return own if masked(own) == body else body

    apps = {name: app for name, app in config.apps.items() if app != _WITHHELD}
    if apps != config.apps:
        apps = load_config().apps | apps
    return _with_bodies(config.model_copy(update={"apps": apps}), own_body)


def _with_bodies(config: Config, change: Callable[[str, dict[str, Any]], Any]) -> Config:
    models = {
        name: model.model_copy(update={"extra_body": change(name, model.extra_body)})
        for name, model in config.models.items()
    }
    return config.model_copy(update={"models": models})
