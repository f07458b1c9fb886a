"""The file of written questions: its repeats, its copies, and its mark of origin."""

import csv
import random
import shutil
import time
from pathlib import Path
from string import digits

import openpyxl
import pytest

from langgap.core.datasets.table import checksum
from langgap.core.documents.document import Passage
from langgap.core.files.output import keep_copy, replacing
from langgap.core.grading.lexical import f1
from langgap.core.questions.drafts import Draft
from langgap.core.questions.passages import Source
from langgap.core.questions.writing import Repeats
from langgap.core.warehouse.export import export
from tests.advise.test_from_documents import FILLER, helpdesk


def draft(question, answer):
    source = Source(Path("a.md"), Passage(1, ""))
    return Draft(source, "en", question=question, answer=answer)


def test_repeats_are_those_that_comparing_every_pair_finds():
    rng, repeats, kept, n_repeated = random.Random(0), Repeats(), [], 0
    for _ in range(150):
        question = " ".join(
            rng.choices(["red", "blue", "door", "key", "box", "lid"], k=rng.randint(3, 11))
        )
        answer = rng.choice(["", *map(str, range(40))])
        is_repeat = any(
            f1(question, [other], "en") >= (0.6 if answer and answer == theirs else 0.9)
            for other, theirs in kept
        )
        assert (repeats.fault(draft(question, answer)) == "repeated") == is_repeat
        kept += [] if is_repeat else [(question, answer)]
        n_repeated += is_repeat
    assert 20 < n_repeated < 130


def test_like_questions_on_different_things_are_no_repeats():
    asked = "How long is the warranty on my {} if I have bought it in your shop?"
    names, repeats = ("Zorb", "Quill", "Zorb 2", "new Zorb"), Repeats()
    faults = [repeats.fault(draft(asked.format(each), "3 years")) for each in names]
    assert faults == [None, None, None, "repeated"]


@pytest.mark.parametrize(
    "wording",
    [
        "What is the code of locker {0}?",
        "Which code opens the door of locker {0} on floor x{0} of our main building in town?",
        "{0}号储物柜（第9{0}排）的密码是什么？",
    ],
)
def test_questions_worded_alike_are_checked_in_linear_time(wording):
    repeats, start = Repeats(), time.process_time()
    # Spelt in letters, since questions with different numbers are never compared.
    words = (str(n).translate(str.maketrans(digits, "bcdfghjklm")) for n in range(1000, 7000))
    faults = {repeats.fault(draft(wording.format(each), f"code {each}")) for each in words}
    assert faults == {None}
    assert time.process_time() - start < 5  # Pair by pair, it takes many minutes.


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "xlsx", "parquet"])
def test_the_same_rows_again_leave_the_file_alone_and_others_keep_it(tmp_path, suffix):
    path = tmp_path / f"q.{suffix}"

    def save(answer):
        with replacing(path) as new:
            export(new, ["question", "answer"], [["Wer?", answer]])
            return keep_copy(path, new)

    save("Ada")
    first = path.read_bytes()
    time.sleep(2.1 * (suffix == "xlsx"))  # An archive counts time in steps of two seconds.
    assert (save("Ada"), path.read_bytes()) == (None, first)
    assert save("Ida").read_bytes() == first


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("007", "7"),
        ("12.50", "12,5"),
        ("1,500", "1500"),
        ("2027-01-05", "1/5/2027"),
        ("true", "TRUE"),
    ],
)
def test_a_spreadsheets_spelling_of_an_answer_is_no_edit(written, saved):
    assert checksum("Which?", written) == checksum("Which? ", saved) != checksum("Which?", "8")


def test_unedited_rows_keep_the_caveat_wherever_the_file_goes(direct, service):
    service.script = helpdesk
    (direct.folder / "help").mkdir()
    for number in range(100, 106):
        direct.write(f"help/{number}.md", f"The code of locker {number} is 10{number}. {FILLER}")
    flags = ("--model", "openai:m", "--count", 6, "--style", "fact")
    direct.langgap("questions", "help", "--out", "q.xlsx", *flags)
    header, *rows = map(list, openpyxl.load_workbook(direct.folder / "q.xlsx").active.values)
    rows[0][header.index("question")] = "How do I open my locker?"
    rows[1][header.index("answer")] = "Ask at the desk"
    rows[2][header.index("origin")] = ""
    with (direct.folder / "mine.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *reversed(rows)])
    shutil.rmtree(direct.processed)
    outcome = direct.qa("mine.csv", "--retrieval", "lexical")
    assert "3 questions and their answers are unedited, as written by a model" in outcome.out
    assert "unedited, as written by a model" in direct.report()
