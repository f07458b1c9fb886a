"""Record the latest release: write its folder here, and `surface.json`.

This runs on the release's own code and test helpers. Stored runs name the files that they read, so
these are first put in a neutral place:

    old=/tmp/langgap-39fe0f7/langgap && mkdir -p $old && git archive 39fe0f7 | tar -x -C $old
    cp tests/released/*.py $old/tests/released
    (python=$PWD/.venv/bin/python && cd $old && PYTHONPATH=$old/.. $python -m tests.released.record)
    cp -r $old/tests/released/{39fe0f7,surface.json} tests/released

An earlier release's commands are in its recording.
"""

import csv
import json
import lzma
import os
import shutil
import sqlite3
import string
import tarfile
from contextlib import closing
from pathlib import Path

from langgap.cli.main import run
from langgap.flows.server import prefect_server
from tests.project import Project, question
from tests.released import archive, surface
from tests.released.archive import OWN_FILES
from tests.released.services import Services

CONFIG = """
[endpoints]
openai = {max_attempts = 1}
azure = {max_attempts = 1}
deepl = {max_attempts = 1}
vllm = {max_attempts = 1, base_url = "http://vllm.invalid/v1", log_likelihood = true}

[models]
"openai:a" = {input_price = 2, output_price = 10, parameters = 1000000}
"openai:b" = {input_price = 1, output_price = 4, extra_body = {reasoning_effort = "low"}}
"openai:judge" = {input_price = 5, output_price = 20}
"vllm:small" = {context_window = 1024}
"openai:clerk" = {input_price = 1, output_price = 2}
deepl = {character_price = 25}

[apps.helpdesk]
url = "http://helpdesk.invalid/ask"
body = {question = "{question}"}
answer = "answer"
sources = "sources[].text"
version = "1.4"
cost = 0.002
"""
_JUDGED = "--judge openai:judge --audit 0"
_WATCHED = "qa --models openai:a,openai:b --judge openai:judge --languages en,de --sample 4"
_LOCKERS = "--context-language en --languages en,de --translator deepl"
COMMANDS = {
    "qa": f"{_WATCHED} --audit 1",
    "qa-in-another-namespace": f"{_WATCHED} --audit 0 --cache-namespace later",
    "qa-translated": f"qa --models openai:a {_JUDGED} --languages en,de --sample 2 "
    "--translation none,pivot,full,partial --translator deepl",
    "qa-with-a-panel": "qa --models openai:a --judge contains,openai:judge,openai:b --audit 1 "
    "--languages en,de --sample 4 --seed 1 --include-unanswerable",
    "qa-without-a-judge": "qa --models openai:a --judge none --languages en,de --sample 3 --seed 2",
    "qa-with-faults": "qa --models openai:english,openai:shy --judge openai:mumbling --audit 0 "
    "--languages en,de --sample 6 --seed 3 --max-error-rate 0.9",
    "qa-in-french-first": f"qa --models openai:a {_JUDGED} --languages fr --sample 3 --seed 4",
    "qa-in-english-apart": f"qa --models openai:a {_JUDGED} --languages en --sample 3 --seed 4",
    "qa-in-german-last": f"qa --models openai:a {_JUDGED} --languages de --sample 3 --seed 4",
    "qa-in-two-wordings": f"qa --models openai:a {_JUDGED} --languages en,de --sample 2 --seed 5 "
    "--prompts default,paper",
    "qa-with-choices": f"qa --dataset {OWN_FILES}/choices.jsonl --models openai:a "
    "--translation none,pivot --translator deepl",
    "qa-of-given-answers": f"qa --answers answers.jsonl --languages en --sample all {_JUDGED} "
    "--max-error-rate 0.9",
    "qa-of-an-app": f"qa --dataset {OWN_FILES}/lockers.jsonl --models app:helpdesk {_LOCKERS} "
    "--translation none,pivot --judge openai:clerk --audit 0",
    "advise": f"advise {OWN_FILES}/help --models openai:clerk {_LOCKERS} --retrieval lexical "
    "--passages 1 --margin 0.5 --max-sample 10 --audit 1 --all-options",
    "questions": "questions --model openai:a --count 2 --out written.jsonl",
    "judge-audit": "judge-audit --judge contains,openai:judge,openai:b",
    "vocab": f"vocab --tests {OWN_FILES}/words.jsonl --models openai:a,vllm:small --follow-up",
    "bigbench": "bigbench --models openai:a --shots 0 --max-examples 2 --languages de "
    "--translator deepl --scores-dir scores",
    "tracklist": "tracklist --models openai:a --judge openai:judge --sample 4 --head-tail 1 "
    "--traces 1 --encoder encoder --sentence-encoder encoder",
}
_FILLER = (
    "Customers may leave their bags in it for a whole day, and the staff at the desk will gladly "
    "help anyone who has trouble with the door or has forgotten what they left inside."
)
RELEASE = archive.RELEASES[-1]
BATCH = "qa --models openai:batched --judge none --languages en --sample 4 --batch"


def main():
    shutil.rmtree(OWN_FILES.parent, ignore_errors=True)
    folder = OWN_FILES.parent
    OWN_FILES.mkdir(parents=True)
    os.chdir(folder)
    project = Project(folder, None)
    _write_inputs(project)
    _write_encoder()
    with Services() as services, prefect_server():
        from prefect.settings import get_current_settings

        os.environ |= services.environment | {"PREFECT_API_URL": get_current_settings().api.url}
        recording = _run_all(project, services)

    views = project.column("select view_name from duckdb_views() where not internal order by 1")
    columns = {view: archive.columns_of(project, view) for view in views}
    recording["rows"] = {view: archive.rows_of(project, view, columns[view]) for view in views}
    with closing(sqlite3.connect(project.processed / "cache.sqlite")) as db:
        recording["cache_keys"] = sorted(key for (key,) in db.execute("select key from replies"))
    project.write("recording.json", json.dumps(recording))
    _pack(folder)
    lines = ",\n".join(f" {json.dumps(view)}: {json.dumps(own)}" for view, own in columns.items())
    archive.place(RELEASE, "views.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")

    described = {
        "commands": surface.commands(),
        "flows": surface.flows(),
        "deployments": surface.deployments(),
        "settings": surface.settings(),
        "bigbench_api": surface.bigbench_api(),
    }
    surface.RECORDED.write_text(json.dumps(described, indent=1) + "\n", encoding="utf-8")


def _run_all(project, services):
    def langgap(command, status=0):
        print(f"$ langgap {command}", flush=True)
        assert run(command.split()) == status

    runs = {}
    for name, command in COMMANDS.items():
        services.mood = name
        langgap(command)
        run_id = archive.latest_run(project)
        runs[name] = {"command": command, "run_id": run_id, "ids": archive.ids_of(project, run_id)}

    langgap(f"labels export --out labels.csv --count 4 --run {runs['qa']['run_id']}")
    langgap(f"labels import {_fill_in('labels.csv', 'label')}")
    langgap("tracklist-labels export --out hallucinations.csv")
    langgap(f"tracklist-labels import {_fill_in('hallucinations.csv', 'hallucinated')}")
    langgap("bigbench-import scores --raters raters.csv")

    services.hides_batches = True  # The run stops, and leaves its batch uncollected.
    langgap(BATCH, status=1)
    files = {name: content.decode() for name, content in services.files.items()}
    return {"runs": runs, "batch": {"command": BATCH, "files": files, "batches": services.batches}}


def _write_inputs(project):
    project.write("langgap.toml", CONFIG)
    project.write("raters.csv", "task,average,best\nsample_deduction,80,100\n")
    answers = {"lighthouse-1": "Anton Brevik", "lighthouse-2": "1874", "bakery-1": ""}
    project.write("answers.jsonl", [{"id": key, "answer": text} for key, text in answers.items()])
    choices = [
        question(n, language, choices=[f"word{n}", "river", "table", "stone"])
        for n in range(3)
        for language in ("en", "de")
    ]
    project.write("own/choices.jsonl", choices)
    pages = {n: f"The code of locker {n} is {10_000 + n}. {_FILLER}" for n in range(100, 110)}
    (OWN_FILES / "help").mkdir()
    for number, text in pages.items():
        project.write(f"own/help/{number}.md", text)
    lockers = [{"question": f"What opens {n}?", "answer": str(10_000 + n)} for n in range(100, 103)]
    project.write("own/lockers.jsonl", lockers)
    words = {"table": True, "river": True, "blorn": False, "snive": False}
    rows = [
        {"language": "en", "word": word, "is_word": is_word, "band": "common" if is_word else None}
        for word, is_word in words.items()
    ]
    project.write("own/words.jsonl", rows)


def _write_encoder():
    """Save a random encoder of a few kilobytes."""
    import torch
    import transformers

    def numbered(tokens):
        return {token: number for number, token in enumerate(tokens)}

    torch.manual_seed(0)
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    tokens = numbered(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])
    transformers.BertTokenizer(vocab=tokens).save_pretrained("encoder")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    sizes |= {"max_position_embeddings": 256, "initializer_range": 0.3}
    config = transformers.BertConfig(vocab_size=len(tokens), intermediate_size=8, **sizes)
    transformers.BertModel(config).save_pretrained("encoder")


def _fill_in(name, column):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {column: "yes" if n % 3 else "no"} for n, row in enumerate(rows))
    return name


def _pack(folder):
    def without_owner(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    # These are a third of the size, and are made again. The first release's store keeps its own.
    for name in ("warehouses", "summaries"):
        shutil.rmtree(folder / "data/processed" / name)
    for name in ("warehouse.duckdb", "report.html"):
        (folder / "data/processed" / name).unlink()
    archive.place(RELEASE).parent.mkdir(exist_ok=True)
    with tarfile.open(archive.place(RELEASE), "w:xz", preset=9 | lzma.PRESET_EXTREME) as packed:
        for path in sorted(folder.iterdir()):
            packed.add(path, path.name, filter=without_owner)


if __name__ == "__main__":
    main()
