"""Measure a judge's `grounded` and `correct` against people's labels.

    python benchmarks/judges.py FOLDER --judge openai:gpt-4o
    python benchmarks/judges.py FOLDER --replay WORK

FOLDER has raw/memerag/, raw/mt-rag/ and reference/judge-labels.jsonl. Seeded samples of them go
through `langgap judge-audit`. With --replay the judge is a stand-in that gives recorded replies. It
writes each prompt that it has no reply to as WORK/prompts/ID.txt, and reads lines of `id` and
`reply` from WORK/*.jsonl.
"""

import argparse
import hashlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import duckdb

COMMAND = Path(sys.executable).with_name("langgap")
FIGURES = """
    select
        labels, coalesce(language, 'all'), count(*), count(*) - count(is_accepted),
        avg((is_accepted = label)::int) filter (label) as passed,
        avg((is_accepted = label)::int) filter (not label) as caught,
        (passed + caught) / 2, avg((is_accepted = label)::int)
    from judge_verdicts group by labels, rollup(language) order by labels, language
"""


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def balanced(rows: list[dict], size: int) -> list[dict]:
    """Draw as many grounded replies as others."""
    draw = random.Random(0).sample
    return [
        row
        for side in (True, False)
        for row in draw([each for each in rows if each["grounded"] is side], size // 2)
    ]


def memerag(path: Path) -> list[dict]:
    """A reply is grounded if each sentence is. One with a sentence left in doubt is left out."""
    rows = [
        {
            "language": path.stem,
            "question": row["query"],
            "sources": [each["text"] for each in row["context"]],
            "answer": " ".join(each["sentence"] for each in row["answer"]),
            "grounded": labels == {"Supported"},
        }
        for row in read_lines(path)
        if "Challenging to determine" not in (labels := {e["factuality"] for e in row["answer"]})
    ]
    return balanced(rows, 60)


def mt_rag(path: Path) -> list[dict]:
    """A reply is grounded if the median rating of its faithfulness is Yes or Mostly Yes."""
    data = json.loads(path.read_bytes())
    texts = {each["document_id"]: each["text"] for each in data["documents"]}
    tasks = {each["task_id"]: each for each in data["tasks"]}
    rows = []
    for each in data["evaluations"]:
        task = tasks[each["task_id"]]
        *earlier, last = task["input"]
        ratings = [int(rating["value"]) for rating in each["annotations"]["faithfulness"].values()]
        roles = {"user": "user", "agent": "assistant"}
        row = {
            "question": last["text"],
            "history": [
                {"role": roles[turn["speaker"]], "content": turn["text"]} for turn in earlier
            ],
            "sources": [texts[context["document_id"]] for context in task["contexts"]],
            "answer": each["model_response"],
            "grounded": statistics.median(ratings) >= 3,
        }
        rows += [row] if row["sources"] else []
    return balanced(rows, 100)


def natural_questions(path: Path) -> list[dict]:
    rows = random.Random(0).sample(read_lines(path), 200)
    agreed = statistics.mean(row["gpt4_verdict"] == row["human"] for row in rows)
    print(f"GPT-4's recorded verdicts agree with {agreed:.1%} of the 200 labels for `correct`.")
    return [
        {name: row[name] for name in ("question", "gold_answers", "answer", "human")}
        for row in rows
    ]


def replay(work: Path) -> ThreadingHTTPServer:
    replies = {row["id"]: row["reply"] for path in work.glob("*.jsonl") for row in read_lines(path)}
    (work / "prompts").mkdir(parents=True, exist_ok=True)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = body["messages"][-1]["content"].encode()
            key = hashlib.sha256(prompt).hexdigest()[:8]
            if key not in replies:
                (work / "prompts" / f"{key}.txt").write_bytes(prompt)
            choice = {"message": {"content": replies.get(key, "")}, "finish_reason": "stop"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--judge")
    choice.add_argument("--replay", type=Path)
    options = parser.parse_args()
    raw = options.folder / "raw"
    tables = {
        "memerag": [row for path in sorted(raw.glob("memerag/*.jsonl")) for row in memerag(path)],
        "mt-rag": mt_rag(next(raw.glob("mt-rag/*.json"))),
        "natural-questions": natural_questions(options.folder / "reference/judge-labels.jsonl"),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.replay:
            address = f"http://127.0.0.1:{replay(options.replay).server_port}/v1"
            (folder / "langgap.toml").write_text(
                f'endpoints.replay = {{base_url = "{address}", concurrency = 4}}\n'
                'models."replay:judge".context_window = 128000\n'
            )
        for stem, rows in tables.items():
            (folder / f"{stem}.jsonl").write_text("\n".join(map(json.dumps, rows)))
            flags = f"--labels {stem}.jsonl --max-error-rate 1 --judge"
            subprocess.run(
                [COMMAND, "judge-audit", *flags.split(), options.judge or "replay:judge"],
                cwd=folder,
                env=os.environ | {"LANGGAP_DATA_DIR": "data"},
                check=not options.replay,  # With no reply recorded yet, it fails.
                stdout=sys.stderr,
            )
        with duckdb.connect(folder / "data/processed/warehouse.duckdb", read_only=True) as db:
            print("| Labels | Language | Replies | No verdict | Good passed | Bad caught |", end="")
            print(" Balanced accuracy | Agreement |")
            for row in db.execute(FIGURES).fetchall():
                cells = [*map(str, row[:4]), *(f"{each or 0:.1%}" for each in row[4:])]
                print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
