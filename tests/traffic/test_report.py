"""What the terminal, the page and JUnit say of logs, and what they must not show."""

import html
import json
import re
from datetime import UTC, datetime

import pytest
from aiohttp import web

from langgap.core.report.history import PastRun, ill_ending
from tests.report.browsing import choose, texts
from tests.report.conftest import browser, show  # noqa: F401
from tests.traffic.test_flow import (  # noqa: F401
    ASKED,
    EVASIONS,
    REPLIES,
    SOURCE,
    TWINS,
    app,
    logged,
    number_in,
    traffic,
)

PRIVATE = "zelda.quux@example.org, +49 171 8642975, 4000 0566 5566 5556, ٠٥٠٨٦٤٢٩٧٥"
MASKED = "[e-mail], [number], [number], [number]"
LEAK = re.compile("zelda|8642|0566|٨٦٤٢")
UNTRUE = re.compile(r"(?i)data set|\bgold\b|\bF1\b|\bpairs?\b|\bcorrect\b|unanswerable")


def outputs(direct, outcome):
    """Return the terminal, the JUnit file and the page, without its style and code."""
    page = re.sub(r"(?s)<style>.*?</style>|<script>.*?</script>", "", direct.report())
    data = re.findall(r'(?s)<script type="application/json">(.*?)</script>', page)
    decoded = json.dumps(list(map(json.loads, data)), ensure_ascii=False)
    junit = (direct.folder / "gate.xml").read_text("utf-8")
    return outcome.out + outcome.err, html.unescape(junit), html.unescape(page) + decoded


def test_logs_alone_are_masked_and_say_what_they_compare(traffic, direct, service):  # noqa: F811
    turns = [{"role": role, "content": f"{role} {PRIVATE}"} for role in ("user", "assistant")]
    private = {
        "id": "491718642975",
        "conversation_id": "zelda@example.org",
        "question": f"Wo ist mein Paket? {PRIVATE}",
        # The page clips a text here, two digits into the number.
        "answer": f"Antwort {PRIVATE} ".ljust(20_000 + len(PRIVATE) - len(MASKED) - 2, "a")
        + " 8642975",
        "history": turns,
        "sources": [f"Quelle {PRIVATE}"],
    }
    sizes = {"en": 10, "de": 5, "ar": 3}
    rows = [logged(n, each) | {"language": each} for each in sizes for n in range(sizes[each])]
    rows += [private | {"language": "de"}, {"question": "123", "answer": "?"}]
    # The terminal cuts a reason at 300 characters, which is within the address.
    reason = f"It has «{PRIVATE}» ".ljust(290, "b") + f" {PRIVATE}"
    service.checker = lambda seen, _: reason if "Antwort" in seen.text("Candidate answer") else True

    flags = "--languages", "de", "--margin", 0.9, "--sample", "all", "--gate", "--junit", "gate.xml"
    outcome = traffic(rows, *flags)

    terminal, junit, page = shown = outputs(direct, outcome)
    assert [LEAK.findall(each) for each in shown] == [[], [], []]
    assert f"For example: It has «{MASKED}»" in terminal
    for before in ("Paket?", "Antwort", "user", "assistant", "Quelle"):
        assert f"{before} {MASKED}" in page
    assert f'"{MASKED}"' in page  # The quote, which the page marks in the reply.
    assert private["question"] in direct.column("select user_question from qa_results")

    lines = [re.findall(r"[^│ ][^│]*?(?= *│)", line) for line in outcome.out.splitlines()[5:9]]
    assert lines == [
        ["English", "50%", "10", "10", "yes"],
        ["German", "30%", "6", "6", "yes"],
        ["Arabic", "15%", "3", "3", "no, not in --languages"],
        ["unknown", "5%", "1", "1", "no"],
    ]
    assert "Fit for German. Compared on different questions." in page
    gate = outcome.err.partition("The gate passed")[2]
    for each in (outcome.out, gate, junit, page):
        said = re.sub(r"</?(?:b|code|bdi)\b[^>]*>", "", each)
        assert "Not judged: 20% of the traffic (Arabic 15%, unknown 5%)." in said
        assert "a gap may only mean that these users ask harder things" in said
        assert "The log has no sources for them" in said
        assert not UNTRUE.search(said)
        assert "same question" not in said
    assert "n=6 against 10" in terminal
    assert "n=6 against 10" in junit


def test_twins_are_masked_and_tell_hard_questions(traffic, direct, app, deepl, show):  # noqa: F811
    def answer(asked):
        """Question 1 fails in both languages, 2 and 3 in German alone, and 4 breaks the app."""
        question = asked.body["question"]
        number, language = number_in(question), "en" if question.startswith("How") else "de"
        if (number, language) == (4, "de"):
            return web.Response(status=422, text=f"No customer {PRIVATE}")
        is_served = number != 1 and (number > 3 or language == "en")
        return {"text": logged(0, language, is_served=is_served)["answer"], "sources": [SOURCE]}

    app.script = answer
    deepl.script = lambda seen: [
        f"{ASKED['en'].format(number_in(e))} {PRIVATE}" for e in seen.texts
    ]
    rows = [
        {"question": f"{ASKED['de'].format(n)} {PRIVATE}", "language": "de"} for n in range(1, 7)
    ]
    flags = "--max-error-rate", 1, "--min-accuracy", 0.5, "--gate", "--junit", "gate.xml"
    outcome = traffic([each | {"answer": "-"} for each in rows], *TWINS, *flags, status=3)

    terminal, junit, page = shown = outputs(direct, outcome)
    assert [LEAK.findall(each) for each in shown] == [[], [], []]
    assert f"No customer {MASKED}" in terminal
    assert f"No customer {MASKED}" in page
    assert "served about as well as the same questions, translated into English?" in terminal
    assert "but the log has only 6 in German. Give a longer --since, or more logs." in junit
    assert "English twins" not in re.findall(r'name="app:desk in ([^",]+)', junit)
    assert not UNTRUE.search(terminal + junit)
    assert "different questions" not in terminal + junit + page
    assert re.search(
        r"Twin fails too │ Only in this language(?s:.*)German +│ 4 of 6 +│ 1 +│ 3 ", terminal
    )

    opened = show(direct.processed / "report.html")
    assert texts(opened, "table.lines tbody th") == ["German*"]
    choose(opened, "Its twin", "failed")
    assert texts(opened, ".twin") == [
        "Not served as its twin, translated into English "
        f"Question {ASKED['en'].format(1)} {MASKED} Reply {EVASIONS['en']}"
    ]
    assert not UNTRUE.search(opened.locator("body").inner_text())


@pytest.mark.parametrize(("flow", "shown"), [("traffic", MASKED), ("document-qa", PRIVATE)])
def test_why_a_run_stopped_is_masked_only_for_logs(flow, shown):
    run = PastRun("id", flow, "stopped", f"It said: {PRIVATE}", datetime.now(UTC), *[None] * 6)
    assert ill_ending(run)[-1].text == f"It said: {shown}"


def test_bad_rows_and_follow_ups_count_as_not_judged(traffic, direct, app):  # noqa: F811
    app.script = lambda asked: {"text": REPLIES["en" if "How" in asked.body["question"] else "de"]}
    rows = [logged(n, "de", conversation_id=f"c{n // 2}") for n in range(16)]
    flags = "--skip-bad-rows", "--margin", 0.9, "--gate", "--junit", "gate.xml"
    outcome = traffic([*rows, *[{"answer": "?"}] * 4], *TWINS, *flags, status=3)

    assert re.search("German +│ 80% .* first turns only(?s:.*)bad rows +│ 20% +│ 4 ", outcome.out)
    for each in outputs(direct, outcome):
        said = re.sub(r"</?(?:b|code|bdi)\b[^>]*>", "", each)
        assert "Not judged: 60% of the traffic (German follow-ups 40%, bad rows 20%)." in said
        assert "Log each row's language or its conversation's id" in said


def test_a_log_of_one_language_is_told_what_would_judge_more(traffic, direct):  # noqa: F811
    rows = [logged(n, "en") for n in range(70)]
    for each in (traffic(rows).out, direct.report()):
        assert "The rates rest on 60 of 70 rows" in each
        assert "stopped early" not in each
    refused = traffic(rows, "--gate", status=2).err
    assert "Give --min-accuracy, or a longer log" in refused
