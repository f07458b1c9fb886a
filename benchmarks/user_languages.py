"""How well and how fast users' languages are told: python benchmarks/user_languages.py RAW

RAW is the folder of public data. Each set is identified as one log, and again three rows at a time.
With --rows, it times a log of so many distinct texts, made from those sets.
"""

import argparse
import json
import random
import resource
import time
from collections import Counter
from pathlib import Path

import polars as pl
from more_itertools import chunked
from text_unidecode import unidecode

from langgap.core.text.language_id import is_taken_for
from langgap.core.text.languages import language_code, script_of
from langgap.core.text.prose import prose
from langgap.core.text.user_language import identify


def squad(path):
    articles = json.loads(path.read_text())["data"]
    return [qa["question"] for a in articles for p in a["paragraphs"] for qa in p["qas"]]


def column(path, name):
    return [json.loads(line)[name] for line in path.read_text().rstrip().split("\n")]


def with_typo(text, rng):
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(text) + text[at + 1 :]


def typed_badly(text, language):
    rng = random.Random(text)
    text = with_typo(with_typo(text.lower().strip("¿? "), rng), rng)
    return unidecode(text) if script_of(language) == "Latn" else text


def spliced(questions, n_texts):
    """Return distinct texts of two halves. Every fourth has a typo, so new words keep coming."""
    rng, texts = random.Random(0), {}
    while len(texts) < n_texts:
        start, end = rng.sample(questions, 2)
        if " " in start and " " in end:
            start, end = (
                start[: start.find(" ", len(start) // 2)],
                end[end.find(" ", len(end) // 2) :],
            )
        else:
            start, end = start[: len(start) // 2], end[len(end) // 2 :]
        texts[with_typo(start + end, rng) if rng.random() < 0.25 else start + end] = None
    return list(texts)


def read_sets(raw):
    """Return each set's texts by their language. None stands for one that has no tag."""
    xquad = {path.suffixes[0][1:]: squad(path) for path in sorted(raw.glob("xquad/*.json"))}
    hinglish = pl.read_csv(raw / "hinglish/validation.tsv", separator="\t", quote_char=None)
    half = len(hinglish) // 2
    replies = pl.read_csv(raw / "language-confusion/gpt-4-turbo.csv").filter(task="monolingual")
    tasks = json.loads(next(raw.glob("mt-rag/*.json")).read_text())["tasks"]
    truthful = {
        path.stem: sorted(set(pl.read_csv(path)["question"]))
        for path in sorted(raw.glob("judge-labels/truthfulqa-multi/*.csv"))
    }
    return {
        "MEMERAG": {p.stem: column(p, "query") for p in sorted(raw.glob("memerag/*.jsonl"))},
        "XQuAD": xquad,
        "XQuAD in lower case, with typos and no accents": {
            code: [typed_badly(text, code) for text in texts] for code, texts in xquad.items()
        },
        "Belebele": {
            language_code(path.stem[:3]): column(path, "question")
            for path in sorted(raw.glob("belebele/*.jsonl"))
        },
        "MLQA": {
            code: squad(raw / f"mlqa/dev/dev-context-{code}-question-{code}.json")
            for code in ("de", "en", "zh")
        },
        "TruthfulQA": truthful,
        "50 Catalan among Spanish": {
            "es": spliced(xquad["es"], 100_000),
            "ca": truthful["ca"][:50],
        },
        "Language confusion, first sentences": {
            code: [next(iter(prose(text)), "") for text in rows["completion"]]
            for (code,), rows in replies.group_by("language", maintain_order=True)
        },
        "MTRAG, last turns": {"en": [task["input"][-1]["text"] for task in tasks]},
        "Hinglish-TOP, English": {"en": list(hinglish["en_query"])},
        "Hinglish-TOP, first half": {"hi-Latn": list(hinglish["cs_query"][:half])},
        "Hinglish-TOP, second half": {"hi-Latn": list(hinglish["cs_query"][half:])},
        "Hinglish-TOP, both columns": {
            "en": list(hinglish["en_query"]),
            "hi-Latn": list(hinglish["cs_query"]),
        },
        "XQuAD ar, el, ru and th in Latin letters, among English": {
            "en": xquad["en"],
            None: [unidecode(text) for code in ("ar", "el", "ru", "th") for text in xquad[code]],
        },
    }


def outcome(language, found):
    if found is None:
        return "unknown"
    is_right = language == found or (
        language and "-" not in found and is_taken_for(language, found)
    )
    return "right" if is_right else "wrong"


def report(name, texts):
    rows = [(language, text) for language, each in texts.items() for text in each]
    random.Random(0).shuffle(rows)
    languages, log = zip(*rows, strict=True)
    print(f"{name}: {len(rows):,} texts")
    for how, size in (("one log", len(log)), ("logs of 3", 3)):
        found = [tag for part in list(chunked(log, size))[:2000] for tag in identify(part)]
        pairs = list(zip(languages, found, strict=False))
        counts = Counter(outcome(*pair) for pair in pairs)
        shares = (f"{counts[k] / len(pairs):.1%} {k}" for k in ("right", "unknown", "wrong"))
        misses = Counter(pair for pair in pairs if outcome(*pair) != "right").most_common(9)
        print(
            f"  {how}:", ", ".join(shares), "|", ", ".join(f"{a}>{b} {n}" for (a, b), n in misses)
        )


def time_log(sets, n_rows):
    pools = sets["XQuAD"].values()
    log = [text for pool in pools for text in spliced(pool, n_rows // len(pools))]
    random.Random(0).shuffle(log)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    found = identify(log)
    more = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    print(f"{len(log):,} texts: {time.process_time() - start:.1f} s of CPU, {more:.0f} MB more")
    print(Counter(found).most_common())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path)
    parser.add_argument("--rows", type=int)
    arguments = parser.parse_args()
    sets = read_sets(arguments.raw)
    if arguments.rows:
        time_log(sets, arguments.rows)
    else:
        for each in sets.items():
            report(*each)
