"""Which text is asked about. The pages are model-written."""

import pytest

from langgap.core.documents.document import Document, Passage
from langgap.core.questions.passages import Passages, Product
from tests.documents.test_documents import read_all

OWN = "You can return any unused sofa to one of our shops, and we pay you back within ten days."
LONG = "every word of this line would be long enough to ask about, if it stood in the page's prose"


def passages(tmp_path, *texts, title=""):
    pages = (Passage(1, text, headings=(title,)) for text in texts)
    return Passages([Document(tmp_path / f"{n}.md", "", (p,), ()) for n, p in enumerate(pages)])


def asked(tmp_path, *texts):
    paths = [tmp_path / f"{n}.mdx" for n in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    documents = [each for each in read_all(tmp_path, *paths) if each.pages]
    return [source.passage.text for source in Passages(documents).spread(1)]


@pytest.mark.parametrize(
    "markup",
    [
        f"---\nauthor: Ada\nkeywords: {LONG}\n---",
        f'+++\nkeywords = "{LONG}"\n+++',
        "import {\n  Card,\n  CardGrid,\n} from '@shop/components';",
        f"export const note = {{\n  text: '{LONG}',\n}};",
        f"<Grid\n\titems={{[{{ a: {{ b: '{LONG}' }} }}]}}\n/>",
        f"<!--\n{LONG}\n-->",
        f"Licensed under the Apache License, and\n{LONG}.",
        f"We use cookies, and {LONG}.",
        "Diese Webseite verwendet Cookies, damit Sie die bestmögliche Erfahrung bei uns machen.",
    ],
)
def test_markup_and_notices_are_in_no_passage(tmp_path, markup):
    assert asked(tmp_path, markup) == []
    assert asked(tmp_path, f"{markup}\n\n{OWN}") == [OWN]


def test_a_list_of_links_is_not_asked_about(tmp_path):
    names = ["Delivery and returns", "Paying by card", "Your account", "Gift cards", "Contact us"]
    assert asked(tmp_path, "\n".join(f"- [{name}](/{name[0]})" for name in names * 2)) == []


def test_no_passage_begins_within_code(tmp_path):
    assert asked(tmp_path, "```\n" + f"{LONG}\n\n" * 4 + f"```\n\n{OWN}") == [OWN]


def test_code_is_asked_about_only_beside_prose_and_then_stays_whole(tmp_path):
    code = f"```\nimport a from 'b';\n// {LONG}\n<Card />\n```"
    assert asked(tmp_path, f"# Returns\n\n{code}") == []
    assert asked(tmp_path, "```\n" + f"{LONG}\n\n" * 30 + "```") == []
    pad = "\n\nAll rights reserved." * 30  # A longer page is cut into longer passages.
    assert asked(tmp_path, f"{OWN}\n\n{code}{pad}") == [f"{OWN}\n\n{code}"]


def test_what_pages_repeat_is_left_out_but_a_copy_of_a_page_is_not(tmp_path):
    own = ["返品は十日以内に店舗で受け付けます。", "The code of the red locker is 4711.", OWN]
    assert asked(tmp_path, *(f"Home | Help\n\n{text}\n\n{LONG}" for text in own)) == own
    assert asked(tmp_path, OWN, OWN, OWN) == [OWN] * 3


def test_the_product_is_the_name_that_pages_share(tmp_path):
    german = [f"Öffnen Sie in Wolkenbox die {word}." for word in ("Liste", "Hilfe", "Karte")]
    assert passages(tmp_path, *german, title="Wolkenbox").product() == Product("Wolkenbox", True)
    days = ["We open on Monday.", "We deliver each Monday."]
    assert passages(tmp_path, *days).product() == Product("Monday", False)
    assert passages(tmp_path, "We open on Monday.", "Ask for Ada.", OWN).product() is None
