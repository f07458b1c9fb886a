"""The parts of the tracklist flow that need no run."""

import math
import random

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from langgap.core.errors import InputError
from langgap.core.tracklist.records import correlate
from langgap.core.tracklist.stages import is_definition, is_echo, ngrams, with_bands
from langgap.core.tracklist.terms import QUESTIONS, Row, answer_prompt, load_terms, read_type
from tests.standin import Loopback


@pytest.mark.parametrize(
    ("term", "answer", "echoes", "defines"),
    [
        ("motor disorders", "The answer is motor disorders.", True, False),
        ("tissue damage", "Give examples of Tissue-damage", True, False),
        ("vitamin A", "vitamin A", True, False),
        ("חום", "חום!", True, False),
        ("ear", "a year", False, False),
        ("ear", "The answer is", False, False),
        ("sclerosis", "Sclerosis (MS) is a disease of the nerves.", False, True),
        ("cancer", "A disease that affects the cells", False, True),
        ("heart disease", "a heart attack", False, False),
        ("phobias", "Phobias are a group that includes agoraphobia.", False, False),
        ("shingles", "Shingles is also called herpes zoster.", False, False),
    ],
)
def test_echoes_and_definitions_are_told_from_other_answers(term, answer, echoes, defines):
    assert (is_echo(term, answer), is_definition(term, answer)) == (echoes, defines)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("**Examples**", "EX"),
        ("Denomination: it is not a paraphrase.", "DEN"),
        ("It is an explanation.", "EXP"),
        ("definition or paraphrase", None),
        ("It is not a definition.", None),
        ("", None),
    ],
)
def test_a_type_is_read_only_from_a_reply_that_names_one(reply, kind):
    assert read_type(reply) == kind


def test_a_base_model_gets_a_text_to_continue():
    prompt = answer_prompt(Row("", "{fever}", "", "EX"), is_instructed=False)
    assert prompt.endswith("short sentence.\nQuestion: Give examples of {fever}\nAnswer:")


def test_ngrams_have_two_to_five_words():
    assert ngrams("Fever!") == []
    assert ngrams("A b, a B.") == ["a b", "b a", "a b a", "b a b", "a b a b"]
    assert len(ngrams("a b c d e f")) == 5 + 4 + 3 + 2


def test_head_and_tail_are_shared_out_by_audience_among_terms_that_occur():
    rows = [Row(f"e{n}", f"e{n}", "", audience="expert", count=n) for n in range(9)]
    rows += [Row(f"p{n}", f"p{n}", "", audience="public", count=100 + n) for n in range(9)]
    rows += [Row("again", "E8!", "", audience="expert", count=8), Row("?", "?", "", None, "public")]
    found = with_bands(rows, 4)
    assert {r.item_id for r in found if r.band == "head"} == {"e7", "e8", "again", "p7", "p8"}
    assert {r.item_id for r in found if r.band == "tail"} == {"e1", "e2", "p0", "p1"}
    assert [r.band for r in with_bands(rows[:4], 50)] == [None, "tail", None, "head"]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(20, 200), st.randoms(use_true_random=True))
def test_correlations_equal_scipys(n, draw):
    xs = [math.log(1 + number % 7) for number in range(n)]
    ys = [x / 9 + draw.random() for x in xs]
    found = correlate([(f"t{number}", xs[number], ys[number]) for number in range(n)])
    pearson, spearman = stats.pearsonr(xs, ys), stats.spearmanr(xs, ys)
    assert (found["pearson"], found["pearson_p"]) == pytest.approx(tuple(pearson))
    assert (found["spearman"], found["spearman_p"]) == pytest.approx(tuple(spearman))
    ends = (found["pearson_ci_low"], found["pearson_ci_high"])
    assert ends == pytest.approx(tuple(pearson.confidence_interval()))


def test_three_terms_in_order_are_no_proof():
    found = correlate([("a", 1, 1), ("b", 2, 5), ("c", 3, 6)])
    assert (found["spearman"], found["spearman_p"]) == pytest.approx((1, 2 / 6))


def test_a_repeated_term_adds_no_certainty_and_a_constant_has_no_correlation():
    draw = random.Random(0)
    points = [(f"t{n}", n, draw.random()) for n in range(9)]
    assert correlate(points * 3) == pytest.approx(correlate(points) | {"n_points": 27})
    assert correlate([(term, x, 0.5) for term, x, _ in points]) == {"n_points": 9, "n_terms": 9}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("term,type\nfever,DEF", "reference"),
        ("term,reference,type\nfever,heat,poem", "row 2, column 'type'.*DEF, EX"),
        ("term,reference,type\nfever,heat,DEF\npain,ache,", "row 3, column 'type'"),
        ("term,reference\n+++,heat", "row 2, column 'term'.*no letter"),
        ("term,reference\nfever,heat\nfever,heat", "row 3.*repeats row 2"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(tmp_path, table, message):
    (tmp_path / "terms.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        load_terms(str(tmp_path / "terms.csv"), tmp_path)


def test_an_audience_is_one_however_it_is_spelt(tmp_path):
    (tmp_path / "terms.csv").write_text("term,reference,audience\na,b,Public\nc,d,PUBLIC.")
    rows, _ = load_terms(str(tmp_path / "terms.csv"), tmp_path)
    assert [row.audience for row in rows] == ["public", "public"]


def test_the_sample_has_every_type(tmp_path):
    assert {row.type for row in load_terms("sample", tmp_path)[0]} == set(QUESTIONS)


class Files(Loopback):
    def __init__(self, folder):
        self.folder = folder

    def routes(self):
        return [web.get("/{path:.*}/RefoMed-FR/{name}", self._send)]

    async def _send(self, request):
        return web.Response(body=(self.folder / request.match_info["name"]).read_bytes())


def test_a_download_that_is_not_refomed_is_refused(tmp_path):
    (tmp_path / "refomed_train.csv").write_text("term\tparaphrase\na\tb\n")
    with Files(tmp_path) as server, pytest.raises(InputError, match="checksum"):
        load_terms("refomed", tmp_path / "raw", server.url)


def test_refomed_is_downloaded_and_read_whole(real_data, tmp_path):
    with Files(real_data / "raw" / "refomed") as server:
        rows, paths = load_terms("refomed", tmp_path, server.url)
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()[1:]]
    wanted = {tuple(cell.strip() for cell in line.split("\t")) for line in lines}
    assert sorted((row.term, row.reference) for row in rows) == sorted(wanted)
