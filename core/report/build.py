"""Write the report: one HTML file that asks for nothing else."""

from collections.abc import Callable
from pathlib import Path

from langgap.core.files.output import replacing
from langgap.core.report import agreement, bigbench, last_run, qa, tracklist, vocab
from langgap.core.report.page import Section, render_page
from langgap.core.store.layout import Store
from langgap.core.store.snapshot import Snapshot
from langgap.core.store.warehouse import snapshot

# In the order of the page. Each returns None if it has nothing to show.
_SECTIONS: list[Callable[[Snapshot], Section | None]] = [
    last_run.read_section,
    qa.read_section,
    agreement.read_section,
    vocab.read_section,
    tracklist.read_section,
    bigbench.read_section,
]


def write_report(store: Store, out: Path) -> None:
    """Replace `out` with a report on the store, whole or not at all."""
    page = render_page(_read_sections(store) if store.exists() else [])
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8")


def _read_sections(store: Store) -> list[Section]:
    with snapshot(store) as db:
        return [section for read in _SECTIONS if (section := read(db))]
