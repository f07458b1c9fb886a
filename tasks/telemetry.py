"""Keep Prefect's telemetry off unless the user turned it on."""

import os


def opt_out() -> None:
    was_set = "DO_NOT_TRACK" in os.environ
    os.environ.setdefault("DO_NOT_TRACK", "1")

    from prefect.settings import get_current_settings

    server = get_current_settings().server
    if "analytics_enabled" not in server.model_fields_set:
        # Any server that this process starts inherits it.
        os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
    elif server.analytics_enabled and not was_set:
        del os.environ["DO_NOT_TRACK"]
