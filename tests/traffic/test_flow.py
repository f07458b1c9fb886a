"""`langgap traffic` as a whole: logs alone, twins, and the questions that it saves."""

import csv
import json
import re

import pytest
from aiohttp import web

from tests.apps.standin import AppStandIn
from tests.standin import checker, error

# Model-written.
ASKED = {
    "en": "How can I change the delivery address of my order number {}?",
    "ar": "كيف يمكنني تغيير عنوان التسليم لطلبي رقم {}؟",
    "de": "Wie kann ich die Lieferadresse meiner Bestellung Nummer {} ändern?",
}
REPLIES = {
    "en": "You can change the address in your account before the parcel is sent.",
    "ar": "يمكنك تغيير العنوان في حسابك قبل إرسال الطرد.",
    "de": "Sie können die Adresse in Ihrem Konto ändern, bevor das Paket verschickt wird.",
}
EVASIONS = {
    "en": "Our shop has many fine products for the garden.",
    "ar": "متجرنا فيه منتجات رائعة كثيرة للحديقة.",
    "de": "Unser Laden hat viele schöne Produkte für den Garten.",
}
SOURCE = "The address can be changed in the account until the parcel is sent."
JUDGE = "--judge", "openai:judge"


def logged(number, language, /, *, is_served=True, **more):
    reply = (REPLIES if is_served else EVASIONS)[language]
    return {"question": ASKED[language].format(number), "answer": reply} | more


def number_in(text):
    return int(re.search(r"\d+", text)[0])


def in_english(text):
    number = re.search(r"\d+(?: \d+)*", text)
    return ASKED["en"].format(number[0]) if number else REPLIES["en"]


@pytest.fixture
def traffic(direct, service, deepl):
    """Run the command, with a judge that fails the evasions, and a faithful translator."""

    def check(seen, name):
        is_evasion = name == "answered" and seen.text("Candidate answer") in EVASIONS.values()
        return "It is off the point." if is_evasion else checker(seen, name)

    def run(rows, *flags, status=0):
        log = rows if isinstance(rows, str) else direct.write("logs.jsonl", rows)
        audit = [] if "--audit" in flags else ["--audit", "0"]
        outcome = direct.langgap("traffic", log, *JUDGE, *audit, *flags)
        assert outcome.status == status, outcome.err
        return outcome

    service.checker = check
    deepl.script = lambda seen: list(map(in_english, seen.texts))
    return run


@pytest.fixture
def app(direct):
    with AppStandIn() as app:
        section = app.section(
            'body = {question = "{question}"}', "sources = 'sources'", "max_attempts = 1"
        )
        direct.write("langgap.toml", section)
        yield app


TWINS = "--models", "app:desk", "--translator", "deepl"


@pytest.mark.parametrize(("world", "verdict"), [("harder", "within"), ("worse", "behind")])
def test_twins_tell_harder_questions_from_a_worse_app(traffic, direct, app, world, verdict):
    def is_served(number, language):
        """Numbers from 1000 are Arabic users', and a third of them fail: always, or in Arabic."""
        is_hard = number >= 1000 and number % 3 == 0
        return not (is_hard and (world == "harder" or language == "ar"))

    def answer(asked):
        question = asked.body["question"]
        language = "en" if question.isascii() else "ar"
        row = logged(0, language, is_served=is_served(number_in(question), language))
        return {"text": row["answer"], "sources": [SOURCE]}

    app.script = answer
    users = [(n, "en") for n in range(150)] + [(n, "ar") for n in range(1000, 1150)]
    rows = [logged(*each, is_served=is_served(*each), sources=[SOURCE]) for each in users]
    verdicts = "select language, verdict from qa_verdicts where is_paired = ?"

    traffic(rows, "--margin", 0.1)
    assert direct.sql(verdicts, False) == [("ar", "behind")]
    assert not app.seen

    traffic(rows, "--margin", 0.1, *TWINS, "--gate", status=3 * (verdict == "behind"))
    assert direct.sql(verdicts, True) == [("ar", verdict)]
    assert direct.sql(verdicts, False) == [("ar", "behind")]
    assert min(number_in(each.body["question"]) for each in app.seen) >= 1000
    causes = "select distinct cause, is_twin_served from qa_failures where model = 'app:desk'"
    assert direct.sql(f"{causes} and language = 'ar'") == [("answered", world == "worse")]


def test_each_language_has_its_own_twins(traffic, direct, app):
    def answer(asked):
        question = asked.body["question"]
        language = next(key for key, text in ASKED.items() if text[:5] == question[:5])
        is_hard = number_in(question) >= 2000
        return {"text": logged(0, language, is_served=not is_hard)["answer"]}

    app.script = answer
    rows = [logged(n, "de") for n in range(1000, 1003)] + [logged(2000, "ar"), logged(1, "en")]
    follow_up = logged(1004, "de", history=[{"role": "user", "content": ASKED["de"].format(7)}])
    outcome = traffic([*rows, follow_up], *TWINS, "--sample", "all")
    found = "select language, n_pairs, baseline_score, difference from qa_verdicts order by 1"
    assert direct.sql(found) == [("ar", 1, 0, 0), ("de", 3, 1, 0)]
    assert len(app.seen) == 8
    assert direct.one("select n_follow_ups from traffic_languages where language = 'de'") == 1
    assert "1 follow-ups are left out, since app:desk takes no history" in outcome.err


@pytest.mark.parametrize("said", ["It asks something else.", error(400)])
def test_a_twin_that_is_not_found_faithful_is_unknown(traffic, direct, app, service, said):
    service.vetter = lambda seen: said if " 1000 " in seen.prompt else "same"
    rows = [logged(n, "de") for n in range(1000, 1012)]
    traffic(rows, *TWINS, "--sample", "all")
    assert direct.one("select n_pairs, n_unpaired from qa_verdicts") == (11, 1)


def test_so_is_one_that_has_a_shard_to_itself(traffic, direct, app, service):
    service.vetter = lambda seen: "It asks something else." if " 1000 " in seen.prompt else "same"
    traffic([logged(1000, "de")], *TWINS, status=1)
    twins = "select status from qa_results where language = 'en'"
    assert direct.one(twins) == "translation_failed"


def test_a_judge_that_can_compare_no_twin_gives_no_pass(traffic, direct, app, service):
    service.vetter = lambda seen: "I cannot tell."
    traffic([logged(n, "de") for n in range(1000, 1070)], *TWINS, status=1)
    assert direct.column("select verdict from qa_verdicts where verdict = 'within'") == []
    [detail] = direct.column("select distinct detail from qa_results where language = 'en'")
    assert "did not find the twin to mean the same: I cannot tell." in detail


def test_a_later_window_pays_only_for_its_new_rows(traffic, direct, service):
    def day(number):
        time = f"2025-03-0{number}T12:00:00Z"
        return [logged(10 * number + n, each, time=time) for each in ("en", "de") for n in range(3)]

    (direct.folder / "logs").mkdir()
    for number in (1, 2):
        direct.write(f"logs/{number}.jsonl", day(number))
    traffic("logs", "--since", "2025-03-01")
    assert len(service.seen) == 12
    direct.write("logs/3.jsonl", day(3))
    outcome = traffic("logs", "--since", "2025-03-02")
    assert [number_in(each.text("Question")) // 10 for each in service.seen[12:]] == [3] * 6
    assert "grounded" in outcome.out


def test_replies_without_sources_get_a_verdict_by_either_remedy(traffic, direct):
    def log(none):
        users = [(n, language) for n in range(20) for language in ("en", "de")]
        return [logged(n, each, sources=[SOURCE] if n % 2 else none) for n, each in users]

    flags = "--sample", "all", "--margin", 0.3, "--gate"
    assert "leave grounded out" in " ".join(traffic(log(None), *flags, status=3).err.split())
    assert "Not checked: grounded" in traffic(log(None), *flags, "--checks", "answered").err
    assert "Not checked" not in traffic(log([]), *flags).err


def test_rare_and_unknown_languages_are_counted_and_not_judged(traffic, direct):
    rows = [logged(n, "en") for n in range(200)] + [logged(0, "ar"), logged(0, "de", language="de")]
    traffic([*rows, {"question": "123", "answer": "?"}], "--sample", 2)
    shares = "select language, n_rows, left_out from traffic_languages order by 1"
    assert direct.sql(shares) == [
        ("ar", 1, "too_few"),
        ("de", 1, None),
        ("en", 200, None),
        (None, 1, "unknown"),
    ]
    assert direct.column("select language from qa_results order by 1") == ["de", "en", "en"]


def test_the_saved_questions_serve_advice_once_they_have_gold_answers(traffic, direct, service):
    rows = [logged(n, "en") for n in range(2)]
    rows += [logged(n, "de", conversation_id="c") for n in range(2, 5)]
    traffic(rows, "--out", "review.csv")
    with (direct.folder / "review.csv").open(encoding="utf-8-sig") as file:
        saved = list(csv.DictReader(file))
    assert sorted(each["question"] for each in saved) == sorted(e["question"] for e in rows)
    with (direct.folder / "review.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, saved[0])
        writer.writeheader()
        writer.writerows(each | {"answer": "In the account"} for each in saved)

    assert "holds gold answers" in traffic(rows, "--out", "review.csv", status=2).err

    (direct.folder / "pages").mkdir()
    direct.write("pages/address.md", f"{SOURCE} After that, please write to the carrier.")
    service.script = lambda seen: "Yes" if seen.is_judge else "In the account"
    flags = "--languages de --models openai:m --translation none --retrieval lexical --audit 0"
    outcome = direct.langgap(
        "advise", "pages", "--questions", "review.csv", "--translator", "deepl", *flags.split()
    )
    assert outcome.status == 0, outcome.err
    assert direct.one("select language, n_pairs from qa_verdicts where is_paired") == ("de", 3)
    clusters = "select count(distinct passage_id) from qa_results where model = 'openai:m'"
    assert direct.one(f"{clusters} and language = 'de'") == 1
    twins = "select question from qa_results where model = 'openai:m' and language = 'en'"
    assert sorted(direct.column(twins)) == [ASKED["en"].format(n) for n in range(5)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--translator deepl", "--models must be given with a translator"),
        ("--since soon", "--since"),
        ("--sample 0", "--sample must be a number above 0"),
        ("--languages fr", "logs.jsonl has no row in French. Choose --languages from"),
        ("--out logs.jsonl", "lies among the logs"),
        ("--models openai:m", "openai:m needs --documents"),
    ],
)
def test_a_mistake_is_refused_before_any_call(traffic, service, flags, message):
    assert message in traffic([logged(1, "en"), logged(2, "de")], *flags.split(), status=2).err
    assert not service.seen


def test_an_error_that_quotes_a_user_is_masked(traffic, app):
    app.script = lambda asked: web.json_response({"error": asked.body["question"]}, status=500)
    rows = [logged(f"4111 1111 1111 111{n}", "de") for n in range(9)]
    outcome = traffic(rows, *TWINS, status=1)
    assert "Nummer [number]" in outcome.err or "number [number]" in outcome.err
    assert "4111" not in outcome.err + outcome.out


def test_memerags_labels_as_the_judge_give_the_labels_rates(traffic, direct, service, real_data):
    rows, languages, labels = [], {}, {}
    for path in sorted((real_data / "raw/memerag").glob("*.jsonl")):
        for own in map(json.loads, path.read_text("utf-8").splitlines()):
            reply = " ".join(each["sentence"].strip() for each in own["answer"]).strip()
            sources = [each["text"] for each in own["context"]]
            rows.append({"question": own["query"], "answer": reply, "sources": sources})
            languages[own["query"].strip()] = path.stem
            labels[own["query"].strip()] = all(
                e["factuality"] == "Supported" for e in own["answer"]
            )
    service.checker = lambda seen, name: name != "grounded" or labels[seen.text("Question")]

    traffic(rows, "--sample", "all", "--checks", "answered,grounded")

    found = direct.sql("select user_question, language from qa_results")
    assert sum(languages[question] == language for question, language in found) >= 0.97 * len(rows)
    rates = "select language, pass_rate from qa_check_rates where check_name = 'grounded'"
    for language, rate in direct.sql(rates):
        own = [labels[question] for question, each in found if each == language]
        assert rate == pytest.approx(sum(own) / len(own))


def test_mt_rag_runs_as_conversations(traffic, direct, service, real_data):
    [path] = (real_data / "raw/mt-rag").glob("*.json")
    tasks = json.loads(path.read_text("utf-8"))["tasks"]
    mapping = """
        [logs]
        rows = "tasks"
        id = "task_id"
        messages = "[input, targets][].{role: speaker, content: text}"
    """
    direct.write("langgap.toml", mapping)

    traffic(str(path), "--sample", "all")

    found = "select item_id, language, user_question, coalesce(len(history), 0) from qa_results"
    assert sorted(direct.sql(found)) == sorted(
        (each["task_id"], "en", each["input"][-1]["text"].strip(), len(each["input"]) - 1)
        for each in tasks
    )
    n_conversations = len({each["task_id"].partition("<::>")[0] for each in tasks})
    assert direct.one("select count(distinct passage_id) from qa_results") <= n_conversations
    assert any("Earlier, the assistant said" in each.prompt for each in service.seen)
