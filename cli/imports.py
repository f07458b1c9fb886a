"""The commands that import a user's labels or scores, and that export sheets to label."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cyclopts import App

from langgap.cli.results import configured_store
from langgap.cli.terminal import console, print_summary, warn_of_damage
from langgap.core.errors import InputError
from langgap.core.settings import Settings, load_settings
from langgap.core.store.layout import Store
from langgap.core.summary import Summary
from langgap.core.warehouse.database import connect

labels = App(name="labels", help="Label a sample yourself, to correct for the judge's bias.")
tracklist_labels = App(
    name="tracklist-labels", help="Label the hallucinations of a tracklist run yourself."
)


@labels.command(name="export")
def export_labels(
    *,
    language: str | None = None,
    out: Path = Path("labels.xlsx"),
    run: str | None = None,
    count: int = 50,
    seed: int = 0,
) -> None:
    """Write a random sample of a run's answers to a spreadsheet.

    Args:
        language: A reviewer's language, for a sheet with the sources and a column for each check.
        out: The file to write: .xlsx or .csv.
        run: The run's id. By default, the latest QA run.
        count: How many answers per model, language and route.
        seed: Decides which answers are drawn.
    """
    from langgap.core.qa.sheets import export_sheet

    n_rows, asked = export_sheet(load_settings(), out, run, language, count, seed)
    _say_exported(n_rows, out, "each check" if asked else "'label'", "labels")
    for column, meaning in asked.items():
        console().print(f"  {column}: {meaning}", soft_wrap=True)


@labels.command(name="import")
def import_labels(file: Path, /) -> None:
    """Read a filled-in spreadsheet, and show what its labels do to the rates and verdicts.

    Args:
        file: The spreadsheet.
    """
    from langgap.core.qa.sheets import import_sheet
    from langgap.core.report.qa.labels import import_tables, read_standings

    with _importing() as (settings, store):
        before = read_standings(store)
        imported = import_sheet(settings, file)
    print_summary(Summary(imported.run_id, import_tables(store, imported, before)), store)


@tracklist_labels.command(name="export")
def export_tracklist(*, out: Path = Path("hallucinations.xlsx"), run: str | None = None) -> None:
    """Write a run's answers about head and tail terms to a spreadsheet.

    Args:
        out: The file to write: .xlsx or .csv.
        run: The run's id. By default, the latest tracklist run.
    """
    from langgap.core.tracklist.sheets import export_sheet

    n_rows = export_sheet(configured_store(), out, run)
    _say_exported(n_rows, out, "'hallucinated'", "tracklist-labels")


@tracklist_labels.command(name="import")
def import_tracklist(file: Path, /) -> None:
    """Read a filled-in spreadsheet, and show the hallucination rates.

    Args:
        file: The spreadsheet.
    """
    from langgap.core.report.tracklist import hallucination_table
    from langgap.core.tracklist.sheets import import_sheet

    with _importing() as (settings, store):
        run_id, condition_ids, notes = import_sheet(settings, file)
    with connect(store) as db:
        table = hallucination_table(db, condition_ids)
    print_summary(Summary(run_id, [replace(table, notes=table.notes + notes)]), store)


def bigbench_import(*paths: Path, raters: Path | None = None) -> None:
    """Import published BIG-bench scores and human baselines, to set beside your own.

    Args:
        paths: scores_*.json files, or folders to search for them.
        raters: A table of task, average and optionally best, as normalised scores.
    """
    from langgap.core.bigbench.score_files import import_scores

    if not paths and not raters:
        raise InputError("Name score files or folders, or --raters FILE.")
    with _importing() as (settings, store):
        summary = import_scores(settings, paths, raters)
    print_summary(summary, store)


@contextmanager
def _importing() -> Iterator[tuple[Settings, Store]]:
    """Bring the report up to date once the block has stored an import."""
    from langgap.core.report.build import write_report

    settings = load_settings()
    store = Store(settings.processed_dir)
    yield settings, store
    write_report(store, store.report_path)
    warn_of_damage(store)


def _say_exported(n_rows: int, out: Path, column: str, command: str) -> None:
    console().print(
        f"Wrote {n_rows:,} answers to {out}. Write yes or no under {column}, from the top down, "
        f"then run: langgap {command} import {shlex.quote(str(out))}",
        soft_wrap=True,
    )
