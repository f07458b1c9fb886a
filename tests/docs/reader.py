"""Someone who follows the docs: the files that they have, and the models that answer them."""

import csv
import json
import re
import shutil

import openpyxl

from langgap.core.advise.options import SAMPLE
from tests.conftest import ROOT
from tests.project import question
from tests.standin import error, field, judge, reader, written
from tests.standin_translation import scramble, translation_source

_SCORE_FILE = {
    "task": {"task_name": "colours"},
    "model": {"model_family": "family", "model_name": "small", "total_params": 10**6},
    "scores": [
        {
            "score_dict": {"exact_str_match": 0.5},
            "preferred_score": "exact_str_match",
            "number_of_shots": 0,
            "low_score": 0,
            "high_score": 1,
        }
    ],
}
_FILES = {
    "my-questions.csv": "id,context,question,answer\nq1,It opened in 1999.,When?,1999",
    "my-answers.csv": "id,answer\nq1,1999",
    "labelled.csv": "question,gold_answer,answer,label\nWhen?,1999,1999,yes\nWho?,Ann,Bo,no",
    "reports/park.txt": "The rangers walk the valley and count what they see. " * 5,
    "terms.csv": "term,reference\ngout,a painful arthritis\nacne,a skin disease",
    "corpus/notes.txt": "Gout hurts.\nGout is no acne.",
    "logs.jsonl": '{"question": "When does it open?", "answer": "At nine.", "language": "en"}',
    "raters.csv": "task,average\ncolours,60",
    "BIG-bench/bigbench/benchmark_tasks/colours/results/scores_small.json": json.dumps(_SCORE_FILE),
}

with (ROOT / "examples/help_desk/faq.csv").open(encoding="utf-8", newline="") as _file:
    _FAQ = {(row["id"], row["language"]): row["question"] for row in csv.DictReader(_file)}
# Arabic has no letters to scramble.
IN_ENGLISH = {text: _FAQ[key, "en"] for (key, language), text in _FAQ.items() if language == "ar"}


def lay_out_files(project):
    shutil.copytree(ROOT / "examples", project.folder / "examples")
    shutil.copytree(SAMPLE, project.folder / "help-centre")
    project.write("questions.jsonl", _questions(10))
    for name, text in _FILES.items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        project.write(name, text)


def run_qa(project):
    """Store a run with all that the queries look for: a gap, a pivot, a block, a lax verdict."""
    project.qa(_questions(20), "--translation", "none,pivot", "--translator", "deepl")


def _questions(count):
    """A filter blocks the first, and the German ones are answered wrongly."""
    return [question(n, language) for language in ("en", "de") for n in range(count)]


def fill_in(sheet):
    """Write yes under a sheet's column `correct`, or else its last."""
    book = openpyxl.load_workbook(sheet)
    header, *rows = book.active.iter_rows()
    place = next((n for n, cell in enumerate(header) if cell.value == "correct"), -1)
    for row in rows:
        row[place].value = "yes"
    book.save(sheet)


def reply(seen):
    """Say something usable to any prompt of any flow."""
    prompt = seen.prompt
    if source := translation_source(prompt):
        return scramble(source)
    if seen.is_writing:
        words = seen.text("Passage").split()
        return written(f"Who says that {' '.join(words[:5])}?", " ".join(words[-3:]))
    if seen.is_judge:
        is_lax = "Question 1 " in prompt and "nichts" in prompt
        return judge(seen) if "\nCorrect answer: " in prompt and not is_lax else "Yes"
    if "Question 0 " in prompt:
        return error(400, "content_filter")
    if re.search(r"Question: Question \d+ in de", prompt):
        return "nichts"
    if "Write one question" in prompt:
        return f"Who says that {' '.join(field(prompt, 'Passage').split()[:5])}?"
    if "copied exactly" in prompt:
        return prompt.partition("\n\nQuestion: ")[0].split()[-1]
    for sign, text in [
        ("Does the passage give", "No"),
        ("copied word for word", prompt.splitlines()[-1]),
        ("an existing word", "Yes"),
        ("the letter of the option", "a"),
        ("relate to the term", "definition"),
    ]:
        if sign in prompt:
            return text
    return reader(seen) if "\n\nQuestion: " in prompt else "A mild rash"
