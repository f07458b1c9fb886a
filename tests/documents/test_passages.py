"""What a passage knows of its file: the language and the headings. The texts are model-written."""

import docx
import pytest

from langgap.core.documents import document as module
from langgap.core.retrieval import split_pages
from tests.documents.test_documents import read_all
from tests.documents.test_word_and_html import saved

GERMAN = "Sie können jeden Artikel innerhalb von vierzehn Tagen kostenlos an uns zurückschicken."
HEBREW = "אפשר להחזיר כל מוצר בתוך ארבעה עשר ימים, ואנחנו נחזיר לכם את הכסף."
THAI = "คุณสามารถส่งคืนสินค้าได้ภายในสิบสี่วันโดยไม่มีค่าใช้จ่ายเพิ่มเติม"


def read_one(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    [document] = read_all(tmp_path, tmp_path / name)
    return document


def headings_by_paragraph(document):
    """Return the headings of each `body`, by its word. Each fills a piece."""
    pieces = split_pages(document.pages, 30)
    return {each.text.split()[0]: each.headings for each in pieces if each.text.endswith("....")}


def body(word):
    return f"{word} ".ljust(28, ".")


def pieces_of(tmp_path, text, limit):
    pages = read_one(tmp_path, "page.md", text).pages
    return [each.framed().text for each in split_pages(pages, limit)]


def test_a_piece_repeats_its_headings_and_its_tables_head(tmp_path):
    rows = [f"Model {n} | {n}0 kg" for n in range(1, 7)]
    table = "\n".join(["Name | Weight", "--|--", *rows])
    text = f"# Bikes\n\n## Weights\n\n{table}\n\nAll of them are for adults only."
    assert pieces_of(tmp_path, text, 58) == [
        "# Bikes\n\n## Weights\n\nName | Weight\n\nModel 1 | 10 kg",
        "\n\n".join(["# Bikes > Weights", "Name | Weight", *rows[1:4]]),
        "# Bikes > Weights\n\nName | Weight\n\nModel 5 | 50 kg\n\nModel 6 | 60 kg",
        "# Bikes > Weights\n\nAll of them are for adults only.",
    ]


def test_a_table_that_follows_another_repeats_its_own_head(tmp_path):
    rows = "".join(f"item {n} | {n} | {n}\n" for n in range(9))
    text = f"Foo | Bar\n--|--\na | b\n\nName | Net | Gross\n--|--|--\n{rows}"
    assert {each.split("\n")[0] for each in pieces_of(tmp_path, text, 70)[1:]} == {
        "Name | Net | Gross"
    }


def test_a_piece_of_code_opens_its_fence_again_and_prose_after_it_does_not(tmp_path):
    text = (
        "```\nfirst --long-flag\nsecond --long-flag\nthird --long-flag\n```\n\nThen wait a minute."
    )
    assert pieces_of(tmp_path, text, 24) == [
        "```\nfirst --long-flag",
        "```\nsecond --long-flag",
        "```\nthird --long-flag\n```",
        "Then wait a minute.",
    ]


def test_a_heading_that_opens_a_piece_is_not_repeated(tmp_path):
    text = f"# Bikes\n\n{body('one')}\n\n## Care\n\n{body('two')}"
    assert pieces_of(tmp_path, text, 39)[1] == f"# Bikes\n\n## Care\n\n{body('two')}"


@pytest.mark.parametrize(("text", "language"), [(GERMAN, "de"), ("12345", None)])
def test_a_files_language_is_told_once_and_only_if_asked(tmp_path, monkeypatch, text, language):
    samples, detect = [], module.detect_language
    monkeypatch.setattr(module, "detect_language", lambda s: samples.append(s) or detect(s))
    found = read_one(tmp_path, "a.txt", f"{text}\f{text}")
    assert not samples
    assert [each.language for each in (found, *found.pages)] == [language] * 3
    assert len(samples) == 1


def test_pieces_of_markdown_know_the_headings_above_them(tmp_path):
    paragraphs = [
        body("Preface"),
        "# Refunds",
        body("Intro"),
        "## *When* is `it` [paid](/a)? {#when}",
        "```sh\n# a comment\n```",
        "> # A quotation",
        "#hashtag",
        body("Soon"),
        "#### 退款 ####",
        f"{body('Deep')}\f{body('Overleaf')}",
        "החזרים\n---",
        body("Underlined"),
        "# Shipping",
        body("Last"),
    ]
    document = read_one(tmp_path, "a.md", "\n\n".join(paragraphs))
    assert headings_by_paragraph(document) == {
        "Preface": (),
        "Intro": ("Refunds",),
        "Soon": ("Refunds", "When is it paid?"),
        "Deep": ("Refunds", "When is it paid?", "退款"),
        "Overleaf": ("Refunds", "When is it paid?", "退款"),
        "Underlined": ("Refunds", "החזרים"),
        "Last": ("Shipping",),
    }
    assert "## When is `it` paid?\n\n```\n# a comment\n```" in document.pages[0].text
    assert read_all(tmp_path, document.path)[0].pages[0].sections == document.pages[0].sections


def test_front_matter_gives_a_title_and_no_other_heading(tmp_path):
    text = f'---\ntitle: "Refunds"\n# draft\nslug: a\n---\n\n{body("A")}\n\n## When\n\n{body("B")}'
    found = headings_by_paragraph(read_one(tmp_path, "a.md", text))
    assert found == {"A": ("Refunds",), "B": ("Refunds", "When")}


def test_plain_text_has_no_headings(tmp_path):
    assert headings_by_paragraph(read_one(tmp_path, "a.txt", f"# 1\n\n{body('A')}")) == {"A": ()}


def test_only_a_web_pages_own_headings_count(tmp_path):
    page = f"""<title>Help</title><p>{body("A")}<h2>Refunds<a>¶</a></h2>
    <p># 1 seller<pre># a comment</pre>
    <table><tr><td><h3>Cell</h3><td>&#0;</table><p>{body("B")}
    <ul><li><h3>ทำไม</h3><p>{body("C")}</ul>"""
    document = read_one(tmp_path, "a.html", page)
    assert headings_by_paragraph(document) == {
        "A": ("Help",),
        "B": ("Help", "Refunds"),
        "C": ("Help", "Refunds", "ทำไม"),
    }
    assert "### Cell | \ufffd" in document.pages[0].text
    assert "- ### ทำไม" in document.pages[0].text


def test_a_word_files_headings_are_told_by_their_style(tmp_path):
    document = docx.Document()
    for level, title in [(1, "Refunds"), (2, "When"), (2, "How")]:
        document.add_heading(title, level)
        document.add_paragraph("# 1 seller")
        document.add_paragraph(body(f"On{title}"))
    assert headings_by_paragraph(read_one(tmp_path, "a.docx", saved(document))) == {
        "OnRefunds": ("Refunds",),
        "OnWhen": ("Refunds", "When"),
        "OnHow": ("Refunds", "How"),
    }


def test_a_piece_that_is_cut_again_keeps_its_place_among_the_headings(tmp_path):
    [page] = read_one(tmp_path, "a.md", "# A\n\none\n\n## B\n\ntwo\n\n## C\n\nthree").pages
    first, second = split_pages([page], 16)
    assert (first.headings, second.text, second.headings) == (
        ("A",),
        "two\n\n## C\n\nthree",
        ("A", "B"),
    )
    assert [each.headings[-1] for each in second.split(6)] == ["B", "C", "C"]
    german = second.translated("zwei\n\n## C\n\ndrei", "de")
    assert (german.language, german.headings) == ("de", ("A",))  # Where C begins is unknown.
