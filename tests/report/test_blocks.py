"""The model of a report, through both renderers."""

import pickle

from lxml import html

from langgap.core.report.blocks import (
    Article,
    Browser,
    Bullets,
    Dot,
    Finding,
    Findings,
    Fold,
    Mark,
    Note,
    Overview,
    Plot,
    Section,
)
from langgap.core.report.cells import rate_cell
from langgap.core.report.page import render_macro
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import Styled, either, name, say
from langgap.core.report.terminal import terminal_tables
from langgap.core.summary import Bar, Cell, Flag, Link, Table, Truncation

ODD = "<img src=x>\"'&amp; **שלום** `{0}` </script>"


def page(*blocks):
    return html.fromstring(render_macro("articles", [Article("Title", blocks)], False))


def texts(tree, path):
    return [" ".join(each.text_content().split()) for each in tree.xpath(path)]


def test_only_a_template_has_styles_and_the_terminal_gets_plain_text():
    text = say("{} is **{n:,} {}** by `--x`", name(ODD), ODD, n=1000) + " or --y"
    assert text == f"{ODD} is 1,000 {ODD} by --x or --y"
    tree = page(Note(pickle.loads(pickle.dumps(text))))
    assert texts(tree, "//bdi") == [ODD]
    assert texts(tree, "//b") == [f"1,000 {ODD}"]
    assert texts(tree, "//code") == ["--x", "--y"]


def test_no_text_of_any_block_becomes_markup():
    flags = [Flag(ODD), Flag(ODD, sign=ODD)]
    bar, link = Bar(0.5, 0, 1), Link(ODD, ODD)
    cell = Cell(ODD, ODD, flags=flags, detail=ODD, note=ODD, link=link, bar=bar, heat=1)
    dots = [Dot(0, 0, Mark(0, form), ODD, ODD) for form in ("shape", "speck", "ring")]
    blocks = [
        *(
            Table(ODD, [ODD] * 3, [[cell] * 3], [ODD], style=style, axis=[ODD])
            for style in ("", "heat", "lines", "gaps")
        ),
        Findings([Finding(ODD, ODD, flags, kind=ODD, sign=ODD)]),
        Bullets([ODD], ODD),
        Overview({Styled(ODD, style="pill"): [ODD]}),
        Plot(ODD, ODD, ODD, {0: ODD}, {0: ODD}, dots, [], {ODD: 0}, [(Mark(0), ODD)]),
        Browser({ODD: ODD}, {ODD: ODD}),
    ]
    article = Article(ODD, [Section(ODD, [Fold(ODD, blocks)], nav=ODD)], briefs={ODD: blocks})
    written = render_macro("articles", [article], False)
    assert "<img" not in written
    assert 'src=x>"' not in written
    assert written.count("</script>") == 2


def test_each_medium_shows_what_is_meant_for_it():
    flags = [Flag("both"), Flag("paper", only="page"), Flag("screen", only="terminal")]
    row = [
        Cell(either(terminal="t", page="p"), flags=flags),
        rate_cell(Estimate(0.5, 0.25, 0.75)),
        Cell("x"),
    ]
    blocks = [
        Findings([Finding("First.", flags=flags), Finding("Paper.", only="page")]),
        Section("Empty", [Table("None", ["a"], [])]),
        Table("Scores", ["a", "b", "c"], [row], ["Own."], columns_only={"c": "page"}),
        Note("Screen.", only="terminal"),
    ]
    [table] = terminal_tables(blocks)
    assert table.notes == ["Own.", "Screen.", "First. (both; screen)"]
    assert [(cell.text, cell.remark) for cell in table.rows[0]] == [("t", ""), (" 50%", "[25–75]")]
    assert [flag.text for flag in table.rows[0][0].flags] == ["both", "screen"]
    tree = page(*blocks)
    assert texts(tree, "//h3") == ["Scores"]
    assert texts(tree, "//p") == ["First. both paper", "Paper.", "Own."]
    assert texts(tree, "//tbody/tr/*") == ["p both paper", "50% 25–75%", "x"]


def test_the_terminal_truncates_what_the_page_folds():
    names, cut = list("abcde"), Truncation("v", "worst", 2)
    blocks = [
        Table("", [""], [[Cell(each)] for each in names], truncation=cut, n_unfolded=3),
        Bullets(names, "List", truncation=Truncation("v", "letters", 3), n_unfolded=1),
        Bullets(names, "Nearly all", truncation=Truncation("v", "letters", 4)),
    ]
    [table] = terminal_tables(blocks)
    assert [row[0].text for row in table.rows] == ["a", "b"]
    assert table.notes[0] == "These are the 2 worst of 5. The report and the view v have all."
    assert table.notes[6] == "- There are 2 more letters. The report and the view v have all."
    assert table.notes[-1] == "- e"
    tree = page(*blocks)
    assert texts(tree, "//summary") == ["2 more", "4 more"]
    assert texts(tree, "//tbody//th") == names
