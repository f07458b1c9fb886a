import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.datasets.catalogue import PUBLIC
from langgap.core.datasets.items import Item
from langgap.core.datasets.load import DatasetRequest, draw, load_dataset
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy

PARALLEL = """id,language,context,question,answer
1,Hebrew,הגשר בחיפה,איפה הגשר?,בחיפה
2,he,הגשר בחיפה,מה בחיפה?,הגשר
1,EN,The bridge is in Haifa,Where is it?,Haifa
3,en,The tower is red,What colour?,red
1,zh,桥在海法,桥在哪里？,海法
"""


def load(name, **options):
    defaults = {
        "raw_dir": Path("unused"),
        "remember": lambda key, compute: json.loads(json.dumps(compute())),
        "base_url": "no-downloads:",
    }
    return load_dataset(str(name), DatasetRequest(**defaults | options))


def ids(dataset):
    return {language: [item.id for item in items] for language, items in dataset.items.items()}


@pytest.fixture
def qa(tmp_path):
    def save(text, name="qa.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def squad(qa):
    def save(*questions, **top):
        qas = [{"id": n, "question": "q", **each} for n, each in enumerate(questions)]
        content = {"data": [{"paragraphs": [{"context": "c", "qas": qas}]}], **top}
        return qa(json.dumps(content), "qa.json")

    return save


def test_the_bundled_sample_is_parallel():
    dataset = load("sample", sample=5)
    assert tuple(dataset.items) == dataset.default_languages == ("en", "de", "fr", "es")
    assert {"he", "zh"} <= set(dataset.languages)
    keys = [{(item.id, item.passage_id) for item in items} for items in dataset.items.values()]
    assert len(keys[0]) == 5
    assert all(each == keys[0] for each in keys)


def test_all_languages_are_more_than_the_usual_ones(direct):
    study = direct.study(QaStudy, QaOptions(languages="All", models="openai:m"))
    assert [each.language for each in study.conditions] == ["en", "de", "fr", "es", "he", "zh"]
    with pytest.raises(InputError, match="--languages"):
        QaOptions(languages="all,de")


def test_a_table_links_translations_by_id(qa):
    dataset = load(qa(PARALLEL))
    assert ids(dataset) == {"en": ["1", "3"], "he": ["1", "2"], "zh": ["1"]}
    bridge, tower = (item.passage_id for item in dataset.items["en"])
    assert bridge != tower
    assert {item.passage_id for item in dataset.items["he"] + dataset.items["zh"]} == {bridge}


def test_the_source_is_always_loaded_and_an_absent_language_is_passed_over(qa):
    dataset = load(qa(PARALLEL), languages=["zh", "th"])
    assert (list(dataset.items), dataset.languages) == (["en", "zh"], ("en", "he", "zh"))
    assert (
        load(qa(PARALLEL.replace(",EN,", ",de,").replace(",en,", ",de,"))).source_language == "he"
    )


@pytest.mark.parametrize("seed", range(5))
def test_shared_ids_are_sampled_first(qa, seed):
    assert ids(load(qa(PARALLEL), sample=1, seed=seed)) == {"en": ["1"], "he": ["1"], "zh": ["1"]}


@pytest.mark.slow
@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(max_size=3), unique=True), st.integers(1, 9), st.integers())
def test_a_sample_ignores_order_and_lies_within_a_larger_one(names, size, seed):
    small = draw({"en": names, "he": names[::-1]}, size, seed).ids
    assert small["en"] == small["he"] <= draw({"en": names}, size + 1, seed).ids["en"]
    assert len(small["en"]) == min(size, len(names))


def test_the_seed_changes_the_sample():
    groups = {"en": [str(n) for n in range(100)]}
    assert draw(groups, 10, 0).ids != draw(groups, 10, 1).ids


def test_derived_ids_survive_reordering(qa):
    header = "context,question,answer\n"
    before = ids(load(qa(header + "c,q1,a\nc,q2,a\n")))["en"]
    assert ids(load(qa(header + "c,q0,a\nc,q2,a\nc,q1,a\n")))["en"][1:] == before[::-1]


@pytest.mark.parametrize(
    "answers",
    [
        ["Oslo", 1624, "Oslo"],
        '["Oslo", 1624]',
        [{"text": "Oslo"}, {"text": "1624"}],
        {"text": ["Oslo", "1624"], "answer_start": [0, 9]},
    ],
)
def test_answer_lists_are_read_in_their_usual_shapes(qa, answers):
    path = qa(json.dumps({"context": "c", "question": "q", "answers": answers}), "qa.jsonl")
    assert load(path).items["en"][0].answers == ("Oslo", "1624")


def test_unanswerable_questions_are_counted_and_left_out_before_sampling(qa):
    path = qa('id,context,question,answers,Is impossible\n1,c,q,[],\n2,c,q,,yes\n3,c,q,["a"],\n')
    dataset = load(path, sample=1)
    assert (ids(dataset), dataset.n_questions, dataset.n_unanswerable) == ({"en": ["3"]}, 3, 2)
    included = load(path, include_unanswerable=True).items["en"]
    assert [item.answers for item in included] == [(), (), ("a",)]


def test_a_question_whose_answer_is_unknown_is_not_unanswerable(qa, monkeypatch):
    # No file can say so yet.
    monkeypatch.setattr(
        "langgap.core.datasets.load.Item", lambda **own: Item(**own, has_gold=own["id"] != "1")
    )
    dataset = load(qa('id,context,question,answers\n1,c,q,[]\n2,c,q,[]\n3,c,q,["a"]\n'))
    assert (ids(dataset), dataset.n_unanswerable) == ({"en": ["1", "3"]}, 1)


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        ("id,answer", ["1,a", "1,b"], "row 3, column 'id': '1' repeats row 2"),
        ("id,answer", ["1,a", ",b"], "row 3, column 'id': the cell is empty"),
        ("answer", ["a", "b"], "row 3, column 'question': 'q' repeats row 2"),
        ("answer", [""], "row 2, column 'answer': the cell is empty"),
        ("answers", ["Oslo"], "row 2, column 'answers': this is not a JSON list"),
        ("answers", ['[""]'], "row 2, column 'answers': the cell is empty"),
        ("answers", ["[]"], "only unanswerable questions"),
        ("answer,language", ["a,Elvish-ish"], "row 2, column 'language'"),
        ("answer,language", ["a,de", "a,"], "row 3, column 'language': the cell is empty"),
        ("answer,is_impossible", ["a,TRUE"], "row 2, column 'is_impossible': .* has an answer"),
        ("answer,is_impossible", ["a,maybe"], "row 2, column 'is_impossible': .* neither"),
        ("answer,document", ["a,d.txt"], "row 2, column 'document': .* context too"),
        ("reply", ["a"], "row 1: there is no column 'answer' or 'answers'"),
    ],
)
def test_a_faulty_table_is_refused_by_place(qa, columns, rows, message):
    text = f"context,question,{columns}\n" + "".join(f"c,q,{row}\n" for row in rows)
    with pytest.raises(InputError, match=f"qa.csv.*{message}"):
        load(qa(text))


def test_a_parse_is_remembered_by_content_but_documents_are_checked_each_time(qa, tmp_path):
    cache = {}

    def remember(key, compute):
        return cache[key] if key in cache else cache.setdefault(key, compute())

    (tmp_path / "docs").mkdir()
    document = qa("text", "docs/a.txt")
    path = qa("document,question,answer\ndocs\\a.txt,q,a\n")
    item = load(path, remember=remember).items["en"][0]
    assert (item.document, item.context) == (document, None)
    moved = shutil.copy(path, tmp_path / "docs" / "moved.csv")
    with pytest.raises(InputError, match=r"moved.csv, row 2, column 'document': there is no file"):
        load(moved, remember=remember)
    assert sum(key.startswith("questions") for key in cache) == 1
    assert "he" in load(qa(PARALLEL), remember=remember).items


@pytest.mark.parametrize(
    ("top", "languages", "source"),
    [
        ({}, None, "en"),
        ({}, ["th"], "th"),
        ({}, ["th", "de"], "en"),
        ({"language": "Hebrew"}, ["th"], "he"),
    ],
)
def test_the_language_of_a_squad_format_file(squad, top, languages, source):
    path = squad({"answers": [{"text": "a"}]}, **top)
    assert list(load(path, languages=languages).items) == [source]


def test_an_unanswerable_question_loses_its_wrong_answer(squad):
    path = squad({"answers": [{"text": "wrong"}], "is_impossible": True})
    assert load(path, include_unanswerable=True).items["en"][0].answers == ()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"answers": [{"text": "a"}], "is_impossible": "TRUE"}, "HeQ v1.0"),
        ({"answers": [{"text": "a"}], "id": 0}, "'0' repeats article 1, paragraph 1, question 1"),
        ({}, "there is no answer"),
    ],
)
def test_a_faulty_squad_format_file_is_refused_by_place(squad, question, message):
    with pytest.raises(InputError, match=f"article 1, paragraph 1, question 2, .*{message}"):
        load(squad({"answers": []}, question))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("xqaud", {}, "Use sample, sample-pdf, xquad, squad, squad-v2, heq, belebele, mlqa"),
        ("missing.csv", {}, "does not exist"),
        ("squad", {"split": "test"}, "Use one of: dev, train"),
        ("xquad", {"split": "dev"}, "has no splits"),
        ("sample", {"sample": 0}, "1 or more"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        load(name, **options)


@pytest.mark.parametrize(
    ("name", "split", "expected"),
    [
        ("squad", "validation", ("dev", "en", 10570, 0)),
        ("squad-v2", None, ("dev", "en", 11873, 5945)),
        ("heq", None, ("val", "he", 1501, 443)),
        ("heq", "test", ("test", "he", 1504, 432)),
    ],
)
def test_real_data_sets_have_their_published_counts(real_data, name, split, expected):
    data = load(name, split=split, raw_dir=real_data / "raw")
    assert (data.split, data.source_language, data.n_questions, data.n_unanswerable) == expected
    assert len(data.items[data.source_language]) == data.n_questions - data.n_unanswerable


def test_real_xquad_is_parallel(real_data):
    dataset = load("xquad", raw_dir=real_data / "raw")
    keys = [[(item.id, item.passage_id) for item in items] for items in dataset.items.values()]
    assert keys == [keys[0]] * 12
    assert (len(keys[0]), len({passage for _, passage in keys[0]})) == (1190, 240)
    assert len(load("xquad", languages=["th"], raw_dir=real_data / "raw").files) == 2


def test_real_heq_v1_0_is_refused_by_name(real_data):
    with pytest.raises(InputError, match=r"HeQ v1\.0"):
        load(real_data / "raw/heq/val.json")


def test_real_files_match_the_catalogue(real_data):
    splits = [split for splits in PUBLIC.values() for split in splits.values()]
    for file in (file for split in splits for file in split.values() if file.sha256):
        assert file_sha256(real_data / "raw" / file.folder / file.name) == file.sha256


def test_english_with_a_region_is_the_source_wherever_it_stands(tmp_path):
    def source(*languages):
        rows = [{"context": "c", "question": "q", "answer": "a", "language": x} for x in languages]
        (tmp_path / "qa.json").write_text(json.dumps(rows))
        return load(tmp_path / "qa.json").source_language

    assert source("fr", "en-US", "en-GB") == "en-US"
    assert source("fr", "en-US", "en") == "en"


def test_translations_under_an_unknown_column_are_not_called_duplicates_alone(tmp_path):
    row = {"id": 1, "context": "c", "question": "q", "answer": "a"}
    (tmp_path / "qa.json").write_text(json.dumps([row | {"lang": "en"}, row | {"lang": "de"}]))
    with pytest.raises(InputError, match="A translation needs the column 'language'"):
        load(tmp_path / "qa.json")
