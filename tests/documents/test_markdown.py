"""Markdown and MDX as a docs site shows them. The texts are model-written."""

import random
import re

import pytest

from langgap.core.documents.markdown import MAX_MARKDOWN_BYTES, read_markdown
from langgap.core.errors import InputError
from tests.documents.test_documents import read_all

PICTURE = "data:image/svg+xml;base64," + "QUJD" * 100
SHOWN = {
    "import A from 'a';\nimport {\n B,\n} from 'b'\n\nimport duties are due": [
        "import duties are due"
    ],
    "export function A() {\n  const a = '}'\n\n  return <b>it's</b>\n}\n\nשלום": ["שלום"],
    "a <!-- x -->b {/* don't */}c\n\n<!--\nx\n\ny\n-->\n\n{/*\nx\n\ny\n*/}\n\nd": ["a b c", "d"],
    f"See [the *fees*](/x) ![]({PICTURE})![][p]\n\n[p]: <{PICTURE}>": ["See the fees"],
    "Run `<A b={c}>` or ``a`b``": ["Run `<A b={c}>` or `` a`b ``"],
    "~~~js title='a.js'\nimport a from 'a'\n\n:::\n<A />\n~~~": [
        "`a.js`",
        "```\nimport a from 'a'",
        ":::\n<A />\n```",
    ],
    "| Plan | Fee |\n|--|--|\n| *ห้า* | `4` |\n| 每月 | |": ["Plan | Fee", "ห้า | `4`", "每月 |"],
    '<Tabs>\n  <Tab title="Mac">\n    Do:\n    - a\n    - b\n    ```\n    x\n      y\n    ```\n'
    '  </Tab>\n  <Tab title="PC">\n\n    ## Then\n    **that**\n  </Tab>\n</Tabs>': [
        "Mac",
        "Do:",
        "- a",
        "- b",
        "```\nx\n  y\n```",
        "PC",
        "## Then",
        "that",
    ],
    '<Tab label="A">one</Tab>\n<Tab label="B">two</Tab>': ["A", "one", "B", "two"],
    '<Card\n title="A > B"\n href="/x"\n\n on={() => a > 1}\n description={"C"} />': ["A > B", "C"],
    "<Cards items={[{title: 'A', href: '/x'}, {title: 'B'}]} />": ["A", "B"],
    '<FAQ question="Why?">So.</FAQ>': ["Why?", "So."],
    '<ParamField path="id" type="string" required>\nIts key\n</ParamField>': [
        "id, string, required",
        "Its key",
    ],
    'Click <Icon name="gear" /> for <Badge text="New" /> ones': ["Click for New ones"],
    "<Code code={`a\n\n  b`} />": ["```\na", "b\n```"],
    '<div style={{a: 1}}>\n**In**\n</div>\n<script src="x" />\n\nAfter': ["In", "After"],
    "<details>\n<summary>Why?</summary>\n\nSo.\n\n</details>": ["Why?", "So."],
    ":::tip[Be *quick*]{icon=a}\nNow\n:::\n::: warning Slow\nLater\n:::": [
        "Tip: Be quick",
        "Now",
        "Warning: Slow",
        "Later",
    ],
    '!!! note "Mind"\n\n    A **gap**\n\n=== "Mac"\n    B\n\n??? tip\n    C': [
        "Note: Mind",
        "A gap",
        "Mac",
        "B",
        "Tip:",
        "C",
    ],
    '{% hint style="info" %}\nA\n{% endhint %}\n{% tab title="Mac" %}\nB\n{% endtab %}': [
        "Info:",
        "A",
        "Mac",
        "B",
    ],
    '{{< tab "Mac" >}}\nSee [fees]({{< ref "a.md" >}}).\n{{< /tab >}}': ["Mac", "See fees."],
    "{% comment %}\nx\n{% endcomment %}\n{{< highlight go >}}\n*a*\n{{< /highlight >}}": [
        "```\n*a*\n```"
    ],
    "## Fees {#fees}\n\n[Go](a){ .md-button }\n\n> [!NOTE]\n> Mind": [
        "## Fees",
        "Go",
        "Note: Mind",
    ],
    "Type <your name>, List<String> or $\\frac{a}{b}$": [
        "Type <your name>, List<String> or $\\frac{a}{b}$"
    ],
    "In 14[^a] days\n\n[^a]: Workdays": ["In 14[¹] days", "1. Workdays"],
    "返品は\n無料です and\nfree": ["返品は無料です and free"],
    "---\n\nBetween rules\n\n---\nAfter": ["Between rules", "After"],
    "---\ntitle: Fees\nslug: a\n---\n# Fees\nA": ["# Fees", "A"],
    "---\ntitle: Fees: all\n---\nA": ["# Fees: all", "A"],
    "+++\ntitle = 'Fees'\n[menu]\na = 1\n+++\nA": ["# Fees", "A"],
    "- export class lists\n\nA\xa0B\n\n/// tip | Mind\nC\n///": [
        "- export class lists",
        "A B",
        "Tip: Mind",
        "C",
    ],
    "A[^a]\n\n> [!TIP]\n> B\n\n[^a]: C": ["A[¹]", "Tip: B", "1. C"],
    "---\n---\nA": ["A"],
    ":::danger\nA\n:::\n\n!!! warning\n    B\n\n::: tabs": ["Danger:", "A", "Warning:", "B"],
    '<Callout type="error">A</Callout>\n\n<Warning>B</Warning>': ["Error:", "A", "Warning:", "B"],
    ":::tip[Pro tip] See [fees](a) :::": ["Tip: Pro tip", "See fees"],
    '| SSO | <Icon icon="xmark" /> | <CheckIcon /> |\n|-|-|-|': ["SSO | (xmark) | (Check)"],
    '<TabItem value="Mac">A</TabItem><TabItem value="PC">B</TabItem>': ["Mac", "A", "PC", "B"],
    '<Tabs items={["npm", "yarn"]}>\n<Tabs.Tab>\n<Tabs items={["Mac"]}><Tab>A</Tab></Tabs>\n'
    "</Tabs.Tab>\n<Tabs.Tab>B</Tabs.Tab>\n</Tabs>": ["npm", "Mac", "A", "yarn", "B"],
    "<Tab>A</Tab><Tab>B</Tab>": ["A", "B"],
    "Write <Name> as `<Name>a</Name>`": ["Write <Name> as `<Name>a</Name>`"],
    "<script>\na()\n\nb()\n</script>\n\nA <style>b</style>c": ["A c"],
}


def read(tmp_path, text, suffix=".mdx"):
    path = tmp_path / f"a{suffix}"
    path.write_text(text, encoding="utf-8")
    return read_markdown(path)


def paragraphs(reading):
    [(text, _)] = reading.pages
    return [each.strip() for each in text.split("\n\n")]


@pytest.mark.parametrize(("text", "shown"), SHOWN.items(), ids=range(len(SHOWN)))
def test_a_page_is_read_as_its_site_shows_it(tmp_path, text, shown):
    for suffix in (".md", ".mdx"):
        reading = read(tmp_path, text, suffix)
        assert (paragraphs(reading), reading.dropped) == (shown, [])


def test_plain_markdown_keeps_its_braces_and_indented_code(tmp_path):
    reading = read(tmp_path, "Hello {name}, {x=1}.\n\n    <A b={c} />", ".md")
    assert paragraphs(reading) == ["Hello {name}, {x=1}.", "```\n<A b={c} />\n```"]


def test_front_matter_may_be_json(tmp_path):
    reading = read(tmp_path, '{\n"title": "Fees", "draft": false\n}\n\nA', ".md")
    assert paragraphs(reading) == ["# Fees", "A"]


@pytest.mark.parametrize("name", ["script", "style", "title", "template", "iframe", "textarea"])
@pytest.mark.parametrize("sentence", ["Use a <X> tag.", "<X> tags help."])
@pytest.mark.parametrize("later", ["```html\n<X>a</X>\n```", "    <X>a</X>", "<X>a</X>", "`</X>`"])
def test_a_tag_that_a_sentence_names_takes_nothing_with_it(tmp_path, name, sentence, later):
    text = f"{sentence}\n\nשלום\n\n{later}\n\nEnd".replace("X", name)
    shown = paragraphs(read(tmp_path, text, ".md"))
    assert (shown[:2], shown[-1]) == ([sentence.replace("X", name), "שלום"], "End")


def test_a_tag_ends_in_its_own_paragraph_if_a_sentence_opens_it(tmp_path):
    reading = read(tmp_path, "Open with <script>.\n\nThen\n\nEnd with </script>.", ".md")
    assert paragraphs(reading)[:2] == ["Open with <script>.", "Then"]


def test_a_frame_that_is_left_open_is_named_and_the_rest_is_read(tmp_path):
    reading = read(tmp_path, '<iframe src="a">\n\nA\n\n<iframe src="b"></iframe>\n\nB', ".md")
    assert (paragraphs(reading), reading.dropped) == (["A", "B"], ["an embedded page or file"])


def test_a_value_is_filled_in_or_else_named(tmp_path):
    (path := tmp_path / "a.mdx").write_text(
        "---\nplan: Basic\n---\nimport Terms from './_terms.mdx'\nexport const days = 14;\n\n"
        "{frontmatter.plan}:{' '}{days} days for {price(1)} euros\n\n<Terms />\n{{< version >}}"
    )
    [document] = read_all(tmp_path, path)
    assert document.pages[0].text == "Basic: 14 days for euros"
    [problem] = document.problems
    assert problem.startswith(f"{path}: read without what the site fills in (")
    assert "{price(1)}" in problem
    assert "<Terms />" in problem
    assert "{{< version >}}" in problem


@pytest.mark.parametrize(
    ("line", "language"),
    [("lang: no", "no"), ("locale: pt_BR", "pt-BR"), ("language: German", "de")]
    + [(f"language: {name}", "en") for name in ("python", "css", "ts", "[de]", "")],
)
def test_front_matter_may_state_the_language(tmp_path, line, language):
    (path := tmp_path / "a.md").write_text(
        f"---\n{line}\n---\nYou can send any item back to us within fourteen days of its arrival."
    )
    [document] = read_all(tmp_path, path)
    assert (document.language, document.pages[0].language) == (language, language)


def test_no_word_is_lost_and_no_markup_is_left_however_parts_nest(tmp_path):
    chance, count = random.Random(1), iter(range(10**6))
    wrappers = [
        ('<Card title="WORD" a={{b: "}"}}>', "</Card>"),
        ("<div>", "</div>"),
        (":::note[WORD]", ":::"),
        ('{% tab title="WORD" %}', "{% endtab %}"),
    ]
    leaves = ["WORD *WORD*", "- WORD", "## WORD", "[WORD](/x)", "WORD {/* x */}", "<B>WORD</B>"]

    def part(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice(leaves)
        (first, last), gap = chance.choice(wrappers), chance.choice(["\n", "\n\n"])
        indent = chance.choice(["", "  ", "    ", "\t"])
        inner = gap.join(part(depth - 1) for _ in range(2))
        return gap.join([first, re.sub("(?m)^(?=.)", indent, inner), last])

    for _ in range(100):
        text = re.sub("WORD", lambda _: f"w{next(count)}", part(3))
        shown = [x for each in paragraphs(read(tmp_path, text)) for x in each.split()]
        assert [x for x in shown if x not in ("-", "##", "Note:")] == re.findall(r"w\d+", text), (
            text
        )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("> " * 100 + "a", "too deeply"),
        ("---\na: " + "[" * 600 + "\n---\n", "too deeply"),
        ("{ a\n" * 500, "never closed"),
        ("a" * (MAX_MARKDOWN_BYTES + 1), "limit of 8 MiB"),
    ],
    ids=range(4),
)
def test_a_page_beyond_a_limit_is_refused_by_name(tmp_path, text, reason):
    with pytest.raises(InputError, match=rf"a\.mdx .*{reason}"):
        read(tmp_path, text)


def test_a_real_docs_site_leaves_no_markup_outside_its_code(real_data):
    paths = sorted((real_data / "raw/docs-site").rglob("*.md*"))
    assert len(paths) > 100
    for path in paths:
        [(text, headings)] = read_markdown(path).pages
        prose = re.sub(r"(`+).+?\1", "", re.sub(r"(?ms)^(`{3,})\n.*?^\1$", "", text))
        assert not re.findall(r"(?m)[<{}`]|:::|\]\(|\*\*|^(?:im|ex)port ", prose), path
        assert headings[0][:2] == (0, 1)
