"""Count how many labelled replies the fixed phrases and a judge tell rightly as declines.

    python benchmarks/declines.py FOLDER/reference/declines.jsonl

Each line has `question`, `gold_answers`, `answer` and `is_decline`. The replies go through
`langgap qa --answers`, as a user's would. The default judge is asked the yes-or-no
prompt, which was chosen on the odd lines. A strong --judge tells a decline in its one call.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

COMMAND = Path(sys.executable).with_name("langgap")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("--lines", choices=("odd", "even"), default="even")
    parser.add_argument("--judge", default="hf:google/flan-t5-base")
    options = parser.parse_args()
    lines = options.labelled.read_bytes().splitlines()
    rows = [json.loads(line) for line in lines[options.lines == "even" :: 2]]
    n_declines = sum(row["is_decline"] for row in rows)
    print(f"{n_declines} declines and {len(rows) - n_declines} answers")
    print("| Decided by | Declines found | Answers taken for declines | No verdict | Right |")
    for judge in ("none", options.judge):
        pairs = list(zip((row["is_decline"] for row in rows), decide(rows, judge), strict=True))
        counts = [
            pairs.count((True, True)),
            pairs.count((False, True)),
            sum(found is None for _, found in pairs),
            sum(label == found for label, found in pairs),
        ]
        name = "Fixed phrases" if judge == "none" else f"Fixed phrases, then {judge}"
        print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)


def decide(rows: list[dict], judge: str) -> list[bool | None]:
    """Return `is_abstention` for each row."""
    questions = [
        {"id": n, "context": "-", "question": row["question"], "answers": row["gold_answers"]}
        for n, row in enumerate(rows)
    ]
    answers = [{"id": n, "answer": row["answer"]} for n, row in enumerate(rows)]
    flags = "--dataset questions.jsonl --answers answers.jsonl --include-unanswerable"
    flags += " --checks correct --sample all --audit 0 --max-error-rate 1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stem, records in (("questions", questions), ("answers", answers)):
            (folder / f"{stem}.jsonl").write_text("\n".join(map(json.dumps, records)))
        command = [COMMAND, "qa", *flags.split(), "--judge", judge]
        subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
        with duckdb.connect(folder / "data/processed/warehouse.duckdb", read_only=True) as db:
            query = "select is_abstention from qa_results order by item_id::int"
            return [found for (found,) in db.execute(query).fetchall()]


if __name__ == "__main__":
    main()
