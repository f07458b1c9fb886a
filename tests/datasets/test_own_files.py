"""Users' files as data frames write them, with codes of any spelling and the odd bad row."""

import csv
import json

import pytest

from langgap.core.audit.labelled import read_labelled
from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.bigbench.study import BigBenchStudy
from langgap.core.datasets.load import DatasetRequest, load_dataset
from langgap.core.errors import InputError
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.qa.translating import translate_inputs
from langgap.core.text.languages import find_language, language_code
from langgap.core.tracklist.terms import load_terms
from langgap.core.vocab.loading import load_tests
from tests.direct import pass_through
from tests.project import question

TWO = ("Oslo", "Christiania")


def uncached(_, make):
    return json.loads(json.dumps(make()))


def load(path, **options):
    request = DatasetRequest(raw_dir=None, remember=uncached, **options)
    return load_dataset(str(path), request).items["en"]


def table(tmp_path, **row):
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        ("['Oslo' 'Christiania']", TWO),
        ("['Oslo'\n 'Christiania']", TWO),
        ("['Oslo', 'Christiania']", TWO),
        ('["Oslo", "Christiania"]', TWO),
        ('["Oslo" "Christiania"]', TWO),
        ("('Oslo', 'Christiania')", TWO),
        ('c("Oslo", "Christiania")', TWO),
        ("array(['Oslo', 'Christiania'], dtype='<U11')", TWO),
        ("[np.str_('Oslo'), np.str_('Christiania')]", TWO),
        ('{"text": ["Oslo", "Christiania"], "answer_start": [1, 9]}', TWO),
        ("[\"l'été\" '北京, 中国']", ("l'été", "北京, 中国")),
        ("['Oslo']", ("Oslo",)),
        ('["[0, 1]"]', ("[0, 1]",)),
        *(
            (text, (text,))
            for text in ["[sic]", "[1]", "[It] fell, [then] rose", '("Oslo")', '"Oslo"', "{1, 2}"]
        ),
    ],
)
def test_a_list_under_answer_is_several_answers(tmp_path, cell, answers):
    assert load(table(tmp_path, context="c", question="q", answer=cell))[0].answers == answers
    path = table(tmp_path, question="q", gold_answer=cell, answer="a", label="no")
    assert read_labelled(path, ["correct"])[0].case.gold_answers == answers


@pytest.mark.parametrize(
    "cell",
    [
        "[Oslo, Christiania]",
        "[1999, 2000]",
        "[1999 2000]",
        "{Oslo,Christiania}",
        "[“Oslo”]",
        "['Oslo' ... 'Bergen']",
        "[]",
        "{'text': array(['Oslo'], dtype=object), 'answer_start': array([3])}",
        "[{'text': 'Oslo'}]",
    ],
)
def test_a_cell_that_may_be_a_list_is_named(tmp_path, cell):
    with pytest.raises(InputError, match=r"row 2, column 'answer': .* may be one text or a list"):
        load(table(tmp_path, context="c", question="q", answer=cell))


def test_a_list_of_references_is_named(tmp_path):
    with pytest.raises(InputError, match="row 2, column 'reference': the cell holds a list"):
        load_terms(str(table(tmp_path, term="gout", reference="['a' 'b']")), tmp_path)


@pytest.mark.parametrize(
    ("asked", "available", "found"),
    [
        *((code, "en zh", "zh") for code in ["zho_Hans", "cmn_Hans", "zh_CN", "chi", "zh-Hans-SG"]),
        ("arb_Arab", "ar", "ar"),
        ("kor_Hang", "ko", "ko"),
        ("nob_Latn", "no", "no"),
        ("pbt_Arab", "ps", "ps"),
        ("de-DE", "de-AT de", "de"),
        ("es-MX", "es", "es"),
        ("English", "en-GB en-US", "en-US"),
        ("pt", "pt-PT", "pt-PT"),
        ("zho_Hant", "zh-CN zh-TW", "zh-TW"),
        ("zh", "zh-TW zh-Hans", "zh-Hans"),
        ("srp_Cyrl", "sr-Latn sr", "sr"),
        ("zh-TW", "zh", None),
        ("sr-Latn", "sr-Cyrl", None),
        ("pt-PT", "pt-BR", None),
        ("arz_Arab", "ar", None),
        ("yue_Hant", "zh-TW", None),
        ("en", "en-GB en-AU", None),
    ],
)
def test_a_language_is_found_under_any_code_but_not_as_another_variant(asked, available, found):
    assert find_language(language_code(asked), available.split()) == found


def test_questions_and_answers_are_matched_under_other_codes(direct):
    rows = [question(1, language) for language in ("en", "zh")]
    answers = direct.write("a.jsonl", [{"id": "q1", "language": "zh_CN", "answer": "word1"}])
    flags = ("--languages", "zho_Hans", "--judge", "none", "--answers", answers)
    assert "For zh-Hans, the data set's questions in zh" in direct.qa(rows, *flags).err
    assert direct.sql("select language, exact_match from qa_accuracy") == [("zh", 1)] * 2


@pytest.mark.parametrize(
    ("source", "asked", "expected"),
    [
        ("zh-CN", "zh-TW", ("zh-TW", "full")),
        ("sr-Cyrl", "sr-Latn", ("sr-Latn", "full")),
        ("pt-BR", "pt-PT", ("pt-PT", "full")),
        ("zh-CN", "zho_Hans", ("zh-CN", "none")),
        ("en", "zho_Hans", ("zh-Hans", "full")),  # As stored runs have it.
    ],
)
def test_another_variant_of_the_files_language_is_translated(
    direct, service, source, asked, expected
):
    service.script = lambda seen: "word1"
    dataset = direct.write("qa.jsonl", [question(1, source)])
    options = QaOptions(dataset=dataset, models="openai:m", languages=asked, translation="full")
    study = direct.study(QaStudy, options)
    assert [(each.language, each.translation) for each in study.conditions] == [expected]
    [row] = pass_through(study, translate_inputs)
    kinds = {"context", "question", "gold_answer"} if expected[1] == "full" else set()
    assert {each.original.kind for each in row.translations} == kinds


def test_the_way_round_a_bad_row_works_and_the_row_is_named(direct):
    rows = [question(n) for n in range(30)]
    rows[6]["question"] = " "
    refusal = " ".join(direct.qa(rows, status=2).err.split())
    assert "qa.jsonl, line 7, column 'question': the cell is empty" in refusal
    assert "To go on without the 1 of 30 rows that cannot be used, add --skip-bad-rows" in refusal

    assert "line 7" in direct.qa(rows, "--skip-bad-rows", "--judge", "none").err
    assert direct.one("select count(*), count(*) filter (item_id = 'q6') from qa_results") == (
        29,
        0,
    )
    assert direct.qa(rows, status=2)  # Though the parsed file is now cached.


GOOD = [json.dumps(question(n)) for n in range(3)]
HEAD = "id,language,context,document,question,answer\nq0,en,c,,q,a\nq1,en,c,,q,a\n"
SQUAD = [{"id": f"q{n}", "question": "q" * (n < 3), "answers": [{"text": "a"}]} for n in range(4)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(
            ("a.csv", f"{HEAD}{bad}\nq2,en,c,,q,a\n")
            for bad in [
                "q9,en,c,,q,",
                ",en,c,,q,a",
                "q9,Klingonese,c,,q,a",
                "q1,en,c,,again,a",
                "q9,en,c,,q",
                "q9,en,c,,q,a,more",
                "q9,en,,gone.pdf,q,a",
            ]
        ),
        *(
            ("a.jsonl", "\n".join(lines))
            for bad in ['{"id": "q9", "question": "cut of', '{"id": "q9"}', "7"]
            for lines in ([bad, *GOOD], [*GOOD, bad])
        ),
        ("a.json", json.dumps({"data": [{"paragraphs": [{"context": "c", "qas": SQUAD}]}]})),
    ],
)
def test_each_kind_of_bad_row_can_be_left_out(tmp_path, name, content):
    path, notes = tmp_path / name, []
    path.write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=r"1 of 4 rows .* add --skip-bad-rows"):
        load(path)
    assert [item.id for item in load(path, skip=notes.append)] == ["q0", "q1", "q2"]
    assert notes[0] == f"{path}: 1 of 4 rows cannot be used, and will be left out."


def test_a_file_that_is_mostly_bad_is_refused_all_the_same(tmp_path):
    (tmp_path / "a.csv").write_text("context,question,answer\nc,q,a\nc,r,\nc,s,\n")
    with pytest.raises(InputError, match=r"row 3, .* 2 of 3 rows cannot be used\.$"):
        load(tmp_path / "a.csv", skip=print)


@pytest.mark.parametrize(
    ("content", "read"),
    [
        (
            "word,is_word\ntable,1\nblorn,0\nriver,maybe\n",
            lambda path, skip: load_tests(str(path), raw_dir=None, skip=skip)[0].items,
        ),
        (
            "question,gold_answer,answer,label\nq,a,a,yes\nq,a,b,no\nq,a,c,eh\n",
            lambda path, skip=None: read_labelled(path, ["correct"], skip),
        ),
        (
            "term,reference\ngout,a\nacne,b\nflu,\n",
            lambda path, skip: load_terms(str(path), None, skip=skip)[0],
        ),
    ],
    ids=["vocab", "judge-audit", "tracklist"],
)
def test_the_other_flows_leave_bad_rows_out_too(tmp_path, content, read):
    path, notes = tmp_path / "a.csv", []
    path.write_text(content)
    with pytest.raises(InputError, match=r"row 4, .* add --skip-bad-rows"):
        read(path, None)
    assert len(read(path, notes.append)) == 2
    assert "row 4" in notes[1]


SIMPLIFIED = "长期干旱之后，这个村庄的磨坊关闭了，后来又开门了。"


@pytest.mark.parametrize(("asked", "is_translated"), [("zh-TW", True), ("zho_Hans", False)])
def test_a_task_or_a_document_is_translated_into_another_script(
    direct, service, asked, is_translated
):
    service.script = lambda seen: "word1"
    task = {
        "name": "mill",
        "description": "d",
        "canary": "c",
        "keywords": [],
        "metrics": ["exact_str_match"],
    }
    task |= {
        "preferred_score": "exact_str_match",
        "examples": [{"input": SIMPLIFIED, "target": "是"}],
    }
    path = direct.write("task.json", json.dumps(task))
    study = direct.study(
        BigBenchStudy, BigBenchOptions(tasks=path, models="openai:m", languages=asked)
    )
    assert [each.target_language for each in study.attempts] == [None, *[asked] * is_translated]

    row = question(1, context=None, document=direct.write("mill.txt", SIMPLIFIED))
    flags = {"languages": asked, "translation": "full", "retrieval": "lexical"}
    options = QaOptions(dataset=direct.write("qa.jsonl", [row]), models="openai:m", **flags)
    [row] = pass_through(direct.study(QaStudy, options), translate_inputs)
    assert ("context" in {each.original.kind for each in row.translations}) is is_translated


def test_xquad_is_found_under_flores_codes(direct, public_data):
    options = QaOptions(dataset="xquad", models="openai:m", languages="zho_Hans,arb_Arab,zh")
    assert [each.language for each in direct.study(QaStudy, options).conditions] == ["zh", "ar"]


BARE = "id,language,question,answer\na,en,Who?,Ada\nb,en,Who?,Bo\na,he,מי?,עדה\n"


def test_a_question_without_a_passage_is_a_cluster_of_its_own(direct):
    answers = direct.write("said.csv", "id,language,answer\na,en,Ada\nb,en,Ada\na,he,עדה\n")
    options = QaOptions(dataset=direct.write("bare.csv", BARE), answers=answers, judge="none")
    rows = pass_through(direct.study(QaStudy, options))
    (a, b, twin) = (row.item.passage_id for row in rows)
    assert (a == twin, a == b, {row.passages for row in rows}) == (True, False, {()})


def test_a_model_needs_passages_even_after_a_run_that_did_not(direct):
    bare, answers = direct.write("bare.csv", BARE), direct.write("said.csv", "id,answer\nb,Bo\n")
    direct.study(QaStudy, QaOptions(dataset=bare, answers=answers, judge="none"))
    with pytest.raises(InputError, match="no column 'context' or 'document'"):
        direct.study(QaStudy, QaOptions(dataset=bare, answers=answers, models="openai:m"))
