"""Tables as documents, and slide decks. The texts are model-written."""

import csv
import random
from io import BytesIO

import openpyxl
import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from langgap.core.documents.faq import read_faq
from langgap.core.documents.markup import MAX_MARKUP_BYTES
from langgap.core.documents.slides import read_slides
from langgap.core.errors import InputError
from langgap.core.files.tables import read_table
from tests.documents.markup_cases import zipped
from tests.documents.test_documents import read_all

FAQ = [
    ["Question", "Answer", "Origin"],
    ["How long, at most?", "14 days; no more, no less.\n\nAsk us.", "שלום"],
    ["ทำไม", "", "每月"],
]
READ = [
    "Question: How long, at most?\nAnswer: 14 days; no more, no less.\nAsk us.\nOrigin: שלום",
    "Question: ทำไม\nOrigin: 每月",
]


def table(path, rows, delimiter=",", encoding="utf-8"):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def paragraphs(path):
    return read_faq(path).pages[0][0].split("\n\n")


@pytest.mark.parametrize(
    ("name", "delimiter", "encoding"),
    [
        ("a.csv", ",", "utf-8"),
        ("a.csv", ";", "utf-8-sig"),
        ("a.tsv", "\t", "utf-16"),
        ("a.xlsx", "", ""),
    ],
)
def test_a_row_keeps_its_columns_names_however_it_is_saved(tmp_path, name, delimiter, encoding):
    assert paragraphs(table(tmp_path / name, FAQ, delimiter, encoding)) == READ
    untidy = [["Our FAQ"], [], FAQ[0], [], FAQ[1], ["", "", ""], FAQ[0], FAQ[2], ["```"]]
    assert paragraphs(path := table(tmp_path / name, untidy, delimiter, encoding)) == READ
    assert read_faq(path).dropped == ["the title above a table's header"]


@pytest.mark.parametrize(
    ("rows", "read"),
    [
        ([["Why?", "So."], ["How?", "Thus."]], ["Why? | So.", "How? | Thus."]),
        (
            [["Plan", "Fee", ""], ["", "EUR", "USD"], ["Basic", "4", "5"]],
            ["Plan | Fee", " | EUR | USD", "Basic | 4 | 5"],
        ),
        (
            [["Plan", "Fee"], ["Basic", "4"], [], ["Land", "Days"], ["DE", "3"]],
            ["Plan: Basic\nFee: 4", "Land | Days", "DE | 3"],
        ),
        (
            [["Q", "A"], ["Fees"], ["Why?", "So."], ["How?", "Thus", "or so"], ["", "We."]],
            ["Fees", "Q: Why?\nA: So.", "How? | Thus | or so", "A: We."],
        ),
        (
            [["Last updated", "March 2024"], [], ["Q", "A"], ["How long?", "14 days"]],
            ["Last updated | March 2024", "Q: How long?\nA: 14 days"],
        ),
        ([["By", "Ada"], [], ["Q", "A"], ["Why?", "So."]], ["By | Ada", "Q | A", "Why? | So."]),
    ],
    ids=["no header", "two headers", "two tables", "a group and a cell too many", "date", "author"],
)
def test_no_cell_is_given_a_name_that_is_in_doubt(tmp_path, rows, read):
    assert paragraphs(table(tmp_path / "a.csv", rows)) == read


def test_every_visible_sheet_is_read_under_its_title(tmp_path):
    book = openpyxl.Workbook()
    for title in ("Fees", "Old", "Times"):
        sheet = book.create_sheet(title)
        for row in (["Plan", title], ["Basic", 0.25], [None, "=1+1" if title == "Old" else 4]):
            sheet.append(row)
        sheet.merge_cells("A2:A3")
        sheet["B2"].number_format = "0%"
    book["Old"].sheet_state = "hidden"
    book["Times"]["B3"] = "=1+1"
    book.save(path := tmp_path / "a.xlsx")
    [document] = read_all(tmp_path, path)
    [page] = document.pages
    assert page.text.split("\n\n") == [
        *("# Fees", "Plan: Basic\nFees: 25%", "Plan: Basic\nFees: 4"),
        *("# Times", "Plan: Basic\nTimes: 25%", "Basic"),
    ]
    assert page.sections == ((page.text.index("# Times"), ("Times",)),)
    assert "hidden sheets; cells that show an error, or a formula" in document.problems[0]


def test_a_merged_cell_stands_under_each_named_column_and_a_hidden_column_is_named(tmp_path):
    rows = [["Plan", "Month", "Year", None, "Note", "Cost"], ["All"], ["Free", 0]]
    book = openpyxl.load_workbook(table(tmp_path / "a.xlsx", [*rows, ["Pro", 1, 9, None, "x", 5]]))
    for cells in ("C1:D1", "A2:D2", "B3:D3", "C4:D4"):
        book.active.merge_cells(cells)
    book.active.column_dimensions.group("E", "F", hidden=True)
    book.save(path := tmp_path / "a.xlsx")
    assert paragraphs(path) == [
        "All",
        "Plan: Free\nMonth: 0\nYear: 0",
        "Plan: Pro\nMonth: 1\nYear: 9",
    ]
    assert read_faq(path).dropped == ["its hidden columns"]
    _, free, pro = read_table(path, required=["plan", "year", "note"])  # As questions are read.
    assert (free.text("year"), pro.text("note")) == ("", "x")


@pytest.mark.parametrize("more", [["Evidence"], ["Origin", "Passage"]])
def test_an_faq_is_not_taken_for_langgaps_own(tmp_path, more):
    path = table(tmp_path / "a.csv", [["Question", "Answer", *more], ["Why?", "So."]])
    assert paragraphs(path) == ["Question: Why?\nAnswer: So."]


def test_any_answer_stays_with_its_question(tmp_path):
    chance = random.Random(1)
    for delimiter in ",;\t|" * 10:
        cells = ["x" + "".join(chance.choices('a桥,;|\t"', k=5)) + "x?" for _ in range(8)]
        rows = [*zip(cells[:4], cells[4:], strict=True)]
        path = table(tmp_path / "a.csv", [["Q", "A"], *rows], delimiter)
        assert paragraphs(path) == [f"Q: {q}\nA: {a}" for q, a in rows]


@pytest.mark.parametrize(
    "header",
    [
        "id,language,document,page,question,answer,passage,origin",
        "id,language,question,answer,is_impossible",
        "row_id,locale,question,answer,gold_answers,sources",
    ],
)
def test_langgaps_own_tables_are_left_out(tmp_path, header):
    path = table(tmp_path / "a.csv", [header.split(","), ["x"] * (header.count(",") + 1)])
    [document] = read_all(tmp_path, path)
    assert document.pages == ()
    assert "holds test questions with their gold answers" in document.problems[0]


def write(shapes, text, left, top, width=8, height=2):
    box = shapes.add_textbox(Cm(left), Cm(top), Cm(width), Cm(height))
    box.text = text
    return box


def test_a_slide_is_a_page_under_its_title(tmp_path):
    deck = pptx.Presentation()
    first, hidden, last, scan = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 1, 5, 6))
    write(first.shapes, "Below", 1, 18)
    write(first.shapes, "Above", 1, 0)
    write(first.shapes, "Unseen", 1, 1).element[0][0].set("hidden", "1")
    first.shapes.title.text, first.placeholders[1].text = "החזרים", "Ask\nWait 10\v20 <b>"
    for paragraph in first.placeholders[1].text_frame.paragraphs:
        own = paragraph._p.get_or_add_pPr()
        own.append(own.makeelement(own.tag.replace("pPr", "buAutoNum"), type="alphaLcPeriod"))
    first.notes_slide.notes_text_frame.text = "Say ห้า"
    hidden.shapes.title.text = "Draft"
    hidden.element.set("show", "0")
    last.shapes.title.text = "Fees"
    write(last.shapes.add_group_shape().shapes, "每月", 1, 15)
    grid = last.shapes.add_table(3, 2, Cm(1), Cm(5), Cm(9), Cm(3)).table
    for cell, text in zip(grid.iter_cells(), ["Plan", "Fee", "Basic", "4", "", "5"], strict=True):
        cell.text = text
    grid.cell(1, 0).merge(grid.cell(2, 0))
    (data := CategoryChartData()).categories = ["A"]
    data.add_series("B", [1])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    Image.new("1", (1, 1)).save(picture := BytesIO(), "png")
    scan.shapes.add_picture(picture, 0, 0, Cm(20))
    deck.save(path := tmp_path / "a.pptx")
    [document] = read_all(tmp_path, path)
    assert [(page.page, page.headings, page.text.split("\n\n")) for page in document.pages] == [
        (1, ("החזרים",), ["# החזרים", "Above", "a. Ask", "b. Wait 10\n20 <b>", "Below", "Say ห้า"]),
        (3, ("Fees",), ["# Fees", "Plan | Fee", "Basic | 4", "Basic | 5", "每月"]),
    ]
    [problem] = document.problems
    assert "without a chart (slide 3); a picture that may be a scan" in problem
    assert "(slide 4)" in problem


def test_an_untitled_slide_has_no_heading(tmp_path):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "Fees"
    write(deck.slides.add_slide(deck.slide_layouts[6]).shapes, "Shipping", 1, 1)
    deck.save(path := tmp_path / "a.pptx")
    [document] = read_all(tmp_path, path)
    shown = [(page.page, page.headings, page.lead) for page in document.pages]
    assert shown == [(1, ("Fees",), ""), (2, (), "")]


@pytest.mark.parametrize("is_rtl", [False, True])
@pytest.mark.parametrize(
    "boxes",
    [
        [
            ("Top", 0, 0, 20),
            ("Basic", 0, 3),
            ("4 a month", 0, 6),
            ("Plus", 12, 3),
            ("9 a month", 12, 6),
        ],
        [("Basic", 0, 0), ("4", 12, 0), ("Plus", 0, 3), ("9", 12, 3), ("End", 0, 6, 20)],
    ],
    ids=["cards", "rows"],
)
def test_shapes_are_read_by_their_place_in_whatever_order_they_were_drawn(tmp_path, boxes, is_rtl):
    deck, chance = pptx.Presentation(), random.Random(1)
    deck.element.set("rtl", str(int(is_rtl)))
    for _ in range(5):
        shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
        for each in chance.sample(boxes, len(boxes)):
            box = write(shapes, *each)
            box.left = Cm(20) - box.left - box.width if is_rtl else box.left
    deck.save(path := tmp_path / "a.pptx")
    texts = {text for text, _ in read_slides(path).pages}
    assert texts == {"\n\n".join(box[0] for box in boxes)}


def test_a_file_that_is_too_large_or_damaged_is_refused_by_name(tmp_path):
    bomb = zipped({"_rels/.rels": b" " * (MAX_MARKUP_BYTES + 1)})
    for name, content, reason in [
        ("a.pptx", bomb, "limit of 32 MiB"),
        ("a.xlsx", bomb, "limit of 32 MiB"),
        ("b.pptx", bomb[:99], "not a PowerPoint file"),
        ("c.pptx", bytes.fromhex("d0cf11e0"), "is encrypted"),
        ("a.csv", b'Q,A\n"Why?,So.\n', "row 2: a cell opens with a quote"),
    ]:
        (path := tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}.*{reason}"):
            (read_slides if name.endswith("pptx") else read_faq)(path)
