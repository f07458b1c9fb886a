"""What every flow does around its stages: open the run, show it in Prefect, and publish it."""

import logging
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import partial
from importlib.util import find_spec
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, get_type_hints
from uuid import UUID

import langgap.tasks  # noqa: F401  Turns Prefect's telemetry off before Prefect is loaded.

# isort: split
from prefect import Flow
from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.task_runners import ThreadPoolTaskRunner

from langgap.core.calls.keys import Keys
from langgap.core.calls.network import prepare_network
from langgap.core.calls.progress import Progress
from langgap.core.errors import GateFailed, InputError, RunFailed, missing_extra
from langgap.core.files.junit import reset_junit
from langgap.core.report.build import write_report
from langgap.core.report.history import failed_reruns
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import Run, open_run
from langgap.core.runs.study import Options
from langgap.core.settings import load_settings
from langgap.core.store.interrupts import in_background
from langgap.core.summary import Cell, Summary, Table
from langgap.core.warehouse.database import snapshot
from langgap.flows.warm_up import compile_templates
from langgap.tasks.pipeline import MOST_SHARDS, describe
from langgap.tasks.stage import mask_error, read_secret, stage

_LONGEST_NAME = 120

logger = logging.getLogger(__name__)

_UPDATE_SECONDS = 3
_PATIENCE_SECONDS = 10  # Prefect's client would retry for a minute.
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def langgap_flow(stages: Callable[[Run, Options], Summary]) -> Flow[..., Summary]:
    """Turn a function of a run and its options into a flow that takes the options as keywords."""
    kind: type[Options] = get_type_hints(stages)["options"]
    name, declared = stages.__name__.replace("_", "-"), kind.parameters()

    def flow(**parameters: Any) -> Summary:
        if junit := parameters.get("junit"):  # Ahead of all that may refuse the run.
            reset_junit(junit, is_plan=parameters.get("plan", False))
        options = kind.from_parameters(parameters)
        run = None
        try:
            with _start(name, options) as run:
                return stages(run, options)
        except BaseException as error:
            mask_error(name, error)
            if run and run.is_published and not isinstance(error, RunFailed):
                _report_stop(run)
            raise

    # Prefect checks and shows a flow's parameters by its signature.
    flow.__signature__ = Signature([*declared.values()])  # type: ignore[attr-defined]
    flow.__annotations__ = {key: each.annotation for key, each in declared.items()}
    flow.__module__, flow.__doc__ = stages.__module__, kind.__doc__
    flow.__name__ = flow.__qualname__ = stages.__name__
    return Flow(
        flow,
        name=name,
        flow_run_name=partial(_run_name, declared),
        task_runner=ThreadPoolTaskRunner[object](max_workers=MOST_SHARDS),
        persist_result=False,
        # Nothing goes there. Without a place, Prefect asks its server for one, twice.
        result_storage=get_current_settings().results.local_storage_path,
    )


@contextmanager
def _start(flow: str, options: RunOptions) -> Iterator[Run]:
    _log_to_prefect()
    settings = load_settings()
    prepare_network()  # Again, since .env may name a proxy.
    _refuse_worker_scratch(settings.processed_dir)
    on_dask = settings.dask is not None and not (options.plan or options.batch)
    if settings.dask and options.batch:
        logging.getLogger(__name__).info("--batch runs in this process, and not on Dask.")
    with (
        open_run(
            flow,
            options,
            settings,
            keys=Keys(read_secret) if FlowRunContext.get() else None,
            scheduled_at=flow_run.get_scheduled_start_time(),
            on_dask=on_dask,
        ) as run,
        _using_cluster(run),
        showing_progress(run.progress),
    ):
        yield run


def _using_cluster(run: Run) -> AbstractContextManager[None]:
    """Have a block's stages run on Dask, if the run is set up for that."""
    if not run.shared:
        return nullcontext()
    if not find_spec("prefect_dask"):
        raise missing_extra("LANGGAP_DASK", "dask")
    from langgap.tasks.cluster import using_cluster

    return using_cluster(run, run.shared)


def _run_name(parameters: dict[str, Parameter]) -> str:
    """Name a run by the parameters that are not at their defaults."""
    given = flow_run.get_parameters()
    words = [
        f"{name}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for name, declared in parameters.items()
        if (value := given.get(name, declared.default)) != declared.default
    ]
    name = " ".join(words) or "defaults"
    name = name.encode(errors="replace").decode()  # A file's name may not be valid Unicode.
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _log_to_prefect() -> None:
    """Send langgap's log to the flow run that each line comes from."""
    logger = logging.getLogger("langgap")
    logger.setLevel(logger.level or logging.INFO)
    # There is one already after the first run, or with PREFECT_LOGGING_EXTRA_LOGGERS=langgap.
    if not any(isinstance(handler, APILogHandler) for handler in logger.handlers):
        handler = APILogHandler()
        handler.addFilter(lambda record: FlowRunContext.get() is not None)
        logger.addHandler(handler)


def _refuse_worker_scratch(processed_dir: Path) -> None:
    """Refuse to store results in the temporary folder that a process worker runs a flow in."""
    temporary = Path(tempfile.gettempdir()).resolve()
    for folder in processed_dir.parents:
        if folder.parent == temporary and folder.match("tmp*prefect"):
            raise InputError(
                f"The worker deletes {folder} after this run, and with it the results and the "
                "paid calls. Deploy with langgap's prefect.yaml, or set the job variable "
                "working_dir to your project's folder."
            )


def _publish(run: Run) -> None:
    run.publish()
    if run.tally.has_failed_rows:
        with snapshot(run.store) as db:
            for text in failed_reruns(db, run.id):
                run.note(text)


def _write_report(run: Run) -> None:
    failures = {run.id: run.failure} if run.failure else {}
    write_report(run.store, run.store.report_path, failures=failures)


def _report_stop(run: Run) -> None:
    """Have the report tell of a run that was cut short. No report is better than the last run's."""
    with suppress(Exception):  # The first fault is the one to report.
        run.store.report_path.unlink(missing_ok=True)
        _write_report(run)


publish = stage("publish", _publish)
report = stage("report", _write_report)


def finish(
    run: Run,
    tables: Callable[[], list[Table]],
    checks: Sequence[Callable[[Run], None]] = (),
    gate: Callable[[Run], str | None] | None = None,
) -> Summary:
    """Publish the run and return its summary, or its plan. A failed run raises its summary.

    `checks` are stages that look at the published run, and may fail it. `gate` is the last such
    stage, and returns why the results fall short, if they do.
    """
    if run.plan:
        stages, sources = list(run.progress.snapshot()), run.providers.price_sources()
        plan = run.plan.table(stages, run.providers.currency, sources)
        return Summary(None, _shown(run, [plan]))
    in_background(compile_templates)  # While DuckDB summarises the run.
    publish(run)
    for check in checks:
        check(run)
    shortfall = gate(run) if gate else None
    # Both mostly wait for DuckDB or for Prefect, so they overlap.
    with ThreadPoolExecutor(1) as beside:
        shown = beside.submit(copy_context().run, lambda: _shown(run, tables()))
        report(run)
    summary = Summary(run.id, shown.result())
    if run.failure:
        raise RunFailed(run.failure, summary)
    if shortfall:
        raise GateFailed(shortfall, summary)
    return summary


def _shown(run: Run, tables: list[Table]) -> list[Table]:
    if FlowRunContext.get():
        show_tables(run.flow, tables)
    return tables


@contextmanager
def showing_progress(progress: Progress) -> Iterator[None]:
    """Keep a progress artifact up to date while the block runs."""
    ended = threading.Event()

    def follow() -> None:
        artifact_id, shown, is_last = None, "", False
        while not is_last:
            is_last = ended.wait(_UPDATE_SECONDS)
            snapshot = progress.snapshot()
            n_rows = sum(total for _, total in snapshot.values())
            if n_rows and (counts := describe(snapshot)) != shown:
                percent = 100 * sum(done for done, _ in snapshot.values()) / n_rows
                with suppress(Exception):
                    artifact_id, shown = _show_progress(artifact_id, percent, counts), counts

    follower = in_background(follow)
    try:
        yield
    finally:
        ended.set()
        wait([follower], _PATIENCE_SECONDS)


def show_tables(flow: str, tables: list[Table]) -> None:
    """Make an artifact of each table."""

    def send() -> None:
        for number, table in enumerate(tables, 1):
            create_table_artifact(_records(table), f"{flow}-{number}", _description(table))

    try:
        in_background(send).result(_PATIENCE_SECONDS)
    except Exception:
        logger.info("Prefect did not take the result tables. The results are in the warehouse.")


def _show_progress(artifact_id: UUID | None, percent: float, counts: str) -> UUID:
    if artifact_id:
        shown = update_progress_artifact(artifact_id, percent, counts)
    else:
        shown = create_progress_artifact(percent, description=counts)
    assert isinstance(shown, UUID)
    return shown


def _records(table: Table) -> list[dict[str, str]]:
    columns: list[str] = []
    for name in table.header:
        while name in columns:  # Of two columns with one name, a record would keep only one.
            name += " "
        columns.append(name)
    return [dict(zip(columns, map(_text, row), strict=True)) for row in table.rows]


def _text(cell: Cell) -> str:
    flags = (f"! {flag.text}" for flag in cell.flags)
    return " ".join(filter(None, [cell.text, cell.remark, *flags]))


def _description(table: Table) -> str:
    """Prefect reads a description as Markdown."""
    lines = (" ".join(text.split()) for text in (table.title, *table.notes))
    return "\n\n".join(_PUNCTUATION.sub(r"\\\g<0>", line) for line in lines)
