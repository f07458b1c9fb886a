"""One Prefect flow per file."""

import langgap.tasks  # noqa: F401  Turns Prefect's telemetry off before Prefect is loaded.
