"""`langgap tracklist-labels`."""

import shlex
from pathlib import Path

from cyclopts import App

from langgap.cli.terminal import console, print_summary
from langgap.core.store.layout import Store

tracklist_labels = App(
    name="tracklist-labels", help="Label the hallucinations of a tracklist run yourself."
)


@tracklist_labels.command(name="export")
def export_labels(*, out: Path = Path("hallucinations.xlsx"), run: str | None = None) -> None:
    """Write a run's answers about head and tail terms to a spreadsheet.

    Args:
        out: The file to write: .xlsx or .csv.
        run: The run's id. By default, the latest tracklist run.
    """
    from langgap.core.settings import load_settings
    from langgap.core.tracklist.sheets import export_sheet

    n_rows = export_sheet(Store(load_settings().processed_dir), out, run)
    console().print(
        f"Wrote {n_rows:,} answers to {out}. Write yes or no under 'hallucinated', from the top "
        f"down, then run: langgap tracklist-labels import {shlex.quote(str(out))}",
        soft_wrap=True,
        markup=False,
    )


@tracklist_labels.command(name="import")
def import_labels(file: Path, /) -> None:
    """Read a filled-in spreadsheet, and show the hallucination rates.

    Args:
        file: The spreadsheet.
    """
    from langgap.core.report.build import write_report
    from langgap.core.settings import load_settings
    from langgap.core.tracklist.sheets import import_sheet

    settings = load_settings()
    summary, store = import_sheet(settings, file), Store(settings.processed_dir)
    write_report(store, store.report_path)
    print_summary(summary, store)
