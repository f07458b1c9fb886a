"""Index a folder for lexical search: python benchmarks/folder.py SQUAD.json [--pages 10000]

The pages are text files of paragraphs drawn from a file in SQuAD's format. Each measurement has a
process of its own, and counts from finding the files to the first ranking. Needs Linux.
"""

import argparse
import json
import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from more_itertools import chunked

from langgap.core.qa.library import Library
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.runs.searcher import Searcher
from langgap.core.settings import Config, Settings

PAGE_BYTES = 3000  # At least.
N_QUESTIONS = 200


def write_folder(folder: Path, paragraphs: list[str], n_pages: int, pages_per_file: int) -> None:
    rng = random.Random(0)

    def page(number: int) -> str:
        text = str(number)
        while len(text.encode()) < PAGE_BYTES:
            text += f"\n\n{rng.choice(paragraphs)}"
        return text

    folder.mkdir()
    for number, pages in enumerate(chunked(map(page, range(n_pages)), pages_per_file)):
        (folder / f"{number}.txt").write_text("\f".join(pages), encoding="utf-8")


def measure(root: Path, questions: list[str]) -> tuple[float, float, float]:
    """Return the processor's seconds to index, its milliseconds a question, and the peak MiB."""
    folder = root / "documents"
    with open_run("benchmark", RunOptions(), Settings(root, root / "processed", Config())) as run:
        started = time.process_time()
        library = Library(run, [], Searcher(run, "lexical", None), folder)
        language = library.languages[folder] or "en"
        library.rank(folder, questions[0], language, 10)
        indexed = time.process_time()
        for question in questions:
            library.rank(folder, question, language, 10)
        each = 1000 * (time.process_time() - indexed) / len(questions)
    return indexed - started, each, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("squad", type=Path)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--pages-per-file", type=int, default=10)
    options = parser.parse_args()
    found = [
        p for each in json.loads(options.squad.read_bytes())["data"] for p in each["paragraphs"]
    ]
    paragraphs = [each["context"] for each in found]
    questions = [each["qas"][0]["question"] for each in found[:N_QUESTIONS]]
    print("pages", "run", "CPU s", "ms a question", "peak MiB", sep="\t")
    for n_pages in (options.pages // 10, options.pages):
        with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            root = Path(scratch)
            write_folder(root / "documents", paragraphs, n_pages, options.pages_per_file)
            for name in ("first", "again", "one file edited"):
                if name == "one file edited":
                    (root / "documents/0.txt").write_text(paragraphs[0], encoding="utf-8")
                figures = pool.submit(measure, root, questions).result()
                print(n_pages, name, *(f"{each:.1f}" for each in figures), sep="\t", flush=True)


if __name__ == "__main__":
    main()
