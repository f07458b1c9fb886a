"""Label sheets on their way back, and imported scores."""

import csv
import json
from pathlib import Path

import pytest

from langgap.core.errors import InputError
from langgap.core.runs.label_sheet import YES_OR_NO, LabelSheet
from langgap.core.store.layout import Store
from tests.written_runs import Run

LONG = "The river rises in the hills and flows for 1,200.50 miles. " * 20


def write(rows, name="sheet.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return name


def labels_of(tmp_path, exported, shown):
    rows = [{"id": f"x{n}", "answer": text, "label": "yes"} for n, text in enumerate(shown)]
    stored = {f"x{n}": {"answer": text} for n, text in enumerate(exported)}
    sheet = LabelSheet(write(rows, tmp_path / "a.csv"), ["id", "answer", "label"])
    return sheet.labels(stored, YES_OR_NO)


@pytest.mark.parametrize(
    ("exported", "shown"),
    [
        ("two\r\nlines\u00a0here", " two lines  here"),
        ("007", "7"),
        ("3.50", "3,5"),
        ("1,200", "1200"),
        ("12345678901234567890", "1.23457E+19"),
        ("50%", "0.5"),
        ("March 14", "14-Mar"),
        ("2020-03-14", "14.03.2020"),
        ("true", "WAHR"),
        ("=SUM(A1)", "'=SUM(A1)"),
        ("- the river", "#NAME?"),
        (LONG, LONG[:255]),
        (LONG, LONG[:288] + "…"),
        ("בקנטון", "??????"),
        ("Die Brücke in Łódź", "Die Brücke in Lódz"),
        ("Die Brücke", "Die BrÃ¼cke"),
        (["Oslo", "北京"], '["Oslo", "北京"]'),
        ("Oslo", ""),
        ("Limaș", "Lima?"),
    ],
    ids=lambda text: str(text)[:12],
)
def test_a_cell_that_a_spreadsheet_rewrote_still_matches(tmp_path, exported, shown):
    assert labels_of(tmp_path, [exported, "Lima"], [shown, "Lima"]) == {"x0": True, "x1": True}


@pytest.mark.parametrize(
    ("exported", "shown"),
    [
        (["Oslo", "Lima"], ["Lima", "Oslo"]),
        (["1999", "2001"], ["2001", "1999"]),
        (["10", "100"], ["100", "10"]),
        (["北京", "上海"], ["上海", "北京"]),
        (["", "Lima"], ["Lima", ""]),
        ([LONG + "Oslo", LONG + "Lima"], [LONG + "Lima", LONG + "Oslo"]),
        (["Oslo", "Lima"], ["Bergen", "Lima"]),
        (["ลอนดอน", "Lima"], ["ปารีส", "Lima"]),
    ],
    ids=lambda texts: texts[0][:8],
)
def test_a_cell_that_was_moved_or_edited_refuses_the_sheet(tmp_path, exported, shown):
    with pytest.raises(InputError, match="row 2, column 'answer': the rows no longer match"):
        labels_of(tmp_path, exported, shown)


def export(project, command, *flags):
    name = f"{len(list(project.folder.glob('*.csv')))}.csv"
    assert project.langgap(command, "export", "--out", name, *flags).status == 0
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def bring(project, command, rows, status=0):
    outcome = project.langgap(command, "import", write(rows))
    assert outcome.status == status, outcome.err
    return " ".join((outcome.out + outcome.err).split())


def with_ids_sorted(rows, column):
    ids = sorted((row[column] for row in rows), reverse=True)
    return [row | {column: id_} for row, id_ in zip(rows, ids, strict=True)]


@pytest.mark.slow
def test_qa_labels_survive_sorting_and_follow_the_latest_import(direct):
    with Run(Store(direct.processed)) as run:
        run.ask("de", 10, n=10, row=lambda n: {"question": f"Frage {n}?"})
    rows = [row | {"label": "yes"} for row in export(direct, "labels")]
    query = "select n_labels, corrected_accuracy from qa_corrected_accuracy"

    assert "no longer match" in bring(direct, "labels", with_ids_sorted(rows, "row_id"), status=2)
    assert direct.sql("from qa_labels") == []
    assert "replace" not in bring(direct, "labels", sorted(rows, key=lambda row: row["question"]))
    assert direct.one(query) == (10, 1)

    second = [{"row_id": row["row_id"], "label": "no"} for row in rows[:2]]
    said = bring(direct, "labels", second)
    assert "2 labels differ from ones imported earlier" in said
    assert direct.one(query) == (10, 0.8)
    assert direct.langgap("runs", "remove", said.split("runs remove ")[1].split()[0]).status == 0
    assert direct.one(query) == (10, 1)

    assert direct.langgap("runs", "remove", run.id).status == 0
    assert direct.sql("from qa_labels") == []
    assert "whether the run is still there" in bring(direct, "labels", rows, status=2)


def test_labelled_repeats_of_one_answer_are_not_more_evidence(direct):
    with Run(Store(direct.processed)) as run:
        for language, repeats in [("en", 1), ("de", 10)]:
            key = run.ask(
                language,
                n_right=100,
                n=10 * repeats,
                row=lambda n: {
                    "item_id": f"q{n % 10}",
                    "passage_id": f"{n % 10}",
                    "repeat": n // 10,
                },
            )
            for n in range(10 * repeats):
                label = {"item_id": f"q{n % 10}", "repeat": n // 10, "label": True}
                run.add("labels", **key, labelled_run_id=run.id, **label)
    direct.langgap("rebuild")
    lows = direct.column("select ci_low from qa_corrected_accuracy")
    assert lows == pytest.approx([1 - 2.2622 / 10] * 2, abs=1e-3)


def tracklist_run(project, setup, answers):
    with Run(Store(project.processed)) as run:
        key = {"condition_id": f"c{setup}"}
        names = {"corpus": setup, "model": "m", "terms": "t", "encoder": "e"}
        run.add("tracklist_conditions", **key, setup_id=setup, **names)
        for answer in answers:
            texts = {"term": answer, "question": f"{answer}?", "reference": "r", "answer": answer}
            run.add("tracklist_results", **key, **texts, band="head", answer_id=f"x{answer}x")
    return run


def labelled_setups(project):
    return project.sql("""
        select corpus, n_labelled, rate from tracklist_hallucinations where band is null order by 1
    """)


@pytest.mark.slow
def test_tracklist_labels_go_to_the_setup_that_was_exported(direct):
    command, answers = "tracklist-labels", ["gout", "acne", "flu"]
    first, _ = tracklist_run(direct, "a", answers), tracklist_run(direct, "b", answers)
    rows = [row | {"hallucinated": "yes"} for row in export(direct, command, "--run", first.id)]

    assert "no longer match" in bring(direct, command, with_ids_sorted(rows, "answer_id"), status=2)
    bring(direct, command, [{"answer_id": row["answer_id"], "hallucinated": "yes"} for row in rows])
    assert labelled_setups(direct) == [("a", 3, 1)]
    said = bring(direct, command, [row | {"hallucinated": "no"} for row in export(direct, command)])
    assert "replace" not in said
    assert labelled_setups(direct) == [("a", 3, 1), ("b", 3, 0)]

    tracklist_run(direct, "a", ["gout", "mumps"])
    assert "2 of the labelled answers are not in" in bring(direct, command, rows)
    assert labelled_setups(direct) == [("a", 1, 1), ("b", 3, 0)]


def score_file(project, name, value, shots=0):
    score = {"score_dict": {"bleu": value}, "preferred_score": "bleu", "number_of_shots": shots}
    content = {
        "model": {"model_family": "f", "model_name": "m", "total_params": 10},
        "task": {"task_name": "t"},
        "scores": [score | {"low_score": 0, "high_score": 50}],
    }
    return project.write(f"scores_{name}.json", json.dumps(content))


def test_imported_scores_are_known_once_or_refused(direct):
    files = [score_file(direct, "a", 10), score_file(direct, "b", float("nan"), shots=1)]
    score_file(direct, "copy", 10)
    assert direct.langgap("bigbench-import", *files, ".").status == 0
    query = "select shots, value from bigbench_published where metric = 'bleu' order by 1"
    assert direct.sql(query) == [(0, 10), (1, None)]

    outcome = direct.langgap("bigbench-import", files[0], score_file(direct, "other", 40))
    assert outcome.status == 2
    assert "scores_a.json and scores_other.json give different scores" in outcome.err

    raters = direct.write("raters.csv", "task,average,best\nt,90,60\n")
    assert "row 2, column 'best'" in direct.langgap("bigbench-import", "--raters", raters).err
