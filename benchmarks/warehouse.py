"""The warehouse under a long history: python benchmarks/warehouse.py [SHAPE ...]

Each shape is a store of 200 runs and 1,000,000 rows, published one by one as a flow would. The
stores are built side by side, and then timed one after the other.
"""

import argparse
import random
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import duckdb
from history import (
    NEW_SETUP,
    WAYS,
    add_bigbench,
    add_labels,
    add_qa,
    add_tracklist,
    add_vocab,
)

from langgap.core.report.build import write_report
from langgap.core.report.qa.setups import qa_tables
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import Config, Settings
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import rebuild, remove_runs
from langgap.core.warehouse.views import read_views

N_RUNS, N_MODELS, N_TRIES = 200, 5, 3
SHAPES = {
    "configurations": "QA, with every run another setup or model",
    "reruns": "QA, with five models rerun under one setup",
    "mixed": "QA, with half of the runs as in each of those two",
    "other-flows": "vocabulary, BIG-bench and TrackList, with every run another setup or model",
}
# One row per answer, call or item of each run. Every other view counts as a summary.
ROW_LEVEL = {
    *("calls", "qa_results", "qa_item_scores", "translations", "planted_answers", "judge_verdicts"),
    *("generated_questions", "vocab_results", "vocab_item_scores", "bigbench_results"),
    *("tracklist_results", "tracklist_ngrams", "term_traces", "qa_failures", "qa_checks"),
    "qa_row_scores",
}


@contextmanager
def new_run(folder):
    with open_run("benchmark", RunOptions(), Settings(folder, folder, Config())) as run:
        yield run


def add_questions(writer, rng, setup, model, n_rows):
    add_qa(writer, rng, setup, model, n_rows // len(WAYS))


def build(root, n_rows, shape):
    rng = random.Random(0)
    for number in range(N_RUNS):
        setup, model = divmod(number, N_MODELS)
        add = add_questions
        if shape == "other-flows":
            add = (add_vocab, add_bigbench, add_tracklist)[setup % 3]
        elif shape == "reruns" or (shape == "mixed" and setup % 2):
            setup = 0
        with new_run(root / shape) as run:
            add(run.writer, rng, setup, f"openai:model{model}", n_rows // N_RUNS)
            if add is add_questions and number % 50 == 0:
                add_labels(run.writer, rng, run.id, setup, f"openai:model{model}")
            run.publish()


def time_views(store):
    """Return the seconds of each summary view that has rows, each in a new connection."""
    found = {}
    for view in read_views().keys() - ROW_LEVEL:
        start = time.perf_counter()
        with duckdb.connect(store.warehouse_path, read_only=True) as db:
            n_rows = db.sql(f"from {view}").to_arrow_table().num_rows
        if n_rows:
            found[view] = (time.perf_counter() - start, n_rows)
    return found


def time_end(folder, setup, n_rows):
    """Return the seconds of each step at the end of a QA run. A flow overlaps the last two."""
    model, seconds = "openai:model0", {}
    with new_run(folder) as run:
        add_questions(run.writer, random.Random(), setup, model, n_rows)
        for name, step in {
            "publish": run.publish,
            "tables": partial(qa_tables, run.store, run.id),
            "report": partial(write_report, run.store, run.store.report_path),
        }.items():
            start = time.perf_counter()
            step()
            seconds[name] = time.perf_counter() - start
    remove_runs(run.store, [run.id])
    return seconds | {"all": sum(seconds.values())}


def compare_ends(title, short, long, setup, n_rows):
    tries = [[time_end(each, setup, n_rows) for each in (short, long)] for _ in range(N_TRIES)]
    print(f"  {title}")
    for step in tries[0][0]:
        before, after = (median(each[side][step] for each in tries) for side in (0, 1))
        print(f"    {step:<8}{before:6.2f} s ->{after:5.2f} s  x{after / before:.2f}")


def measure(root, shape, n_rows):
    print(f"\n{N_RUNS} runs and {n_rows:,} rows of {SHAPES[shape]}")
    views = time_views(Store(root / shape))
    typical = median(seconds for seconds, _ in views.values())
    print(f"  {len(views)} summary views, with a median of {typical:.2f} s. The slowest:")
    for view, (seconds, n) in sorted(views.items(), key=lambda each: each[1], reverse=True)[:5]:
        print(f"    {view:<28}{seconds:5.2f} s {n:>8,} rows")
    bare, n_rows = root / "bare", n_rows // N_RUNS
    shutil.rmtree(bare, ignore_errors=True)
    bare.mkdir()
    first = time_end(bare, NEW_SETUP, n_rows)["all"]
    print(f"  The end of the first run in an empty folder: {first:.2f} s")
    compare_ends(
        "The end of a run, no history -> full history", bare, root / shape, NEW_SETUP, n_rows
    )
    if shape != "other-flows":
        for number in range(N_MODELS):
            with new_run(bare) as run:
                add_questions(run.writer, random.Random(), 0, f"openai:model{number}", n_rows)
                run.publish()
        title = "The end of a rerun, one run of each model -> full history"
        compare_ends(title, bare, root / shape, 0, n_rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"any of {', '.join(SHAPES)}")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rebuild", action="store_true", help="also time `langgap rebuild`")
    parser.add_argument("--keep", type=Path, help="a folder to keep the stores in, and reuse")
    arguments = parser.parse_args()
    shapes = arguments.shapes or ["mixed", "other-flows"]
    if unknown := set(shapes) - SHAPES.keys():
        parser.error(f"there is no shape {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary:
        root = (arguments.keep or Path(temporary)).resolve()
        with ProcessPoolExecutor() as pool:
            absent = [shape for shape in shapes if not (root / shape).exists()]
            list(pool.map(partial(build, root, arguments.rows), absent))
        for shape in shapes:
            rebuild(Store(root / shape))
            measure(root, shape, arguments.rows)
            if arguments.rebuild:
                start = time.perf_counter()
                rebuild(Store(root / shape), force=True)
                print(f"  langgap rebuild: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
