"""Word and HTML files. The texts are model-written."""

import zipfile
from io import BytesIO

import docx
import pytest
from docx.enum.text import WD_BREAK
from docx.oxml.ns import nsdecls

from langgap.core.documents import markup
from langgap.core.documents.document import Passage
from tests.documents.test_documents import read_all

PAGE = """<!doctype html><title>Help</title><style>p {color: red}</style>
<header><a href="/">Home</a><h1><a href="#">Refunds</a></h1><p>Since May</p></header>
<nav><a href="/a">Shop</a></nav><ul class="breadcrumb"><li>Start</ul>
<main><script>track("visit")</script><!-- draft -->
<h2>When <em>is</em>
   it paid?</h2><div hidden>Within <b>14</b> days &amp; no later.<br>שלום สวัสดี 你好</div>
<ol start=3><li><p>Ask<li>Wait<ul><li>a week</ul></ol>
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
        "In 2022¹ it cost ~~9~~ 7.",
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


def zipped(parts):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_word_file_is_read_with_its_changes_accepted_and_its_notes(tmp_path):
    def part(name, content):
        spaces = f'{nsdecls("w")} xmlns:v="urn:schemas-microsoft-com:vml"'
        return {f"word/{name}.xml": f"<w:{name} {spaces}>{content}</w:{name}>"}

    def run(text):
        return f"<w:r><w:t>{text}</w:t></w:r>"

    box = f"<v:shape><v:textbox><w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    body = f"""<w:body>
    <w:p><w:pPr><w:pStyle w:val="T"/></w:pPr>{run("Contents 7")}</w:p>
    <w:p><w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run("14")}</w:ins>
    <w:r><w:footnoteReference w:id="2"/><w:pict>{box}</v:textbox></v:shape></w:pict></w:r></w:p>
    </w:body>"""
    style = '<w:style w:type="paragraph" w:styleId="T"><w:name w:val="toc 1"/></w:style>'
    note = f'<w:footnote w:id="2"><w:p>{run("Workdays")}</w:p></w:footnote>'
    content = zipped(part("document", body) | part("styles", style) | part("footnotes", note))
    assert text_of(tmp_path, "a.docx", content) == ["14[¹]", "Boxed", "1. Workdays ↑"]


@pytest.mark.slow
def test_a_bad_file_gets_one_line_and_the_others_are_read(tmp_path):
    good, too_much = word_file("Fine"), b" " * (markup.MAX_MARKUP_BYTES + 1)
    bad = {
        "cut.docx": (good[:2000], "is damaged"),
        "other.docx": (zipped({"a.txt": "Hello"}), "not a Word file"),
        "torn.docx": (zipped({"word/document.xml": "<w:document"}), "is damaged"),
        "locked.docx": (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504), "is encrypted"),
        "nothing.docx": (b"", "holds no text"),
        "blank.docx": (word_file(" "), "holds no text"),
        "huge.docx": (zipped({"word/document.xml": too_much}), "limit of 32 MiB"),
        "noise.html": (good, "is damaged"),
        "nothing.html": (b"", "holds no text"),
        "app.html": (b"<title>App</title><script>draw()</script>", "holds no text"),
        "deep.html": (b"<div>" * 2000, "too deeply"),
        "deeper.html": (b"<div>" * 10**6, "too deeply"),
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
    monkeypatch.setattr(markup, "read_word", lambda _: ([("Parsed again", [])], [], None))
    assert text_of(tmp_path, "b.docx", content) == ["Fine"]
    assert text_of(tmp_path, "b.docx", word_file("Edited")) == ["Parsed again"]
