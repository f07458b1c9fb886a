"""Write the report: one HTML file that asks for nothing else."""

import gzip
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import code_version, fingerprint
from langgap.core.files.output import replacing
from langgap.core.qa.drift import describe_drops
from langgap.core.report import history
from langgap.core.report.audit import audit_articles, audit_brief
from langgap.core.report.bigbench import bigbench_articles, bigbench_brief
from langgap.core.report.blocks import Article, Block, Note
from langgap.core.report.page import read_asset, render_macro, render_page
from langgap.core.report.qa.setups import Setup, qa_articles, read_setups
from langgap.core.report.tracklist import tracklist_articles, tracklist_brief
from langgap.core.report.vocab import vocab_articles, vocab_brief
from langgap.core.store.layout import Store, writing_to
from langgap.core.warehouse.database import fetch, snapshot
from langgap.core.warehouse.engine import Snapshot
from langgap.core.warehouse.paths import LocalPaths
from langgap.core.warehouse.summaries import folder_of

_MOST_RUNS = 200  # In the picker.
_MOST_BRIEFS = 20  # Of the runs of other flows than QA.
_SUFFIX = ".html.gz"  # Of a kept article. Gzip is for its checksum alone.
# In the order of the page, after QA. Each depends only on the runs that have one of its tables.
_SIDE_FLOWS: dict[str, tuple[Callable[[Snapshot], list[Article]], list[str]]] = {
    "audit": (audit_articles, ["judge_verdicts"]),
    "vocabulary": (vocab_articles, ["vocab_conditions"]),
    "tracklist": (tracklist_articles, ["tracklist_conditions", "tracklist_labels"]),
    "bigbench": (bigbench_articles, ["bigbench_attempts", "bigbench_published", "bigbench_raters"]),
}
# The results of one run that is not QA's, by the table that marks it.
_BRIEFS: dict[str, Callable[[Snapshot, str], list[Block]]] = {
    "judge_verdicts": audit_brief,
    "vocab_conditions": vocab_brief,
    "tracklist_conditions": tracklist_brief,
    "bigbench_attempts": bigbench_brief,
    "generated_questions": history.written_questions,
}
_UP_TO = """
    select run_id from runs where started_at <= (select started_at from runs where run_id = ?)
"""


def write_report(
    store: Store, out: Path, *, run: str | None = None, failures: Mapping[str, str] | None = None
) -> None:
    """Replace `out` with a report on the store, whole or not at all.

    With `run`, the runs after that one are left out. `failures` says why runs have failed since
    they were stored, by their id.
    """
    if not store.exists():
        page = render_page([], [], None)
    else:
        with nullcontext(store) if run is None else _as_after(store, run) as shown:
            page = _render(shown, run, failures or {})
        page = LocalPaths.of(store).cut(page)
    with replacing(out) as draft:
        draft.write_bytes(page.encode())


def _render(store: Store, last_id: str | None, failures: Mapping[str, str]) -> str:
    """Put the latest run first: how it ended, and its results. Other runs' follow, set apart."""
    with snapshot(store) as db:
        runs = history.read_runs(db)
        listed = list(runs.values())[:_MOST_RUNS]
        notices = [Note(text, "notice") for text in [*history.failed_reruns(db), *db.faults]]
        # A drop has its own headline.
        failures = {key: why for key, why in failures.items() if not describe_drops(db, key)}
        setups = read_setups(db)
        flows = {flow: db.runs_with(*tables) for flow, (_, tables) in _SIDE_FLOWS.items()}
        parts = _parts(store, db, runs, setups, flows)
    if not listed:
        return render_page([render_macro("blocks", notices, 2)], [], last_id)
    latest, first = listed[0], next(iter(setups), "")
    owners = ({first: setups[first].run_ids} if setups else {}) | flows
    own = next((name for name, run_ids in owners.items() if latest.run_id in run_ids), None)
    # QA's headline tells of a failure that was stored with the run.
    ending = [] if own == first else history.ill_ending(latest)
    if not latest.ending and (detail := failures.get(latest.run_id)):
        ending = history.ill_ending(replace(latest, status="failed", detail=detail))
    alerts = [parts.pop(f"{name} alert") for name in setups][0 if own in flows else 1 :]
    top = [render_macro("blocks", [*ending, *notices], 2), render_macro("alerts", alerts)]
    leading = parts.pop(own or "", "")
    is_apart = own != first and any(parts.get(name) for name in owners)
    apart = [Note("From earlier runs", "headline apart")] if is_apart else []
    body = [leading, render_macro("blocks", apart, 2), *parts.values()]
    return render_page([*top, *body], listed, last_id)


def _parts(
    store: Store,
    db: Snapshot,
    runs: dict[str, history.PastRun],
    setups: dict[str, Setup],
    flows: dict[str, list[str]],
) -> dict[str, str]:
    """Render QA's setups, of which only the first is in view, the side flows, and their runs."""
    first, of_qa = next(iter(setups), ""), db.runs_with("qa_conditions")
    briefs = {run_id: _BRIEFS[table] for table in _BRIEFS for run_id in db.runs_with(table)}
    # A lone run cannot be picked.
    brief_ids = [each for each in runs if each in briefs and each not in of_qa and len(runs) > 1]
    sources: dict[str, list[object]] = {}
    for name, (run_ids, most_failures) in setups.items():
        sources[name] = [sorted(run_ids), most_failures, name == first, db.faults]
        sources[f"{name} alert"] = [sorted(run_ids), db.faults]
    sources |= {name: [sorted(run_ids), db.faults] for name, run_ids in flows.items() if run_ids}
    sources |= {run_id: [db.faults] for run_id in brief_ids[:_MOST_BRIEFS]}

    def render(names: list[str]) -> dict[str, str]:
        found = {
            n: render_macro("articles", _SIDE_FLOWS[n][0](db), False) for n in names if n in flows
        }
        for run_id in briefs.keys() & names:
            with snapshot(store) as own:  # A brief changes which runs stand.
                found[run_id] = render_macro("brief", run_id, briefs[run_id](own, run_id))
        if stale := {n: each for n, each in setups.items() if {n, f"{n} alert"} & {*names}}:
            for name, article in zip(stale, qa_articles(db, runs, stale), strict=True):
                found[name] = render_macro("articles", [article], name != first)
                found[f"{name} alert"] = render_macro("alert", article)
        return found

    return cached_articles(folder_of(store), sources, render)


@contextmanager
def _as_after(store: Store, run_id: str) -> Iterator[Store]:
    """Yield a temporary store without the runs after one.

    Filtering the views would not do: the summaries need hold only the latest runs' comparisons.
    """
    with snapshot(store) as db:
        kept = [row["run_id"] for row in fetch(db, _UP_TO, run_id)]
    if not kept:
        raise InputError(
            f"--run: there is no run {run_id!r} in {store.root}. `langgap runs list` shows the ids."
        )
    with TemporaryDirectory(prefix="langgap-") as folder:
        earlier = Store(Path(folder))
        earlier.create()
        with writing_to(earlier.root):
            for name in kept:
                (earlier.runs_dir / name).symlink_to(store.runs_dir.absolute() / name)
            # These spare it from checking and summarising every run again.
            derived = [*folder_of(store).glob("*"), *store.schemas_dir.glob("*"), store.health_path]
            for path in filter(Path.is_file, derived):
                copy = earlier.root / path.relative_to(store.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        yield earlier


def cached_articles(
    folder: Path,
    sources: Mapping[str, Sequence[object]],
    render: Callable[[list[str]], Mapping[str, str]],
) -> dict[str, str]:
    """Return the article of each name in `sources`, which lists all that it depends on.

    Rendered articles are kept in `folder`. A stored run never changes, so a new run need pay only
    for its own. After a long history, reading all would take up to three times as long.

    `render` gets the names of those that are not kept. Any other kept article is removed, so that
    nothing stays of a removed run. A file that is damaged or cannot be written only costs time.
    """
    version = code_version(), read_asset("blocks.html")
    paths = {
        name: folder / f"{fingerprint(version, name, own)}{_SUFFIX}"
        for name, own in sources.items()
    }
    for path in set(folder.glob(f"[!.]*{_SUFFIX}")) - set(paths.values()):
        with suppress(OSError):
            path.unlink()
    articles = {name: _read(path) for name, path in paths.items()}
    for name, html in render([name for name, html in articles.items() if html is None]).items():
        articles[name] = html
        with suppress(OSError, RunStopped), replacing(paths[name]) as draft:
            draft.write_bytes(gzip.compress(html.encode(), compresslevel=0))
    return {name: html or "" for name, html in articles.items()}


def _read(path: Path) -> str | None:
    try:
        packed = path.read_bytes()
        return gzip.decompress(packed).decode() if packed else None
    except (OSError, EOFError, zlib.error):
        return None
