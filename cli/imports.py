"""What the commands that import a file share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from langgap.cli.terminal import print_summary
from langgap.core.store.layout import Store
from langgap.core.summary import Summary

if TYPE_CHECKING:
    from langgap.core.settings import Settings


def run_import(work: Callable[["Settings"], Summary]) -> None:
    """Store an import, bring the report up to date and print the summary."""
    from langgap.core.report.build import write_report
    from langgap.core.settings import load_settings

    settings = load_settings()
    summary, store = work(settings), Store(settings.processed_dir)
    write_report(store, store.report_path)
    print_summary(summary, store)
