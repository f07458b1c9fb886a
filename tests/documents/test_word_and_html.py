"""Word and HTML files. The texts are model-written."""

import random
from io import BytesIO
from unittest.mock import ANY

import docx
import pytest
from docx.enum.text import WD_BREAK

from langgap.core.documents import markup, word
from langgap.core.documents.document import Passage
from tests.documents.markup_cases import (
    HTML,
    MACRO,
    WORD,
    drawing,
    field,
    m,
    p,
    r,
    word_with,
    zipped,
)
from tests.documents.test_documents import read_all

PAGE = """<!doctype html><title>Help</title><style>p {color: red}</style>
<header><a href="/">Home</a><h1><a href="#">Refunds</a></h1><p>Since May</p></header>
<nav><a href="/a">Shop</a></nav><ul class="breadcrumb"><li>Start</ul>
<main><script>track("visit")</script><!-- draft -->
<h2>When <em>is</em>
   it paid?</h2><div hidden>Within <b>14</b> days &amp; no later.<br>שלום สวัสดี 你好</div>
<ol start=3><li><p>Ask<li>Wait<ul><li>a week</ul></ol><ol type=i><li value=14>Pay</ol>
<p>In 2022<sup>1</sup> it cost <s>9</s> <del>8</del>7.<pre>a:
  b</pre><footer>By Ada</footer></main><footer>Cookies</footer>"""


def text_of(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    [document] = read_all(tmp_path, tmp_path / name)
    assert document.problems == ()
    [page] = document.pages
    return page.text.split("\n\n")


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def o(tag, *parts):
    return f"<m:{tag}>{''.join(parts)}</m:{tag}>"


def word_file(text):
    document = docx.Document()
    document.add_paragraph(text)
    return saved(document)


def test_a_web_page_keeps_its_content_and_loses_scripts_and_navigation(tmp_path):
    assert text_of(tmp_path, "refunds.html", PAGE) == [
        "# Refunds",
        "Since May",
        "## When is it paid?",
        "Within 14 days & no later.\nשלום สวัสดี 你好",
        "3. Ask",
        "4. Wait",
        "- a week",
        "xiv. Pay",
        "In 2022¹ it cost ~~9~~ ~~8~~7.",
        "```\na:\n  b\n```",
        "By Ada",
    ]


def test_each_cell_stays_under_its_heading(tmp_path):
    table = """<title>Fees</title><table><caption>By plan</caption>
    <tr><th>Plan<th>Land<th>Fee<tr><td rowspan=2>Basic<td>DE<td><p>4<p>euros
    <tr><td><td>5<tr><td colspan=2>Any other<td>6</table>"""
    assert text_of(tmp_path, "fees.htm", table) == [
        "# Fees",
        "By plan",
        "Plan | Land | Fee",
        "Basic | DE | 4 euros",
        "Basic |  | 5",
        "Any other |  | 6",
    ]


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        ("<li>Mac<li>PC", ["Mac", "A", "PC", "B"]),
        ("<li><a href=#b>PC</a><li><a href=#a>Mac</a>", ["Mac", "A", "PC", "B"]),
        ("<li>Mac<li>PC<li>每月", ["Mac, PC, 每月", "A", "B"]),
    ],
)
def test_a_tabs_label_stands_above_its_panel(tmp_path, labels, shown):
    page = f"""<ul class="nav nav-tabs"><li><a href=/>Home</a></ul>
    <nav><ul class="nav nav-tabs">{labels}</ul></nav>
    <div id=a class=tab-pane>A</div><div id=b class=tab-pane>B</div>"""
    assert text_of(tmp_path, "a.html", page) == shown


def test_an_accordion_keeps_its_order(tmp_path):
    page = "<div role=tablist><p role=tab>Why?<div role=tabpanel>So.</div></div>"
    assert text_of(tmp_path, "a.html", page) == ["Why?", "So."]


def test_permalinks_and_the_numbers_of_lines_are_dropped(tmp_path):
    page = """<h1>Fees<a href=#a>¶</a></h1><dl><dt>pay()<a class=headerlink href=#b>¶</a></dl>
    <table><tr><td><pre>1\n2</pre><td><pre>a\n b</pre></table>
    <pre><span class=linenos>1</span>c</pre><table><tr><td>404<td><pre>d</pre></table>"""
    shown = ["# Fees", "pay()", "```\na\n b\n```", "```\nc\n```", "404 | `d`"]
    assert text_of(tmp_path, "a.html", page) == shown


def test_a_table_that_lays_out_a_page_is_no_row(tmp_path):
    page = "<table><tr><td>Left<td><h1>Fees</h1><table><tr><td>DE<td>4</table></table>"
    assert text_of(tmp_path, "old.html", page) == ["Left", "# Fees", "DE | 4"]


@pytest.mark.parametrize(
    ("encoding", "text"), [("windows-1255", "שלום"), ("tis-620", "สวัสดี"), ("gbk", "你好")]
)
def test_a_page_is_read_in_the_encoding_that_it_states(tmp_path, encoding, text):
    page = f'<html><meta charset="{encoding}"><p>{text}'
    assert text_of(tmp_path, "old.html", page.encode(encoding)) == [text]


def test_a_word_file_keeps_its_headings_lists_and_tables(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.add_heading("Handbook", 0)
    document.add_heading("שכר", 2)
    document.add_paragraph("Ask", "List Number")
    run = document.add_paragraph("Paid ").add_run("monthly")
    run.add_break(WD_BREAK.PAGE)
    run.add_text("每月 <b>")
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Basic"
    table.cell(0, 1).text, table.cell(1, 1).text = "4", "ห้า"
    assert text_of(tmp_path, "Handbook.DOCX", saved(document)) == [
        "# Handbook",
        "## שכר",
        "1. Ask",
        "Paid monthly\n每月 <b>",
        "Basic | 4",
        "Basic | ห้า",
    ]


@pytest.mark.parametrize(
    ("page", "source"),
    [
        (1, "a/b.DOCX"),
        (1, "b.mdx"),
        (1, "faq.xlsx"),
        (1, "a/b.PDF, page 1"),
        (3, "b.txt, page 3"),
        (3, "b.pptx, slide 3"),
    ],
)
def test_a_source_names_a_page_only_where_there_are_pages(page, source):
    assert Passage(page, "", source.partition(",")[0]).source == source


@pytest.mark.parametrize("name", WORD)
def test_a_word_file_is_read_as_it_is_printed(tmp_path, name):
    body, text = WORD[name]
    (path := tmp_path / "a.docx").write_bytes(word_with(body))
    assert word.read_word(path)[:2] == ([(text, ANY)], [])


@pytest.mark.parametrize("name", HTML)
def test_a_web_page_is_read_as_it_is_shown(tmp_path, name):
    page, text = HTML[name]
    (path := tmp_path / "a.html").write_text(page, encoding="utf-8")
    assert markup.read_html(path)[:2] == ([(text, ANY)], [])


@pytest.mark.parametrize(
    "menu",
    ["<div class=nav><a href=/>Home</a>", "<nav><p>Guides</p><a href=/>Home</a></nav>"],
)
def test_a_menu_ends_where_prose_begins(tmp_path, menu):
    prose = "Refunds take fourteen days or so."
    assert text_of(tmp_path, "a.html", f"{menu}<p>{prose}") == [prose]


def test_a_word_file_is_read_with_its_changes_accepted_and_its_notes(tmp_path):
    note = '<w:r><w:footnoteReference w:id="2"/></w:r>'
    body = (
        p(r("Contents 7"), '<w:pStyle w:val="Contents"/>')
        + p(r("In "), "<w:rPr><w:del/></w:rPr>")
        + p(f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{r('14')}</w:ins>{note}")
    )
    content = word_with(body, f'<w:footnote w:id="2">{p(r("Workdays"))}</w:footnote>')
    assert text_of(tmp_path, "a.docx", content) == ["In 14[¹]", "1. Workdays"]


def test_a_field_with_no_result_is_read_from_its_code(tmp_path):
    ruby = field(r'EQ \* jc2 \* "Font:MS Mincho" \o\ad(\s\up 9(へんぴん),返品)')
    body = ruby + r("は") + field(" MACROBUTTON NoMacro 受付で ") + field('XE "index"')
    assert text_of(tmp_path, "a.docx", word_with(body)) == ["返品は受付で"]


def test_a_word_file_loses_no_word_however_its_runs_are_wrapped(tmp_path):
    chance, count = random.Random(1), iter(range(10**6))
    wrappers = ["ins", "sdt", "smartTag", "hyperlink", "dir", "fldSimple", "notYetInvented"]

    def runs(depth):
        if not depth:
            return r(f"w{next(count)} ")
        tag, inner = chance.choice(wrappers), "".join(runs(depth - 1) for _ in range(2))
        gone = chance.choice([r("x", "<w:vanish/>"), f"<w:del>{r('x')}</w:del>", field("X")])
        return chance.choice([f"<w:{tag}>{inner}</w:{tag}>", field("REF", inner)]) + gone

    body = "".join(p(runs(chance.randrange(4))) for _ in range(100))
    shown = " ".join(text_of(tmp_path, "a.docx", word_with(body))).split()
    assert shown == [f"w{number}" for number in range(next(count))]


@pytest.mark.parametrize(
    ("equation", "text"),
    [
        (m(2) + o("f", o("num", m(1)), o("den", m(2))), "2 (1/2)"),
        (o("sSup", o("e", m("x")), o("sup", m(2))) + m(3), "x^2 3"),
        (o("rad", o("deg"), o("e", m("a+b"))), "√(a+b)"),
        (o("rad", o("deg", m(3)), o("e", m(8))), "8^(1/3)"),
        (o("d", o("dPr", '<m:begChr m:val="["/>'), o("e", m(0)), o("e", m(1))), "[0|1)"),
        (o("nary", o("sub", m("i=1")), o("sup"), o("e", m("x"))), "∫_(i=1) x"),
        (o("m", *[o("mr", o("e", m(1)), o("e", m(2)))] * 2), "1, 2; 1, 2"),
    ],
    ids=range(7),
)
def test_an_equation_keeps_its_meaning_on_one_line(tmp_path, equation, text):
    assert text_of(tmp_path, "a.docx", word_with(o("oMath", equation))) == [text]


def test_real_equations_and_checkboxes_are_read(real_data):
    def text(name):
        if not (path := real_data / "cases" / name).exists():
            pytest.skip(f"{path} is missing")
        return word.read_word(path).pages[0][0]

    assert "The angle is θ=sin^(-1) (2.2×10^(-4))=2.2×10^(-4) rad." in text("equations.docx")
    assert "☒ Orange juice ☐ Tea" in text("docx_checkboxes.docx")


def test_what_is_dropped_is_named_in_one_line(tmp_path):
    scan = drawing("picture", "<pic:pic/>").replace(
        "<wp:docPr", '<wp:extent cy="9000000"/><wp:docPr'
    )
    body = p(
        r("Fine") + drawing("chart") * 2 + drawing("diagram") + "<w:r><w:object/></w:r>" + scan
    )
    body += '<w:altChunk/><w:p><w:r><w:sym w:font="Webdings" w:char="F021"/></w:r></w:p>'
    (tmp_path / "a.docx").write_bytes(word_with(body))
    (tmp_path / "b.html").write_text(
        "<iframe src=a></iframe><table><tr><td>A<td><i class=tick></i></table>"
        + MACRO("excerpt-include", "")
    )
    (tmp_path / "c.docx").write_bytes(word_with(r("A logo") + drawing("picture", "<pic:pic/>")))
    (tmp_path / "d.PNG").write_bytes(b"")
    names = ("a.docx", "b.html", "c.docx", "d.PNG")
    [first], [second], third, [fourth] = (
        each.problems for each in read_all(tmp_path, *(tmp_path / name for name in names))
    )
    assert first == (
        f"{tmp_path / 'a.docx'}: read without a chart; SmartArt; an embedded object; "
        f"{markup.SCAN}; an embedded document; a symbol in Webdings. "
        "If that matters, add its words as text."
    )
    assert all(what in second for what in ("embedded page", "Confluence fills", "no label"))
    assert third == ()
    assert "ocrmypdf" in fourth


@pytest.mark.slow
def test_a_bad_file_gets_one_line_and_the_others_are_read(tmp_path):
    good, too_much = word_file("Fine"), b" " * (markup.MAX_MARKUP_BYTES + 1)
    bad = {
        "cut.docx": (good[:2000], "is damaged"),
        "other.docx": (zipped({"a.txt": "Hello"}), "not a Word file"),
        "torn.docx": (word_with("<w:r>"), "is damaged"),
        "open.docx": (word_with(field("A").rpartition("<w:r>")[0] + r("B")), "is damaged"),
        "entity.docx": (zipped({"_rels/.rels": "<!DOCTYPE a><a/>"}), "is damaged"),
        "deep.docx": (word_with("<w:ins>" * 2000 + "</w:ins>" * 2000), "too deeply"),
        "locked.docx": (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504), "is encrypted"),
        "nothing.docx": (b"", "holds no text"),
        "blank.docx": (word_file(" "), "holds no text"),
        "huge.docx": (zipped({"_rels/.rels": too_much}), "limit of 32 MiB"),
        "noise.html": (good, "is damaged"),
        "nothing.html": (b"", "holds no text"),
        "app.html": (b"<title>App</title><script>draw()</script>", "holds no text"),
        "deep.html": (b"<div>" * 500, "too deeply"),
        "deeper.html": (b"<b>" * 10**6, "too deeply"),
        "huge.html": (too_much, "limit of 32 MiB"),
    }
    for name, (content, _) in (bad | {"good.docx": (good, "")}).items():
        (tmp_path / name).write_bytes(content)
    *refused, read = read_all(tmp_path, *(tmp_path / name for name in [*bad, "good.docx"]))
    assert read.pages == (Passage(1, "Fine"),)
    for document, (name, (_, reason)) in zip(refused, bad.items(), strict=True):
        [line] = "\n".join(document.problems).splitlines()
        assert name in line
        assert reason in line
        assert document.pages == ()


def test_a_moved_file_is_not_parsed_again(tmp_path, monkeypatch):
    content = word_file("Fine")
    text_of(tmp_path, "a.docx", content)
    monkeypatch.setattr(word, "read_word", lambda _: markup.Reading([("Parsed again", [])], []))
    assert text_of(tmp_path, "b.docx", content) == ["Fine"]
    assert text_of(tmp_path, "b.docx", word_file("Edited")) == ["Parsed again"]
