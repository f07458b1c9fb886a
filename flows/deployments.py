"""The deployments of `langgap serve`: list them, register them, and run them as they fall due."""

import asyncio
import hashlib
import io
import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import copy_context
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, available_timezones

import langgap.tasks  # noqa: F401  Turns Prefect's telemetry off before Prefect is loaded.

# isort: split
import httpx
import yaml
from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import DeploymentApplyError, RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from pydantic import TypeAdapter, ValidationError

from langgap.core.errors import InputError, RunStopped
from langgap.core.runs.options import RunOptions
from langgap.core.settings import CONFIG_NAME, Config, DeploymentSettings, Settings
from langgap.flows.catalogue import FLOWS

logger = logging.getLogger(__name__)

_FLOWS = {each.load().name: each for each in FLOWS.values()}  # By their names in Prefect.

_POLL_SECONDS = 2
_STOP_SECONDS = 45  # Prefect kills a run that has not ended 30 s after it was cancelled.
_SHOWN_STATES = ["RUNNING", "COMPLETED", "FAILED", "CRASHED", "CANCELLED"]


@cache
def read_presets() -> dict[str, dict[str, Any]]:
    """Return each preset's parameters, by FLOW/NAME."""
    listed = yaml.safe_load((Path(__file__).parents[1] / "prefect.yaml").read_bytes())
    return {
        f"{each['entrypoint'].rpartition('.')[2].replace('_', '-')}/{each['name']}": parameters
        for each in listed["deployments"]
        if (parameters := each.get("parameters"))
    }


@dataclass(frozen=True)
class Deployment:
    """A flow with parameters, and perhaps a schedule."""

    full_name: str
    flow: Flow[..., Any]
    parameters: dict[str, Any]
    schedule: CronSchedule | IntervalSchedule | None
    is_configured: bool

    def __str__(self) -> str:
        match self.schedule:
            case CronSchedule(cron=cron, timezone=zone):
                return f"{self.full_name}, at '{cron}' ({zone})"
            case IntervalSchedule(interval=interval):
                return f"{self.full_name}, every {interval.total_seconds():,.0f} s"
        return self.full_name


def list_deployments(config: Config) -> list[Deployment]:
    """Return all deployments. Whatever would fail at night is refused now."""
    defaults = [f"{name}/default" for name in _FLOWS]
    deployments = []
    for name in sorted({*defaults, *read_presets(), *config.deployments}):
        try:
            deployments.append(_deployment(name, config.deployments.get(name)))
        except InputError as error:
            raise InputError(f'{CONFIG_NAME}, deployments."{name}": {error}') from None
    return deployments


def register(runner: Runner, deployments: list[Deployment], project: str) -> dict[UUID, Deployment]:
    """Put the deployments on the server, and remove those that this project no longer has."""
    tag = f"langgap:{project}"
    served = {}
    with _asking_prefect() as client:
        # The user's own come first, so that a refusal precedes any other word or change.
        for deployment in sorted(deployments, key=lambda each: not each.is_configured):
            known = _read(client, deployment.full_name)
            if known and known.work_pool_name:
                _leave_to_pool(deployment, known.work_pool_name)
                continue
            described = RunnerDeployment.from_flow(
                deployment.flow,
                name=deployment.full_name.partition("/")[2],
                parameters=deployment.parameters,
                schedules=[deployment.schedule] if deployment.schedule else [],
                paused=bool(known and known.paused),
                tags=[tag],
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            deployment_id = runner.add_deployment(described)
            assert isinstance(deployment_id, UUID)
            served[deployment_id] = deployment
        ours = filters.DeploymentFilter(tags=filters.DeploymentFilterTags(all_=[tag]))
        for known in client.read_deployments(deployment_filter=ours):
            if known.id not in served and not known.work_pool_name:
                client.delete_deployment(known.id)
        _skip_missed_runs(client, list(served))
    return served


def _deployment(full_name: str, settings: DeploymentSettings | None) -> Deployment:
    flow_name, _, name = full_name.partition("/")
    if flow_name not in _FLOWS or not re.fullmatch(r"[\w-]+", name):
        raise InputError(
            f"write FLOW/NAME, where the flow is one of {', '.join(sorted(_FLOWS))}, and the name "
            "has only letters, digits, dashes and underscores."
        )
    parameters = read_presets().get(full_name, {}) | (settings.parameters if settings else {})
    flow = _FLOWS[flow_name]
    _check_parameters(flow.options, parameters)
    schedule = _schedule(settings) if settings else None
    return Deployment(full_name, flow.load(), parameters, schedule, settings is not None)


def _check_parameters(options: type[RunOptions], parameters: dict[str, Any]) -> None:
    # No message quotes a value, which may be a misplaced key.
    declared = options.parameters()
    for name, value in parameters.items():
        if name not in declared:
            raise InputError(f"there is no parameter {name}. Choose from {', '.join(declared)}.")
        try:
            TypeAdapter(declared[name].annotation).validate_python(value, strict=True)
        except ValidationError as error:
            raise InputError(f"parameters.{name}: {error.errors()[0]['msg']}.") from None
    options.from_parameters(parameters)


def _schedule(settings: DeploymentSettings) -> CronSchedule | IntervalSchedule | None:
    zone = settings.timezone or "UTC"
    if zone not in available_timezones():
        raise InputError(f"there is no timezone '{zone}'. Write one such as Europe/Berlin.")
    if settings.cron is not None and settings.interval_seconds:
        raise InputError("give cron or interval_seconds, not both.")
    if settings.interval_seconds:
        if not 1 <= settings.interval_seconds <= timedelta(days=366).total_seconds():
            raise InputError("interval_seconds must be from 1 to a year.")
        # Counted from each start, a long interval might never run out.
        a_monday = datetime(2024, 1, 1, tzinfo=ZoneInfo(zone))
        interval = timedelta(seconds=settings.interval_seconds)
        return IntervalSchedule(interval=interval, anchor_date=a_monday, timezone=zone)
    return None if settings.cron is None else _cron(settings.cron, zone)


def _cron(cron: str, zone: str) -> CronSchedule:
    from prefect.server.schemas import schedules

    try:
        # A day that never comes, such as 31 February, passes validation and fails the scheduler.
        asyncio.run(schedules.CronSchedule(cron=cron, timezone=zone).get_dates(n=1))
    except ValueError:
        raise InputError(
            f"cron '{cron}' names no time. Write minute, hour, day, month and weekday, "
            "such as '0 2 * * *'."
        ) from None
    return CronSchedule(cron=cron, timezone=zone)


@contextmanager
def _asking_prefect() -> Iterator[SyncPrefectClient]:
    try:
        with get_client(sync_client=True) as client:
            yield client
    except (httpx.HTTPError, DeploymentApplyError) as error:
        cause = str(error).partition("\n")[0]
        raise RunStopped(
            f"Prefect did not take the deployments ({cause}). Check the server, and your sign-in "
            "to it."
        ) from None


def _read(client: SyncPrefectClient, full_name: str) -> DeploymentResponse | None:
    try:
        return client.read_deployment_by_name(full_name)
    except ObjectNotFound:
        return None


def _leave_to_pool(deployment: Deployment, pool: str) -> None:
    taken = f"{deployment.full_name} belongs to the work pool '{pool}'"
    if deployment.is_configured:
        raise InputError(
            f"{taken}. Rename it in {CONFIG_NAME}, or run "
            f"`prefect deployment delete {deployment.full_name}`."
        )
    logger.info("%s, and is left to it.", taken)


def _skip_missed_runs(client: SyncPrefectClient, deployment_ids: list[UUID]) -> None:
    """Delete overdue runs: each would be paid for, and file today's model under a past date."""
    overdue = filters.FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": deployment_ids},
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "tags": {"all_": ["auto-scheduled"]},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    n_missed = 0
    while runs := client.read_flow_runs(flow_run_filter=overdue):
        for run in runs:
            client.delete_flow_run(run.id)
        n_missed += len(runs)
    if n_missed:
        logger.info("Scheduled runs skipped, having fallen due while not serving: %d.", n_missed)


def project_name(settings: Settings) -> str:
    """Return a name that tells this data folder from others."""
    return hashlib.sha256(os.fsencode(settings.processed_dir)).hexdigest()[:8]


def make_runner() -> Runner:
    chosen = get_current_settings().runner
    return Runner(
        name="langgap",
        # Runs at once would each use the whole rate limit, and might pay for the same call.
        limit=chosen.process_limit if "process_limit" in chosen.model_fields_set else 1,
        query_seconds=None if "poll_frequency" in chosen.model_fields_set else _POLL_SECONDS,
        pause_on_shutdown=False,
    )


def run_deployments(runner: Runner, names: Mapping[UUID, str]) -> None:
    """Serve until interrupted, then cancel the runs under way."""
    faults: list[Exception] = []
    ended = threading.Event()

    def work() -> None:
        if sys.platform != "win32":
            # Runs inherit this. The terminal's signals would crash them, not cancel them.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
        try:
            asyncio.run(runner.start())
        except Exception as fault:
            faults.append(fault)
        finally:
            ended.set()

    log = _RunLog(names)
    # Prefect prints tracebacks there when it gives up on the server.
    with redirect_stdout(io.StringIO()):
        threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
        try:
            while not ended.wait(_POLL_SECONDS):
                with suppress(httpx.HTTPError):
                    log.log_changes()
        except KeyboardInterrupt:
            logger.info("Stopping. Runs under way are cancelled, and finished calls are kept.")
            while not runner.started and not ended.wait(0.05):
                pass
            if not ended.is_set():
                runner.execute_in_background(runner.astop)
            ended.wait(_STOP_SECONDS)
            raise
    raise RunStopped(
        "Serving has ended, as the Prefect server no longer takes requests. Check the server, "
        "then run `langgap serve` again."
    ) from next(iter(faults), None)


class _RunLog:
    """One line when a run starts, and one when it ends."""

    def __init__(self, names: Mapping[UUID, str]) -> None:
        self._names = names
        self._begun = FlowRunFilter.model_validate(
            {
                "deployment_id": {"any_": list(names)},
                "state": {"type": {"any_": _SHOWN_STATES}},
            }
        )
        self._lines = self._read()

    def log_changes(self) -> None:
        before, self._lines = self._lines, self._read()
        for run_id, line in self._lines.items():
            if line != before.get(run_id):
                logger.info(line.strip())

    def _read(self) -> dict[UUID, str]:
        with get_client(sync_client=True) as client:
            runs = client.read_flow_runs(
                flow_run_filter=self._begun, sort=FlowRunSort.START_TIME_DESC, limit=20
            )
        return {
            run.id: f"{self._names[run.deployment_id]} {run.name}: {run.state.name}. "
            f"{run.state.message or ''}"
            for run in reversed(runs)
            if run.state and run.deployment_id
        }
