"""Advice on a real manual with translations, as it lies in its repository."""

import re
from itertools import cycle, islice
from zlib import crc32

import pytest

from tests.advise.world import PRICES
from tests.standin import judge, written

WORDS = {  # Model-written.
    "DE": "und die seite ist nicht für eine neue datei mit dem namen wird auch hier gezeigt",
    "JA": "この ページ は 設定 を 使って ファイル に 表示 されます また 名前 が あります",
    "HI": "यह पृष्ठ आपकी साइट में दिखाया जाता है और आप इसे अपनी ज़रूरत के लिए बदल सकते हैं",
    "PT-BR": "você não pode usar uma página com o arquivo que está na sua configuração também",
}
MARKUP = re.compile(r"(?m)^(import |export |:::|---$|title:)|</?[A-Z]\w+|\]\(|\{/\*")


def translate(seen):
    """Put a word of the target language in each word's place."""
    words = WORDS[seen.body["target_lang"]].split()

    def translated(text):
        own = islice(cycle(words), crc32(text.encode()) % len(words), None)
        return re.sub(r"(`[^`\n]+`)|[A-Za-z]+", lambda match: match[1] or next(own), text)

    return list(map(translated, seen.texts))


def assistant(seen):
    if seen.is_writing:
        words = max(seen.text("Passage").splitlines(), key=len).split()
        return written(f"Why is it that {' '.join(words[:6])} for me?", " ".join(words[-4:]))
    return judge(seen) if seen.is_judge else "42"


@pytest.mark.slow
def test_questions_come_from_english_prose_and_only_missing_pages_are_translated(
    direct, service, deepl, real_data
):
    site = real_data / "raw/docs-site"
    direct.write("langgap.toml", PRICES)
    service.script, deepl.script = assistant, translate
    outcome = direct.langgap(
        *("advise", site, "--languages", "de,ja,hi,pt-BR", "--models", "openai:small"),
        *("--translator", "deepl", "--retrieval", "lexical", "--translation", "documents"),
        *("--sample", 8, "--unanswerable", 0, "--audit", 0, "--all-options"),
    )
    assert outcome.status == 0, outcome.err
    asked = direct.sql("select document, passage from generated_questions")
    assert len(asked) >= 8
    for document, passage in asked:
        assert not re.search("docs-site/(de|ja|hi|pt-br)/", document)
        assert not MARKUP.search(re.sub(r"(?s)```.*?(```|$)|`.*?`", "", passage))

    paid = "select distinct target_language from translations where kind = 'document' order by 1"
    assert direct.column(paid) == ["hi", "pt-BR"]
    own = "select language from qa_conditions where own_page_share = 1 order by 1"
    assert direct.column(own) == ["de", "ja"]
    first_lines = direct.column(
        "select split_part(source, chr(10), 1) from translations "
        "where kind = 'document' and target_language = 'pt-BR'"
    )
    titles = {line.removeprefix("# ").partition(" > ")[0] for line in first_lines}
    own = {path.relative_to(site / "pt-br") for path in (site / "pt-br").rglob("*.md*")}
    pages = {path.relative_to(site / "de") for path in (site / "de").rglob("*.md*")}
    title = re.compile(r"(?m)^title: '?(.*?)'?$")
    assert titles == {title.search((site / each).read_text())[1] for each in pages - own}
