"""All of Belebele's languages against a model on loopback: python benchmarks/languages.py

The files are generated in Belebele's format and sizes, each in its language's script. Every
question tells the model its reply, so each language's true gap is known, and is checked.
"""

import argparse
import json
import random
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

import regex
from commands import Bench, langgap
from slow_model import slow_model
from speed import COLUMNS, rate, show

from langgap.core.datasets.catalogue import FLORES_CODES
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import connect, fetch

CODES = list(FLORES_CODES.values())
N_QUESTIONS, N_PASSAGES, ENGLISH = 900, 488, "eng_Latn"
LETTERS = "ABCD"
CHARACTERS = "".join(map(chr, range(ord("a"), 0xD7A4)))


def writer(code):
    """Return a function that writes about so many English words' worth in a language's script."""
    rng, script = random.Random(code), code.partition("_")[2]
    is_han = script in ("Hans", "Hant", "Jpan")
    kind = r"\p{Unified_Ideograph}" if is_han else rf"(?=[\p{{Ll}}\p{{Lo}}])\p{{Script={script}}}"
    letters = regex.findall(kind, CHARACTERS)[: 2000 if is_han else 26]
    lengths = (1, 3) if is_han else (2, 9)
    words = ["".join(rng.choices(letters, k=rng.randint(*lengths))) for _ in range(5000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return lambda n: " "[is_han:].join(rng.choices(words, cum_weights=zipf, k=n))


def outcomes(code):
    """English gets 90% right. Others lose up to 70% of those, most of them far fewer."""
    english, rng = random.Random(0), random.Random(code)
    lost = 0 if code == ENGLISH else 0.7 * rng.random() ** 3
    return [english.random() < 0.9 and rng.random() >= lost for _ in range(N_QUESTIONS)]


def rows(code):
    text, rng = writer(code), random.Random(0)
    passages = [text(rng.randint(35, 125)) for _ in range(N_PASSAGES)]
    for number, is_right in enumerate(outcomes(code)):
        turn, passage = divmod(number, N_PASSAGES)
        right = rng.randrange(len(LETTERS))
        yield {
            "link": f"https://example.org/{passage}",
            "question_number": turn + 1,
            "flores_passage": passages[passage],
            "question": f"{text(12)}? [the model says {LETTERS[right - (not is_right)]}]",
            **{f"mc_answer{n}": f"{text(4)} {n}" for n in (1, 2, 3, 4)},
            "correct_answer_num": str(right + 1),
            "dialect": code,
        }


def write_files(folder, codes):
    folder.mkdir(parents=True, exist_ok=True)
    for code in codes:
        lines = [json.dumps(row) + "\n" for row in rows(code)]
        random.Random(code).shuffle(lines)
        (folder / f"{code}.jsonl").write_text("".join(lines), encoding="utf-8")


def check(store, codes):
    n_right = {code: sum(outcomes(code)) for code in codes}
    n_english = n_right.pop(ENGLISH)
    with connect(store) as db:
        found = fetch(db, "from qa_verdicts order by difference")
    gaps = [round(row["difference"] * row["n_pairs"]) for row in found]
    if gaps != sorted(n - n_english for n in n_right.values()):
        sys.exit("The verdicts' gaps are not the planted ones.")


def measure(root, n_languages):
    codes = CODES[:n_languages]
    languages = "all" if codes == CODES else ",".join(codes)
    write_files(root / "raw" / "belebele", codes)
    with slow_model() as model:
        bench = Bench(root, root / "raw", model)
        with bench.prefect_up():
            timing = bench.run(langgap(languages, dataset="belebele"), "run")
    print(f"{'':36}{COLUMNS}")
    show(f"{len(codes)} languages, {N_QUESTIONS} questions", timing)
    store = Store(root / "run" / "data" / "processed")
    check(store, codes)
    rate("Peak memory, GB", timing.peak_mib * 2**20 / 1e9, at_most=2)
    rate("Seconds from the last call to the command's end", timing.after_last_call, at_most=10)
    rate("Report, MB", store.report_path.stat().st_size / 1e6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the results")
    parser.add_argument("--languages", type=int, default=len(CODES), metavar="N")
    given = parser.parse_args()
    if given.keep:
        given.keep.mkdir()
        return measure(given.keep.resolve(), given.languages)
    with tempfile.TemporaryDirectory() as folder:
        return measure(Path(folder), given.languages)


if __name__ == "__main__":
    main()
