"""Write the report: one HTML file that asks for nothing else."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path

from langgap.core.files.output import replacing
from langgap.core.report import last_run
from langgap.core.report.advice import with_advice
from langgap.core.report.audit import audit_articles
from langgap.core.report.bigbench import section as bigbench
from langgap.core.report.blocks import Article
from langgap.core.report.earlier import as_after
from langgap.core.report.history import MOST_RUNS, read_runs, spending
from langgap.core.report.page import Section, render, render_articles, render_page
from langgap.core.report.pieces import Pieces
from langgap.core.report.qa import section as qa
from langgap.core.report.tracklist import section as tracklist
from langgap.core.report.vocab import section as vocab
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import snapshot
from langgap.core.warehouse.engine import Snapshot

# In the order of the page, after QA. Each returns None if it has nothing to show. It is read only
# if a run has one of its tables.
_SECTIONS: dict[Callable[[Snapshot], Section | list[Article] | None], tuple[str, ...]] = {
    audit_articles: ("judge_verdicts",),
    vocab.read_section: ("vocab_conditions",),
    tracklist.read_section: ("tracklist_conditions", "tracklist_labels"),
    bigbench.read_section: ("bigbench_attempts", "bigbench_published", "bigbench_raters"),
}


def write_report(store: Store, out: Path, *, run: str | None = None) -> None:
    """Replace `out` with a report on the store, whole or not at all.

    With `run`, the runs after that one are left out.
    """
    if not store.exists():
        page = render_page([], [], None)
    else:
        with nullcontext(store) if run is None else as_after(store, run) as shown:
            page = _render(shown, run)
    with replacing(out) as draft:
        draft.write_bytes(page.encode())


def _render(store: Store, last_id: str | None) -> str:
    with snapshot(store) as db:
        runs = read_runs(db)
        answers = qa.read_section(db, Pieces(None), runs, partial(with_advice, db))
        first = [last_run.read_section(db), answers]
        others = [read(db) for read, tables in _SECTIONS.items() if db.has(*tables)]
    sections = [
        render(each) if isinstance(each, Section) else render_articles(each)
        for each in [*first, *others]
        if each
    ]
    listed = [run | {"cost": spending([run])} for run in islice(runs.values(), MOST_RUNS)]
    return render_page([section for section in sections if section.strip()], listed, last_id)
