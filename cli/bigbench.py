"""`langgap bigbench-import`."""

from pathlib import Path

from langgap.cli.terminal import print_summary
from langgap.core.errors import InputError
from langgap.core.store.layout import Store


def bigbench_import(*paths: Path, raters: Path | None = None) -> None:
    """Import published BIG-bench scores and human baselines, to set beside your own.

    Args:
        paths: scores_*.json files, or folders to search for them.
        raters: A table of task, average and optionally best, as normalised scores.
    """
    from langgap.core.bigbench.importing import import_scores
    from langgap.core.report.build import write_report
    from langgap.core.settings import load_settings

    if not paths and not raters:
        raise InputError("Name score files or folders, or --raters FILE.")
    settings = load_settings()
    summary, store = import_scores(settings, paths, raters), Store(settings.processed_dir)
    write_report(store, store.report_path)
    print_summary(summary, store)
