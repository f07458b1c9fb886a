import re
from statistics import fmean

import pytest

from langgap.core.errors import InputError
from langgap.core.text.replies import is_refusal
from langgap.core.vocab.items import Item, key_of
from langgap.core.vocab.loading import load_tests
from langgap.core.vocab.stages import _parse
from tests.recorded_vocab import MODELS, recorded_replies


def load(name, raw_dir=None):
    return load_tests(str(name), raw_dir=raw_dir)


@pytest.fixture
def table(tmp_path):
    def write(text):
        path = tmp_path / "mine.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return write


def test_the_sample_has_both_kinds_in_both_languages():
    assert {test.name: len(test.items) for test in load("sample")} == {
        "sample-en-yes-no": 12,
        "sample-es-yes-no": 12,
        "sample-en-multiple-choice": 4,
        "sample-es-multiple-choice": 4,
    }


def test_a_table_gives_one_test_for_each_language(table):
    text = (
        'word,is_word,language,band,zipf\nשלום,כן,Hebrew,high,"5,5"\nแมว,1,th,,\nמרפג,FALSCH,he,,'
    )
    hebrew, thai = load(table(text))
    assert (hebrew.name, hebrew.kind, thai.name) == ("mine-he", "yes_no", "mine-th")
    assert hebrew.items == (
        Item("שלום", "שלום", is_word=True, band="high", zipf=5.5),
        Item("מרפג", "מרפג", is_word=False),
    )
    assert not hebrew.notes


def test_a_key_is_a_letter_or_an_options_text(table):
    text = "word,a,b,c,key\nbank,shore,hat,,A\nbank,cup,lender,fog,Lender\n困,饿,累,,(b)"
    (test,) = load(table(text))
    assert [(item.id, item.options, item.key) for item in test.items] == [
        ("bank", ("shore", "hat"), 0),
        ("bank (2)", ("cup", "lender", "fog"), 1),
        ("困", ("饿", "累"), 1),
    ]
    assert (test.name, test.language) == ("mine", "en")
    assert "taken to be English" in test.notes[0]


def test_options_may_be_a_json_list(table):
    (test,) = load(table('id,question,options,key\n7,A dozen?,"[10, 12]",12'))
    assert test.items == (Item("7", "A dozen?", ("10", "12"), key=1),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,a,b,key\nx,p,q,c", "row 2, column 'key': 'c' is not among the options"),
        ("word,a,b,key\nx,p,q,2", "row 2, column 'key': '2' is not among the options"),
        ("word,a,b,key\nx,an,a,a", "row 2, column 'key': 'a' could mean more than one"),
        ("word,a,b,key\nx,p,q,", "row 2, column 'key': the cell is empty"),
        ("word,a,b,c,key\nx,p,,q,a", "row 2, column 'b': this option is missing"),
        ("word,a,b,key\nx,p,p,a", "row 2, column 'b': the option 'p' is there twice"),
        ("word,a,b,g,key\nx,p,q,r,a", "row 2, column 'g': an item has at most 6"),
        ("word,options,key\nx,p|q,a", "row 2, column 'options': this is not a JSON list"),
        ('word,options,key\nx,"[1, null, 2]",a', "row 2, column 'options': give 2 to 6"),
        ("word,a,b,key\nx,p,q,a\nx,q,p,b", "row 3, column 'word': 'x' repeats row 2"),
        ("word,is_word\ncafé,1\ncafe\u0301,0", "row 3, column 'word'"),
        ("id,word,is_word\n1,x,1\n1,y,0", "row 3, column 'id': '1' repeats row 2"),
        ("word,is_word\nx,maybe", "row 2, column 'is_word': 'maybe' is neither"),
        ("word,is_word\nx,", "row 2, column 'is_word': the cell is empty"),
        ("word,is_word,key\nx,1,a", "row 2, column 'key': the row has is_word too"),
        ("word,is_word,language\nx,1,Elvish", "row 2, column 'language': 'Elvish' is not"),
        ("word,is_word,language\nx,1,es\ny,0,", "row 3, column 'language': the cell is empty"),
        ("word,is_word,zipf\nx,1,nan", "row 2, column 'zipf': 'nan' is not a number"),
        ("word,real\nx,1", "row 1: there is no column 'is_word' or 'key'"),
    ],
)
def test_a_fault_is_named_by_file_row_and_column(table, text, message):
    with pytest.raises(InputError, match=re.escape(f"mine.csv, {message}")):
        load(table(text))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'toefl' is neither .* stuvoc-es-80"):
        load("toefl")


def test_an_altered_workbook_is_refused(tmp_path):
    (tmp_path / "vocabulary").mkdir()
    (tmp_path / "vocabulary" / "LexTALE_ENG_v2.xlsx").write_text("edited")
    with pytest.raises(InputError, match="checksum differs"):
        load("lextale-en", tmp_path)


def test_the_published_tests_carry_their_sentences_and_notes(real_data):
    (lextale,), (stuvoc,) = (load(name, real_data / "raw") for name in ("lextale-es", "stuvoc-en"))
    assert "capillo, vegada" in lextale.notes[0]
    assert "autonomy, deficit, maze" in stuvoc.notes[0]
    assert len({item.id for item in stuvoc.items}) == 150
    assert all(item.example and len(item.options) == 4 for item in stuvoc.items)


# The totals at the foot of the workbooks, in the order of MODELS.
PAPER = [
    ("stuvoc-en", None, 150, (97.3, 100, 91.3, 96.0, 94.7, 99.3, 98.7)),
    ("stuvoc-es", None, 146, (93.2, 95.2, 73.3, 79.5, 62.3, 74.7, 96.6)),
    ("stuvoc-es-80", None, 80, (93.8, 95.0, 73.8, 76.3, 61.3, 68.8, 96.3)),
    ("lextale-en", True, 40, (100, 100, 92.5, 87.5, 100, 100, 100)),
    ("lextale-en", False, 20, (95, 100, 100, 95, 85, 95, 85)),
    ("lextale-es", True, 60, (98.3, 100, 95.0, 98.3, 96.7, 100, 100)),
    ("lextale-es", False, 28, (64.3, 82.1, 25.0, 32.1, 10.7, 0, 46.4)),
]
# This total counts a withdrawn item as an error, so it disagrees with the authors' own grades.
MISCOUNTED = ("lextale-es", False, "Llama 13B")


@pytest.mark.parametrize(("name", "is_word", "n_items", "figures"), PAPER)
def test_recorded_replies_give_the_papers_figures(real_data, name, is_word, n_items, figures):
    replies = [r for r in recorded_replies(name, real_data / "raw") if r.item.is_word is is_word]
    for model, figure in zip(MODELS, figures, strict=True):
        own = [reply for reply in replies if reply.model == model]
        assert len(own) == n_items
        if (name, is_word, model) == MISCOUNTED:
            figure = 100 * fmean(not reply.is_marked_wrong for reply in own)
        points, items = (6, 3) if model == "Llama 70B" and "-es" in name else (3, 1)
        slack = max(points, 100 * items / n_items) + 0.05  # The figures are rounded.
        grades = (_grade(reply, name[-2:]) for reply in own)
        accuracy = 100 * fmean(grade for grade in grades if grade is not None)
        assert accuracy == pytest.approx(figure, abs=slack), model


def test_only_the_recorded_refusals_are_refusals(real_data):
    replies = recorded_replies("stuvoc-es", real_data / "raw")
    assert [r.cell for r in replies if is_refusal(r.reply)] == ["E39", "F39", "G39"]


def _grade(recorded, language):
    answer = _parse(recorded.reply, recorded.item, language)
    return answer and answer == key_of(recorded.item)
