from dataclasses import replace

import pytest

from langgap.core.qa.causes import Evidence, find_evidence
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.outcome import Check
from tests.project import question
from tests.standin import field, reader
from tests.standin_translation import scramble, translation_source

BRIDGE = "The old bridge over the river was built of granite in 1901, and it has 7 arches."
OTHER = "Parcels are sent on every working day, and they usually arrive within the same week."
GERMAN = "Die alte Brücke über den Fluss wurde aus einem harten Stein gebaut, den man dort fand."
HALF = "The old bridge over the river was built of"


@pytest.mark.parametrize(
    ("gold", "passage", "text", "is_found"),
    [
        ("granite", None, BRIDGE, True),
        ("granite", BRIDGE, "It is GRANITE.", True),
        ("a hard stone", BRIDGE, f"{OTHER}\n{BRIDGE}", True),
        ("7", BRIDGE, BRIDGE, True),
        ("granite", BRIDGE, OTHER, False),
        ("a hard stone", BRIDGE, OTHER, False),
        ("granite", BRIDGE, HALF, False),
        ("granite", None, "", False),
        ("a hard stone", BRIDGE, HALF, None),
        ("a hard stone", None, BRIDGE, None),
        ("Granit", None, BRIDGE, None),
        ("harten Stein", GERMAN, BRIDGE, None),
        ("granite", BRIDGE, "the-history-of-the-old-town.md\nHow to return your parcel", None),
        ("7", BRIDGE, "Parcels arrive within 7 days, and you can follow them on their way.", None),
        ("bridge", None, "A bridge loan is paid back within the year.", None),
    ],
)
def test_evidence_is_missing_only_if_it_would_have_stood_there_in_these_words(
    gold, passage, text, is_found
):
    evidence = Evidence("What is the bridge built of?", (gold,), passage, "en")
    assert evidence.is_in(text, lambda _: False) is is_found


@pytest.mark.parametrize(
    ("language", "gold", "passage", "other"),
    [
        (
            "zh",
            "花岗岩",
            "这座桥于1901年用花岗岩建成，共有七个桥拱。",
            "包裹在每个工作日寄出，通常在同一周内送达。",
        ),
        (
            "he",
            "גרניט",
            "הגשר הישן שמעל הנהר עשוי גרניט והוא נבנה לפני שנים רבות.",
            "החבילות נשלחות בכל יום עבודה ומגיעות בדרך כלל באותו השבוע.",
        ),
        (
            "th",
            "หินแกรนิต",
            "สะพานเก่าข้ามแม่น้ำแห่งนี้สร้างด้วยหินแกรนิตเมื่อหลายปีก่อน",
            "พัสดุจะถูกจัดส่งทุกวันทำการและโดยปกติแล้วจะมาถึงภายในสัปดาห์เดียวกันกับที่สั่งซื้อ",
        ),
    ],
)
def test_evidence_is_found_in_any_script(language, gold, passage, other):
    evidence = Evidence("?", (gold,), passage, language)
    texts = (f"{other} {passage}", other, BRIDGE)
    assert [evidence.is_in(text, lambda _: False) for text in texts] == [True, False, None]


@pytest.mark.parametrize(("third", "is_found"), [("granite", False), ("a hard stone", None)])
def test_right_answers_show_whether_gold_answers_are_quotations(direct, third, is_found):
    golds = ["granite", "granite", third, "Aurora"]
    rows = [question(n, answer=gold, context=None) for n, gold in enumerate(golds)]
    given = direct.write("given.jsonl", [{"id": "q0", "answer": "oak"}])
    options = QaOptions(dataset=direct.write("qa.jsonl", rows), answers=given, judge="none")
    study = direct.study(QaStudy, options)
    [shard] = next(study.rounds()).shards
    asked = [
        replace(row, retrieved_text=BRIDGE, checks=(Check("correct", row.item.id != "q3"),))
        for row in shard.rows
    ]
    assert find_evidence(study, replace(shard, rows=asked))[3] is is_found


def causes(direct, where="true"):
    return dict(direct.sql(f"select item_id, cause from qa_failures where {where}"))


@pytest.mark.slow
def test_each_wrong_answer_on_a_document_gets_the_cause_that_was_planted(direct, service):
    direct.write("langgap.toml", '[models]\n"openai:m" = {context_window = 700}')
    filler = " ".join([OTHER] * 30)
    direct.write("guide.txt", f"{BRIDGE}\n\n{filler}\n\n{filler}\n\nThe ferry is called Aurora.")
    asked = {
        "right": ("bridge", "granite", "granite"),
        "misread": ("bridge", "granite", "oak"),
        "declined": ("bridge", "granite", "unanswerable"),
        "wrong_language": ("bridge", "granite", GERMAN),
        "not_retrieved": ("bridge", "Aurora", "unanswerable"),
        "unknown": ("bridge", "a hard stone", "oak"),
        "answered_unanswerable": ("bridge", "", "oak"),
        "unscored": ("bridge", "granite", ""),
    }
    rows = [
        {"id": name, "question": f"{name} {topic}?", "answer": gold, "is_impossible": not gold}
        for name, (topic, gold, _) in asked.items()
    ]
    rows += [rows[5] | {"id": "paraphrased", "passage": BRIDGE}]

    def script(seen):
        if seen.is_judge or seen.is_about_declining:
            return reader(seen)
        return asked[field(seen.prompt, "Question").split()[0]][2]

    service.script = script
    flags = ("--include-unanswerable", "--retrieval", "lexical", "--passages", "1")
    out = direct.qa([row | {"document": "guide.txt"} for row in rows], *flags).out
    planted = {name: name for name in asked.keys() - {"right", "unscored"}}
    assert causes(direct) == planted | {"paraphrased": "misread", "unscored": "empty"}
    assert direct.one("select n_rows from qa_failure_causes where cause = 'misread'") == 2
    assert direct.one("select sum(n_rows) from qa_failure_causes") == 8
    for shown in (out, direct.report()):
        assert "Why answers fail" in shown
        assert "that the search found. Mend the search." in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        ("en,de", ["lost_in_translation", "lost_in_translation", "misread"]),
        ("de", ["lost_in_translation", "unknown", "unknown"]),
    ],
)
def test_a_translation_is_blamed_only_if_the_answer_was_right_without_it(
    direct, service, languages, expected
):
    def script(seen):
        if source := translation_source(seen.prompt):
            return scramble(source)
        if seen.is_judge:
            return reader(seen)
        # Of the translated passages, the model reads only the first well.
        if scramble("passage") in seen.prompt:
            return "word0" if scramble("word0") in seen.prompt else "oak"
        return reader(seen)

    service.script = script
    rows = [question(n, language, right=n < 2) for n in range(3) for language in ("en", "de")]
    direct.qa(rows, "--languages", languages, "--translation", "pivot")
    assert causes(direct, "translation = 'pivot'") == {f"q{n}": c for n, c in enumerate(expected)}


@pytest.mark.slow
def test_evidence_in_a_folder_is_sought_in_its_own_language_on_every_route(direct, service):
    def script(seen):
        if source := translation_source(seen.prompt):
            return scramble(source)
        if seen.is_judge:
            return reader(seen)
        return "granite" if "bridge built" in seen.prompt else "oak"

    service.script = script
    (direct.folder / "help").mkdir()
    direct.write("help/bridge.md", BRIDGE)
    direct.write("help/parcels.md", OTHER)
    rows = [
        {
            "id": "q",
            "language": "en",
            "question": "Of what is the bridge built?",
            "answer": "granite",
        },
        {"id": "q", "language": "de", "question": scramble("Old bridge?"), "answer": "Granitstein"},
        {"id": "r", "language": "en", "question": "And the parcels?", "answer": "granite"},
        {"id": "r", "language": "de", "question": scramble("Parcels?"), "answer": "Granitstein"},
    ]
    folder = ("--documents", "help", "--retrieval", "lexical", "--passages", 1)
    direct.qa(rows, *folder, "--context-language", "en", "--translation", "pivot,documents")
    lost = {"q": "lost_in_translation", "r": "not_retrieved"}
    assert causes(direct, "translation = 'pivot'") == lost
    assert causes(direct, "translation = 'documents'") == lost


@pytest.mark.parametrize(
    ("is_german_given", "finding", "expected"),
    [
        (True, "same", {"pivot": "lost_in_translation"}),
        (False, "Hm", {"none": "unknown", "pivot": "lost_in_translation"}),
        (False, "different", {}),
    ],
)
def test_the_search_is_not_blamed_for_a_question_that_became_another(
    direct, service, is_german_given, finding, expected
):
    def script(seen):
        if source := translation_source(seen.prompt):
            is_english = "to English" in seen.prompt
            return "When do parcels come?" if is_english else f"Wann kommen {source[-7:]} parcels?"
        if seen.is_judge:
            return reader(seen)
        return "granite" if "granite" in seen.prompt else "unanswerable"

    service.script, service.vetter = script, lambda seen: finding
    (direct.folder / "help").mkdir()
    direct.write("help/bridge.md", BRIDGE)
    direct.write("help/parcels.md", OTHER)
    asked = {"en": "Of what is the bridge made now?"}
    asked |= {"de": "Woraus ist die bridge?"} if is_german_given else {}
    rows = [
        {"id": "q", "language": k, "question": v, "answer": "granite"} for k, v in asked.items()
    ]
    folder = ("--documents", "help", "--retrieval", "lexical", "--passages", 1)
    routes = ("--context-language", "en", "--languages", "de", "--translation", "none,pivot")
    direct.qa(rows, *folder, *routes, "--max-error-rate", 1)
    assert dict(direct.sql("select translation, cause from qa_failures")) == expected


@pytest.mark.parametrize("reply", ["{}", "so {} says"])
def test_no_translator_is_blamed_for_a_gold_answer_that_the_judge_rejects(direct, service, reply):
    def script(seen):
        if source := translation_source(seen.prompt):
            return reply.format("word1") if source == "word1" else scramble(source)
        return ("No" if "in de?" in seen.prompt else "Yes") if seen.is_judge else "word1"

    service.script = script
    direct.qa([question(1), question(1, "de")], "--translation", "none,pivot")
    assert direct.column("select cause from qa_failures") == ["unknown"] * 2
