"""Corpus counts against grep: python benchmarks/corpus.py SAMPLE.jsonl.gz [--megabytes 1000]

The sample's documents are repeated up to the size, one to a line, in a temporary file. The terms
are runs of one to three of its words. Needs Linux and GNU grep.
"""

import argparse
import os
import random
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from langgap.core.calls.progress import Job
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import Config, Settings
from langgap.core.tracklist.corpus.files import opened, read_documents
from langgap.core.tracklist.corpus.phrases import normalise
from langgap.core.tracklist.study import open_corpus


def draw_terms(texts: list[str], n_terms: int) -> list[str]:
    rng = random.Random(0)
    terms: set[str] = set()
    while len(terms) < n_terms:
        if words := normalise(rng.choice(texts)).split():
            start = rng.randrange(len(words))
            terms.add(" ".join(words[start : start + rng.randint(1, 3)]))
    return sorted(terms)


@contextmanager
def timed(name: str, times: dict[str, tuple[float, float]]) -> Iterator[None]:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    times[name] = time.perf_counter() - wall, sum(os.times()[:4]) - cpu
    print(f"{name}: {times[name][0]:.1f} s, {times[name][1]:.1f} CPU s", flush=True)


def measure(folder: Path, texts: list[str], terms: list[str], n_bytes: int) -> None:
    corpus, patterns = folder / "corpus.txt", folder / "terms"
    patterns.write_text("\n".join(terms) + "\n", encoding="utf-8")
    with corpus.open("wb") as file:
        lines = cycle(f"{' '.join(text.split())}\n".encode() for text in texts)
        while file.tell() < n_bytes:
            file.write(next(lines))
    times: dict[str, tuple[float, float]] = {}
    for name in ("langgap", "langgap again"):
        settings = Settings(folder, folder / "processed", Config())
        with timed(name, times), open_run("benchmark", RunOptions(), settings) as run:
            open_corpus(str(corpus), run).count(terms, Job("count", "en", len(terms)))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")
    # grep stops at the first match if it finds that it is writing to /dev/null.
    # The C locale is its fastest: in UTF-8, one accented term slows it many times over.
    with timed("grep", times), (folder / "matches").open("wb") as matches:
        command = ["grep", "-Fiwo", "-f", str(patterns), str(corpus)]
        subprocess.run(command, stdout=matches, env=os.environ | {"LC_ALL": "C"}, check=True)
    wall, cpu = (a / b for a, b in zip(times["langgap"], times["grep"], strict=True))
    print(f"langgap / grep: {wall:.2f} in wall time, {cpu:.2f} in CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--terms", type=int, default=5000)
    arguments = parser.parse_args()
    with opened(arguments.sample) as file:
        texts = [each.text for each in read_documents(arguments.sample, file, "text")]
    with tempfile.TemporaryDirectory() as folder:
        terms = draw_terms(texts, arguments.terms)
        measure(Path(folder), texts, terms, arguments.megabytes * 10**6)


if __name__ == "__main__":
    main()
