"""How often retrieval finds the evidence: python benchmarks/retrieval.py FOLDER [--encoder]

FOLDER holds Climate Finance Bench's questions and some of its reports, or XQuAD's or
Belebele's files.
"""

import argparse
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import bm25s

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Passage
from langgap.core.models.local.encoder import DEFAULT_ENCODER, Encoder
from langgap.core.retrieval import Index, split_pages
from langgap.core.runs.inputs import read_folder
from langgap.core.runs.options import EMBEDDED_MODEL, RunOptions
from langgap.core.runs.run import Run, open_run
from langgap.core.settings import Config, Settings
from langgap.core.text.languages import language_code
from langgap.core.translation.translator import Source

ESG_QUESTIONS = "Climate Finance Bench - Dataset.json"
XQUAD_PAIRS = "en/en,zh/zh,th/th,ar/ar,hi/hi,en/de,en/zh,en/th,en/ar,zh/en,th/en"
XQUAD_STEP = 5
BELEBELE_QUESTIONS = 120

Questions = list[tuple[str, set[str]]]  # Each with the sources of its evidence.


class Case(NamedTuple):
    name: str
    written: str  # The language of the pages.
    asked: str
    pages: Sequence[Passage]
    questions: Questions


def esg_cases(folder: Path, run: Run) -> Iterator[Case]:
    """Every report is asked the same questions, which speak only of "the company"."""
    pages = read_folder(run, folder).as_one().pages
    files = {page.file for page in pages}
    cited: dict[str, Questions] = defaultdict(list)
    named: Questions = []
    for row in json.loads((folder / ESG_QUESTIONS).read_bytes()):
        file, numbers = str(row["Documents"]), re.findall(r"page ?(\d+)", str(row["Pages"]))
        evidence = {Passage(int(number), "", file).source for number in numbers}
        if evidence and file in files:
            cited[file].append((row["Question"], evidence))
            named.append((row["Question"].replace("the company", row["Company's name"]), evidence))
    for file, own in cited.items():
        yield Case("its own report", "en", "en", [p for p in pages if p.file == file], own)
    yield Case("the folder", "en", "en", pages, [each for own in cited.values() for each in own])
    yield Case("the folder, company named", "en", "en", pages, named)


def xquad_cases(folder: Path, run: Run, pairs: str, translator: str | None) -> Iterator[Case]:
    """Take each article as a file, named by its English title, and each paragraph as a page."""

    def read(language: str) -> tuple[list[Passage], Questions]:
        articles = json.loads((folder / f"xquad.{language}.json").read_bytes())["data"]
        found = [
            (Passage(page, paragraph["context"], f"{article['title']}.txt"), paragraph["qas"])
            for article in articles
            for page, paragraph in enumerate(article["paragraphs"], 1)
        ]
        questions = [(qa["question"], {page.source}) for page, own in found for qa in own]
        return [page for page, _ in found], questions[::XQUAD_STEP]

    for pair in pairs.split(","):
        written, asked = pair.split("/")
        pages, questions = read(written)[0], read(asked)[1]
        yield Case(pair, written, asked, pages, questions)
        if translator and written != asked:
            sources = [Source(question) for question, _ in questions]
            job = Job("translate", asked, len(sources))
            results = run.providers.translator(translator).translate(sources, asked, written, job)
            both = zip(results, questions, strict=True)
            done = [(result.text, evidence) for result, (_, evidence) in both if result.text]
            print(f"{pair}: {len(done)} of {len(questions)} questions were translated.")
            yield Case(f"{pair}, pivot", written, written, pages, done)


def belebele_cases(folder: Path) -> Iterator[Case]:
    """Ask each language's first questions of all the English passages."""
    rows = {path.stem: path.read_text("utf-8").splitlines() for path in folder.glob("*.jsonl")}
    texts = {row["link"]: row["flores_passage"] for row in map(json.loads, rows["eng_Latn"])}
    pages = {link: Passage(n, text, "all.txt") for n, (link, text) in enumerate(texts.items(), 1)}
    for name, lines in sorted(rows.items()):
        asked = map(json.loads, lines[:BELEBELE_QUESTIONS])
        questions = [(row["question"], {pages[row["link"]].source}) for row in asked]
        yield Case(name, "en", language_code(name[:3]), list(pages.values()), questions)


def plain_places(pages: Sequence[Passage], questions: Questions) -> Iterator[float]:
    """The baseline: the library's defaults, over whole pages."""
    search = bm25s.BM25()
    texts = [page.text for page in pages]
    search.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)
    for question, evidence in questions:
        words = bm25s.tokenize(question, return_ids=False, show_progress=False)[0]
        order = (-search.get_scores(words)).argsort(kind="stable") if words else []
        yield place((pages[index] for index in order), evidence)


def place(ranked: Iterable[Passage], evidence: set[str]) -> float:
    """Return the place of the first evidence page, where pages rank by their best passage."""
    pages = dict.fromkeys(passage.source for passage in ranked)
    return next((n for n, page in enumerate(pages, 1) if page in evidence), math.inf)


def report(cases: Iterable[Case], encoder: Encoder | None) -> None:
    methods = {"words": None} | ({"words and meaning": encoder} if encoder else {})
    places: dict[tuple[str, str], list[float]] = defaultdict(list)
    for name, written, asked, pages, questions in cases:
        places[name, "plain BM25"] += plain_places(pages, questions)
        for method, model in methods.items():
            index = Index(split_pages(pages), written, model)
            for question, evidence in questions:
                places[name, method].append(place(index.rank(question, asked), evidence))
    print("case", "method", "n", "top 1", "top 5", "top 10", sep="\t")
    for key, found in places.items():
        print(*key, len(found), *(sum(n <= top for n in found) for top in (1, 5, 10)), sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", nargs="?", const=DEFAULT_ENCODER)
    parser.add_argument("--pairs", default=XQUAD_PAIRS, help="XQuAD's languages: pages/questions")
    parser.add_argument("--pivot", nargs="?", const=EMBEDDED_MODEL, help="XQuAD's translator")
    parser.add_argument("--cache", type=Path, help="a folder that keeps pages and embeddings")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        root = options.cache or Path(scratch)
        with open_run("benchmark", RunOptions(), Settings(root, root, Config())) as run:
            folder, name = options.folder, options.encoder
            if (folder / ESG_QUESTIONS).is_file():
                cases = esg_cases(folder, run)
            elif (folder / "eng_Latn.jsonl").is_file():
                cases = belebele_cases(folder)
            else:
                cases = xquad_cases(folder, run, options.pairs, options.pivot)
            report(cases, name and Encoder(name, run.cache, run.providers.halt))


if __name__ == "__main__":
    main()
