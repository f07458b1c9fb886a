"""QA over documents, and generating questions from them."""

import json
import re

import pytest

from tests.standin import error, field, reader
from tests.standin_translation import scramble

ANIMALS = [
    "otter",
    "heron",
    "badger",
    "lynx",
    "marten",
    "beaver",
    "falcon",
    "weasel",
    "stork",
    "viper",
    "bison",
    "crane",
]
FILLER = " The rangers walk the valley every week and write down what they see there." * 8
PAGES = [f"The {animal} lives near hut {n}.{FILLER}" for n, animal in enumerate(ANIMALS, 1)]
LEXICAL = ("--retrieval", "lexical")


def about(animal, document="park.txt", **changes):
    asked = f"Where does the {animal} live?"
    return {"question": asked, "answer": "a hut", "document": document, **changes}


@pytest.fixture(autouse=True)
def park(folder):
    (folder / "park.txt").write_text("\f".join(PAGES))


def window(direct, n_tokens):
    settings = f"{{context_window = {n_tokens}, reasoning_tokens = 0}}"
    direct.write("langgap.toml", f'models."openai:m" = {settings}')


def test_a_document_that_fits_goes_in_whole(direct, service):
    direct.qa([about("lynx")], *LEXICAL)
    assert all(page in service.seen[0].prompt for page in PAGES)
    assert direct.one("select document, pages, is_retrieved from qa_results") == (
        "park.txt",
        list(range(1, 13)),
        False,
    )
    assert direct.one("select len(inputs) from runs") == 2


@pytest.mark.parametrize("n_tokens", [1000, 400])
def test_a_longer_one_is_searched_and_the_pages_seen_are_recorded(direct, service, n_tokens):
    window(direct, n_tokens)
    direct.qa([about("lynx")], *LEXICAL)
    prompt = service.seen[0].prompt
    pages = direct.one("select pages from qa_results where is_retrieved")
    assert pages[0] == 4
    assert {int(hut) for hut in re.findall(r"hut (\d+)", prompt)} <= set(pages)
    assert "lynx lives" in prompt
    assert "Where does the lynx live?" in prompt
    assert len(prompt) / 3 + 128 < n_tokens


def test_a_long_passage_is_shortened_and_a_long_question_is_not(direct, service):
    window(direct, 600)
    rows = [{"id": "a", "context": " ".join(PAGES), "question": "The viper?", "answer": "10"}]
    rows.append(rows[0] | {"id": "b", "question": "Why? " * 500})
    outcome = direct.qa(rows, "--max-error-rate", "1")
    assert "viper lives" in service.answer_calls[0].prompt
    assert direct.column("select status from qa_results order by item_id") == ["ok", "too_long"]
    assert "1 shortened" in outcome.out


def test_a_service_that_finds_a_document_too_long_gets_parts_of_it(direct, service):
    too_long = lambda: error(400, "context_length_exceeded")  # noqa: E731
    service.script = lambda seen: too_long() if len(seen.prompt) > 3000 else reader(seen)
    outcome = direct.qa([about("lynx")], *LEXICAL)
    assert direct.one("select status, pages[1] from qa_results") == ("ok", 4)
    assert "Set its context_window" in outcome.err


def test_pages_that_no_question_uses_are_not_translated(direct, deepl):
    window(direct, 1000)
    flags = [
        "--languages",
        "de",
        "--translation",
        "full",
        "--translator",
        "deepl",
        "--passages",
        "1",
    ]
    direct.qa(
        [about("lynx"), about("viper"), about("lynx", question="The lynx?")], *flags, *LEXICAL
    )
    assert sorted(re.findall(r"(\w+) lives", " ".join(deepl.texts))) == ["lynx", "viper"]
    assert direct.one("select context from qa_results where pages = [10]") == scramble(PAGES[9])


def test_a_broken_document_is_named_and_the_others_go_on(direct):
    direct.write("broken.pdf", "%PDF-1.4 and no more")
    rows = [about("lynx"), about("otter", "broken.pdf")]
    outcome = direct.qa(rows, *LEXICAL, "--max-error-rate", "0.5")
    assert "broken.pdf" in outcome.err
    assert direct.column("select status from qa_results order by document") == ["error", "ok"]
    assert "broken.pdf" in direct.qa(rows[1:], status=2).err


def examiner(seen):
    """Ask where the passage's animal lives; about some animals, badly."""
    if seen.is_judge:
        return reader(seen)
    found = re.search(r"The (\w+) lives near (hut \d+)", field(seen.prompt, "Passage"))
    if "Write one question" in seen.prompt:
        return f"Question: Where does the {found[1]} live?" if found else "Who walks the valley?"
    if found and found[1] == "lynx":
        return "In a cave"
    return found[2] if found else "The rangers"


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "xlsx", "parquet"])
def test_generated_questions_are_checked_and_saved_for_qa(direct, service, suffix):
    service.script = examiner
    (direct.folder / "out").mkdir()
    out = f"out/questions.{suffix}"
    outcome = direct.langgap(
        "questions", "park.txt", "--out", out, "--model", "openai:m", "--style", "fact"
    )
    assert outcome.status == 0, outcome.err
    kept = direct.sql(
        "select question, answer, page from generated_questions where rejection is null"
    )
    assert len(kept) == 12
    assert ("Where does the viper live?", "hut 10", 10) in kept
    assert set(direct.column("select rejection from generated_questions")) == {
        None,
        "repeated",
        "same_fact",
        "answer_not_in_passage",
    }
    direct.qa(out, *LEXICAL)
    assert direct.one("select n_scored from qa_accuracy") == 12


def test_questions_are_spread_marked_and_never_overwrite_an_edited_file(project, service):
    service.script = examiner
    project.write("park.txt", "\f".join(page[:300] for page in PAGES if "lynx" not in page))
    project.write("questions.jsonl", "my edits")
    for _ in range(2):
        project.langgap("questions", ".", "--model", "openai:m", "--count", "3", "--style", "fact")
    assert len(service.seen) == 6
    assert [p.read_text() for p in project.folder.glob("questions.*.jsonl")] == ["my edits"]
    rows = [json.loads(line) for line in (project.folder / "questions.jsonl").open()]
    assert [(row["page"] - 1) // 4 for row in rows] == [0, 1, 2]
    assert {row["origin"] for row in rows} == {"model-written by openai:m"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.pdf"], "absent.pdf"),
        (["--out", "q.doc"], ".jsonl"),
        (["--out", "no/q.csv"], "no/q"),
    ],
)
def test_questions_refuses_bad_input_before_any_call(direct, service, arguments, message):
    outcome = direct.langgap("questions", *arguments, "--model", "openai:m")
    assert (outcome.status, service.seen) == (2, [])
    assert message in outcome.err


PARAGRAPHS = {
    "en": "The rangers walk the valley every week, and write down what they see. ",
    "hi": "वनरक्षक हर हफ़्ते घाटी में घूमते हैं, और जो देखते हैं उसे लिख लेते हैं। ",
    "th": "เจ้าหน้าที่เดินสำรวจหุบเขาทุกสัปดาห์ และจดบันทึกทุกสิ่งที่พวกเขาได้เห็น ",
}


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        ("mine:m", "", 8),  # 6,016 tokens at three characters each, in pages of 2,100.
        ("mine:m", 'models."mine:m".context_window = 8192', 2),  # Thai's are a token each.
        ("mine:gemini-2.5-flash", "", 30),
    ],
)
def test_each_language_gets_as_many_passages(direct, service, model, settings, expected):
    direct.write("langgap.toml", f'endpoints.mine.base_url = "{service.url}/v1"\n{settings}')
    rows = []
    for language, text in PARAGRAPHS.items():
        direct.write(f"{language}.txt", "\f".join(f"{n} {text * 30}" for n in range(30)))
        rows.append(about("", f"{language}.txt", id="q", language=language, question=text))
    done = direct.ask(rows, models=model, retrieval="lexical", judge="none")
    assert [len(row.passages) for row in done] == [expected] * 3


def test_a_plan_shows_what_a_large_window_costs(direct, service):
    direct.write("long.txt", "\f".join([PARAGRAPHS["en"] * 30] * 300))  # 630,000 characters.
    rows = [about("lynx", "long.txt")]
    outcome = direct.qa(rows, *LEXICAL, "--plan", models="openai:gpt-4.1")
    assert "reads all of long.txt for each question, about 210,000 tokens" in outcome.err
    assert re.search(r"total.* 0\.42\d\d", outcome.out)  # At 2 dollars a million.
