"""`langgap runs`, `langgap cache` and `langgap rebuild`."""

from contextlib import closing
from typing import Annotated

from cyclopts import App, Parameter
from rich.filesize import decimal

from langgap.cli.results import Format, configured_store, print_rows, sql
from langgap.cli.terminal import console
from langgap.core.calls.cache import (
    CACHE_COLUMNS,
    Criteria,
    Database,
    cache_contents,
    open_database,
    prune_cache,
)
from langgap.core.errors import InputError
from langgap.core.settings import load_settings
from langgap.core.store.health import survey
from langgap.core.warehouse import database
from langgap.core.warehouse.database import remove_runs

_RUNS = """
    select
        run_id,
        flow,
        status,
        coalesce(parameters ->> 'dataset', parameters ->> 'logs') as dataset,
        coalesce(parameters ->> 'models', parameters ->> 'model') as models
    from runs
    order by started_at desc
"""

runs = App(name="runs", help="List or remove stored runs.")
cache = App(name="cache", help="Show or prune the cache of replies.")


@runs.command(name="list")
def list_runs(*, format: Format = "table") -> None:
    """List the runs, newest first. An id opens with the run's start, in UTC.

    Args:
        format: How to print the rows.
    """
    sql(_RUNS, format=format)


@runs.command(usage="langgap runs remove RUN_IDS...")
def remove(*run_ids: str) -> None:
    """Remove runs from the results and the report.

    Their replies stay in the cache.

    Args:
        run_ids: Their ids, as in `langgap runs list`.
    """
    if not run_ids:
        raise InputError("Name the runs to remove. `langgap runs list` shows their ids.")
    from langgap.core.report.build import write_report

    store = configured_store()
    remove_runs(store, run_ids)
    write_report(store, store.report_path)
    console().print(f"Removed {', '.join(dict.fromkeys(run_ids))}.", soft_wrap=True)


@cache.command
def show(*, format: Format = "table") -> None:
    """Show what the cache holds, by model and namespace. Times are UTC.

    Args:
        format: How to print the rows.
    """
    with closing(_configured_cache()) as db:
        print_rows(CACHE_COLUMNS, iter(cache_contents(db)), format)
        if format == "table":
            console().print(f"{db.name} takes {decimal(db.size())}.", soft_wrap=True)


@cache.command
def prune(
    *,
    criteria: Annotated[Criteria | None, Parameter(name="*")] = None,
    dry_run: bool = False,
) -> None:
    """Remove the cached entries that meet every criterion given.

    A run that needs one of them pays for it again. For example:

        langgap cache prune --unused-days 30 --dry-run

    Args:
        dry_run: Only count them.
    """
    criteria = criteria or Criteria()
    with closing(_configured_cache()) as db:
        before = db.size()
        n_replies, n_files = prune_cache(db, criteria, dry_run=dry_run)
        sizes = f"{decimal(before)} to {decimal(db.size())}"
    entries = f"replies: {n_replies:,}, parsed files: {n_files:,}"
    if dry_run:
        console().print(f"Would remove {entries}.")
    else:
        console().print(f"Removed {entries}. The cache went from {sizes}.")


def rebuild() -> None:
    """Rebuild the warehouse, as after moving the data folder."""
    store = configured_store()
    store.require()
    database.rebuild(store, force=True)
    if faults := survey(store).faults:
        raise InputError("\n".join(faults))
    console().print(f"Rebuilt {store.warehouse_path}", soft_wrap=True)


def _configured_cache() -> Database:
    store, url = configured_store(), load_settings().cache_url
    if not url:
        store.require()
    return open_database(store, url)
