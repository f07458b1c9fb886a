"""Every command as a user calls it, small and large: python benchmarks/flows.py [LINE...]

Each starts in an empty folder, with its own Prefect server. The hosted model is a loopback server
that replies at once, so all the time is langgap's own. Pages are made of XQuAD's sentences.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from commands import BIN, Bench, is_listening
from history import WAYS, add_qa
from slow_model import slow_model
from speed import rate, xquad_folder
from traffic import made_up, write
from warehouse import new_run

from langgap.core.bigbench.json_task import find_tasks
from langgap.core.models.local.encoder import DEFAULT_ENCODER
from langgap.core.models.local.loading import fetch_weights, locate
from langgap.core.report.figures import counted
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.flows.server_process import free_port

HELP_DESK = Path(__file__).resolve().parents[1] / "examples" / "help_desk"
MODEL = "openai:slow"
XQUAD = ("qa", "--dataset", "xquad", "--languages", "en")
LEXICAL = ("--retrieval", "lexical")
LANGUAGES = ["de", "es", "ar", "hi", "zh", "fr", "ja", "pt", "ru", "tr"]  # The model writes five.
TASKS = {46: "known_unknowns", 2290: "strategyqa"}  # By their number of examples.
ROWS_A_RUN = 10_000


class Case(NamedTuple):
    """Where one command runs. `servers` are stopped after it."""

    bench: Bench
    folder: Path
    servers: ExitStack

    def sentences(self):
        articles = json.loads((self.bench.raw_dir / "xquad" / "xquad.en.json").read_bytes())["data"]
        texts = [each["context"] for article in articles for each in article["paragraphs"]]
        return [each for text in texts for each in re.split(r"(?<=[a-z]\.) (?=[A-Z])", text)]

    def pages(self, n_pages):
        """Write a help centre whose pages have a title and three paragraphs."""
        rng, sentences, folder = random.Random(0), self.sentences(), self.folder / "pages"
        folder.mkdir()
        for number in range(n_pages):
            paragraphs = [" ".join(rng.sample(sentences, 4)) for _ in range(3)]
            text = "\n\n".join([f"# Article {number}", *paragraphs])
            (folder / f"{number}.md").write_text(text, encoding="utf-8")
        return folder

    def history(self, n_rows):
        """Store runs of several models, as their flows would."""
        for number in range(max(1, n_rows // ROWS_A_RUN)):
            with new_run(self.folder / "data" / "processed") as run:
                n_items = min(n_rows, ROWS_A_RUN) // len(WAYS)
                add_qa(run.writer, random.Random(number), 0, f"openai:model{number}", n_items)
                run.publish()


def langgap(*arguments):
    return [BIN / "langgap", *arguments]


def advise(case, n_pages, n_languages):
    languages = ",".join(LANGUAGES[:n_languages])
    return langgap(
        "advise", case.pages(n_pages), "--languages", languages, "--models", MODEL, *LEXICAL
    )


def plan(case, n_pages, n_languages):
    return [*advise(case, n_pages, n_languages), "--plan"]


def traffic(case, n_rows):
    write(case.folder / "log.jsonl", made_up(n_rows, most_turns=4, is_long=False))
    return langgap("traffic", "log.jsonl", "--judge", MODEL)


def qa_folder(case, n_questions, n_pages):
    documents = ("--documents", case.pages(n_pages), *LEXICAL)
    return langgap(*XQUAD, "--sample", n_questions, "--models", MODEL, *documents)


def qa_app(case, n_questions):
    port = free_port(0)
    service = [sys.executable, HELP_DESK / "service.py", case.pages(100), "--port", port]
    case.servers.enter_context(case.bench.started(service, "app", lambda _: is_listening(port)))
    settings = (HELP_DESK / "langgap.toml").read_text().replace(":8000", f":{port}")
    (case.folder / "langgap.toml").write_text(settings)
    return langgap(*XQUAD, "--sample", n_questions, "--models", "app:helpdesk", "--judge", MODEL)


def qa_local(case, n_questions):
    fetch_weights(locate(EMBEDDED_MODEL.removeprefix("hf:")), threading.Event())
    return langgap(*XQUAD, "--sample", n_questions)


def questions(case, n_questions, n_pages):
    return langgap("questions", case.pages(n_pages), "--count", n_questions, "--model", MODEL)


def vocab(case, n_items, n_languages):
    languages = ",".join(["en", *LANGUAGES][:n_languages])
    size = n_items // n_languages
    return langgap("vocab", "--generate", languages, "--size", size, "--models", MODEL)


def bigbench(case, n_examples):
    find_tasks(TASKS[n_examples], case.bench.raw_dir, print)
    return langgap("bigbench", "--tasks", TASKS[n_examples], "--models", MODEL)


def tracklist(case, n_terms, n_documents):
    fetch_weights(locate(DEFAULT_ENCODER), threading.Event())
    rng, sentences = random.Random(0), case.sentences()
    terms = {max(each.split(), key=len).strip(".,"): each for each in sentences}
    rows = [{"term": term, "reference": text, "type": "DEF"} for term, text in terms.items()]
    write(case.folder / "terms.jsonl", iter(rows[:n_terms]))
    documents = ({"text": " ".join(rng.sample(sentences, 10))} for _ in range(n_documents))
    write(case.folder / "corpus.jsonl", documents)
    files = ("--terms", "terms.jsonl", "--corpus", "corpus.jsonl")
    return langgap("tracklist", *files, "--models", MODEL, "--encoder", DEFAULT_ENCODER)


def report(case, n_rows):
    case.history(n_rows)
    return langgap("report")


def export(case, n_rows):
    case.history(n_rows)
    return langgap("export", "results.duckdb")


def deployment(case, n_questions):
    case.servers.enter_context(case.bench.prefect_up(langgap("serve"), "Ctrl-C", case.folder))
    given = {"dataset": "xquad", "languages": "en", "sample": n_questions, "models": MODEL}
    return [
        *(BIN / "prefect", "deployment", "run", "document-qa/default"),
        *("--params", json.dumps(given), "--watch", "--watch-interval", 1),
    ]


class Line(NamedTuple):
    prepare: Callable  # Writes the input for some sizes, and returns the command.
    units: tuple[str, ...]  # Of the sizes. Time is given for each of the first.
    small: tuple[int, ...]
    large: tuple[int, ...]


LINES = {
    "advise": Line(advise, ("page", "language"), (20, 1), (200, 3)),
    "advise-plan": Line(plan, ("page", "language"), (150, 2), (1500, 10)),
    "traffic": Line(traffic, ("row",), (300,), (30_000,)),
    "qa-folder": Line(qa_folder, ("question", "page"), (20, 20), (1000, 1500)),
    "qa-app": Line(qa_app, ("question",), (20,), (1000,)),
    "qa-local": Line(qa_local, ("question",), (2,), (20,)),
    "questions": Line(questions, ("question", "page"), (20, 20), (1000, 1500)),
    "vocab": Line(vocab, ("item", "language"), (60, 1), (1800, 3)),
    "bigbench": Line(bigbench, ("example",), (46,), (2290,)),
    "tracklist": Line(tracklist, ("term", "document"), (20, 100), (500, 20_000)),
    "report": Line(report, ("row",), (500,), (100_000,)),
    "export": Line(export, ("row",), (500,), (100_000,)),
    "deployment": Line(deployment, ("question",), (20,), (1000,)),
}


def measure(bench, name, size):
    """Print a row of the table, and return its wall time."""
    line, folder = LINES[name], bench.root / f"{name}-{size}"
    sizes = getattr(line, size)
    folder.mkdir()
    with ExitStack() as servers:
        timing = bench.run(line.prepare(Case(bench, folder, servers), *sizes), folder)
    given = ", ".join(map(counted, sizes, line.units))
    print(
        f"{name:13}{given:30}{timing.wall:7.1f}{timing.cpu + timing.server_cpu:7.1f}"
        f"{timing.peak_mib:6.0f}{timing.tally.n_calls:8,}"
        f"{1000 * timing.wall / sizes[0]:11.2f}"
    )
    return timing.wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", nargs="*", metavar="LINE", help=f"any of {', '.join(LINES)}")
    parser.add_argument("--only", choices=["small", "large"])
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the results")
    given = parser.parse_args()
    if unknown := set(given.lines) - LINES.keys():
        parser.error(f"there is no line {unknown.pop()}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as temporary, slow_model() as model:
        bench = Bench((given.keep or Path(temporary)).resolve(), xquad_folder(), model)
        bench.root.mkdir(exist_ok=not given.keep)
        # The first run on a machine makes the temporary server's database.
        bench.run(langgap("qa", "--models", MODEL, "--plan"), "warm-up")
        print(f"{'':43} wall s  CPU s   MiB   calls    ms each")
        for name in given.lines or LINES:
            sizes = [given.only] if given.only else ["small", "large"]
            walls = [measure(bench, name, size) for size in sizes]
            if name == "advise-plan" and not given.only:
                rate("Large / small", walls[1] / walls[0], at_most=3)


if __name__ == "__main__":
    main()
