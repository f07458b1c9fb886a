"""One Prefect task per stage."""

from langgap.tasks.telemetry import opt_out

# Prefect reports its own import, so this must come before any module here is loaded.
opt_out()
