"""The running of stages as Prefect tasks, and the stages that several flows share."""

import os

from langgap.core.calls.network import prepare_network


def _opt_out() -> None:
    """Keep Prefect's telemetry off unless the user turned it on."""
    was_set = "DO_NOT_TRACK" in os.environ
    os.environ.setdefault("DO_NOT_TRACK", "1")

    from prefect.settings import get_current_settings

    server = get_current_settings().server
    if "analytics_enabled" not in server.model_fields_set:
        # Any server that this process starts inherits it.
        os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
    elif server.analytics_enabled and not was_set:
        del os.environ["DO_NOT_TRACK"]


# Prefect reports its own import, and reads SSL_CERT_FILE then. A flow that is called from Python
# reaches its server before any of our code runs. So these come before any module here is loaded.
prepare_network()
_opt_out()
