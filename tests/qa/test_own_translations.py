"""A folder that holds the team's own translations. The texts are model-written."""

import json
import re
from pathlib import Path

import pytest

from langgap.core.datasets.items import Item
from langgap.core.documents.document import Document, Passage
from langgap.core.documents.folder_languages import Folder
from langgap.core.qa.answering import retrieve_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import Row
from langgap.core.qa.stale_pages import state_of
from langgap.core.qa.study import QaStudy
from tests.direct import pass_through
from tests.standin import field, judge, written
from tests.standin_translation import scramble

ENGLISH = {
    "returns": "You can send a Zefir back to us within 30 days, and we will refund your money.",
    "battery": "The battery of the Akumo lasts for 48 hours when it has been fully charged.",
    "repair": "We will repair the Korvo for you.\n\n## Price\n\nIt costs 95 euros to mend a Korvo.",
    "opening": "Our shop in Tallis is open for 11 hours on every day of the week but Sunday.",
    "weight": "The Milvus is the lightest of our bicycles, and weighs only 12 kilograms.",
}
GERMAN = {
    "returns": "Sie können einen Zefir innerhalb von 14 Tagen kostenlos an uns zurückschicken.",
    "battery": "Der Akku des Akumo hält 48 Stunden, wenn er vollständig geladen worden ist.",
    "repair": "Wir reparieren den Korvo gern für Sie, wenn Sie ihn zu uns in den Laden bringen.",
    "weight": "Das Milvus ist das leichteste unserer Fahrräder und wiegt nur 12 Kilogramm.",
}
ASKED = {
    "returns": ("How long can I return a Zefir?", "Wie lange kann ich den Zefir zurückgeben?"),
    "battery": ("How long does the Akumo last?", "Wie lange hält der Akumo?"),
    "repair": ("What does it cost to mend a Korvo?", "Was kostet die Reparatur des Korvo?"),
    "opening": ("How long is Tallis open?", "Wie lange ist Tallis geöffnet?"),
    "weight": ("What does the Milvus weigh?", "Was wiegt das Milvus?"),
}
ROWS = [
    {
        "id": name,
        "language": language,
        "question": question,
        "answer": re.search(r"\d+", ENGLISH[name])[0],
        "passage": ENGLISH[name].rpartition("\n")[2],
    }
    for name, own in ASKED.items()
    for language, question in zip(("en", "de"), own, strict=True)
]
FLAGS = ("--documents", "help", "--context-language", "en", "--retrieval", "lexical")
FLAGS += ("--translator", "deepl", "--passages", 1, "--audit", 0)


def reader(seen):
    """Give the passage's number, but misread the German page on weight."""
    if seen.is_judge:
        return judge(seen)
    found = re.search(r"\d+", seen.prompt.rpartition("File: ")[2])
    return "21" if "wiegt nur" in seen.prompt else found[0] if found else "unanswerable"


@pytest.fixture(autouse=True)
def help_centre(direct, service, deepl):
    (direct.folder / "help/de").mkdir(parents=True)
    for place, texts in (("", ENGLISH), ("de/", GERMAN)):
        for name, text in texts.items():
            direct.write(f"help/{place}{name}.md", text)
    service.script = reader
    opening = "Unser Laden in Tallis ist an jedem Tag außer Sonntag 17 Stunden lang geöffnet."
    deepl.script = lambda seen: [opening if "Tallis is" in t else scramble(t) for t in seen.texts]


def test_only_a_missing_page_is_paid_for_and_each_failure_has_its_cause(direct, deepl):
    outcome = direct.qa(ROWS, *FLAGS, "--translation", "none,documents", "--languages", "de")
    assert deepl.texts == [ENGLISH["opening"]]
    sources = "select list(sources[1] order by item_id) from qa_results where language = 'de' and"
    assert direct.one(f"{sources} translation = 'documents'") == [
        "de/battery.md",
        "opening.md",
        "de/repair.md",
        "de/returns.md",
        "de/weight.md",
    ]
    assert direct.one(f"{sources} translation = 'none'") == [f"{n}.md" for n in sorted(ENGLISH)]
    assert dict(direct.sql("select item_id, cause from qa_failures")) == {
        "returns": "stale_translation",
        "repair": "stale_translation",
        "opening": "missing_translation",
        "weight": "misread",
    }
    assert "5 in English, 4 in German" in outcome.err
    assert "stale translation" in outcome.out.lower()


def test_a_folder_that_is_wholly_translated_costs_no_translation(direct, deepl):
    direct.write("help/de/opening.md", "Unser Laden in Tallis ist täglich 11 Stunden lang offen.")
    direct.qa(ROWS, *FLAGS, "--translation", "documents", "--languages", "de")
    assert deepl.texts == []
    query = "select one_off_characters from qa_serving_costs where translation = 'documents'"
    assert direct.one(query) == 0


def test_a_page_in_a_third_language_is_translated_from_that(direct, deepl):
    french = "Vous pouvez nous renvoyer chaque article dans les quatorze jours, sans aucun frais."
    direct.write("help/retour.md", french)
    deepl.script = lambda seen: [GERMAN["repair"] for _ in seen.texts]
    direct.qa(ROWS, *FLAGS, "--translation", "documents", "--languages", "de")
    pairs = {(seen.body["source_lang"], *seen.texts) for seen in deepl.seen}
    assert pairs == {("EN", ENGLISH["opening"]), ("FR", french)}


def test_no_question_is_written_from_a_translation(direct, service):
    def writer(seen):
        if seen.text("Asked already"):
            return written("")
        span = field(seen.prompt, "Passage").strip('"')
        return written(f"What about {re.search('[A-Z][a-z]{4,}', span)[0]} for me?", span)

    for path in (direct.folder / "help").rglob("*.md"):
        path.write_text(f"{path.read_text()} {path.read_text()}")
    service.script = writer
    outcome = direct.langgap("questions", "help", "--model", "openai:m")
    assert outcome.status == 0, outcome.err
    asked = direct.column("select distinct document from generated_questions")
    assert len(asked) >= 3
    assert set(asked) <= {f"help/{name}.md" for name in ENGLISH}


def study_of(direct, dataset, folder="help"):
    options = {"documents": folder, "retrieval": "lexical", "models": "openai:m", "passages": 1}
    return direct.study(QaStudy, QaOptions(dataset=dataset, **options))


def test_the_file_of_questions_is_never_searched(direct):
    direct.write("help/test.csv", "question,answer\nWhat does the Milvus weigh?,12 kilograms\n")
    [row] = pass_through(study_of(direct, "help/test.csv"), retrieve_shard)
    assert row.sources == ("weight.md",)


def test_a_follow_up_is_searched_with_the_question_before_it(direct):
    history = [{"role": "user", "content": "Tell me of the Milvus."}]
    row = {"question": "And in numbers?", "answer": "12", "history": history}
    [found] = pass_through(study_of(direct, direct.write("qa.jsonl", [row])), retrieve_shard)
    assert found.sources == ("weight.md",)


@pytest.mark.parametrize(
    ("original", "translation", "gold", "reply", "state"),
    [
        ("It weighs 25 kg.", "Es wiegt 2,5 kg.", "25 kg", "2,5 kg", "stale"),
        ("It costs 1,200 euros.", "Es kostet १४०० Euro.", "1,200", "1400", "stale"),
        ("It costs 1,200 euros.", "Es kostet 1.200,00 Euro.", "1,200", "12", "current"),
        ("We close at 5 pm.", "Wir schließen um 17 Uhr.", "5 pm", "Nachts", "unchecked"),
        ("It has 2 years.", "Es hat zwei Jahre. Stand: 2024.", "2 years", "Neun", "unchecked"),
        ("S costs 10, L 20.", "S kostet 20, L 10.", "10", "20", "unchecked"),
        (
            "It is sold.\n\nIt is green.",
            "Man verkauft es. Es ist grün.",
            "green",
            "Rot",
            "unchecked",
        ),
        ("It is sold.\n\n# Colour\n\nGreen.", "Es wird hier verkauft.", "Green", "Rot", "shorter"),
    ],
)
def test_a_translation_is_stale_only_on_evidence(original, translation, gold, reply, state):
    texts = {"en": original, "de": translation}
    page = {tag: Document(Path(tag), "", (Passage(1, text),), ()) for tag, text in texts.items()}
    folder = Folder(Path(), "en", [page], frozenset(), [], "")
    row = Row(Item("q", "de", "p", "?", (gold,)), 0, (), "?", (gold,), answer=reply)
    assert state_of(folder, page, row, "de") == state


def test_a_product_that_only_a_files_name_gives_is_found_and_shown(direct):
    (direct.folder / "shop").mkdir()
    names = [f"{first}{second}" for first in "BDFGKLMN" for second in ("a", "ex", "ir", "o", "um")]
    for n, name in enumerate(names):
        direct.write(f"shop/{name}via_manual.md", f"This kettle holds {n} cups of water.")
    rows = [{"question": f"How much does the {e}via hold?", "answer": "some"} for e in names]
    dataset = direct.write("qa.json", json.dumps(rows))
    found = pass_through(study_of(direct, dataset, "shop"), retrieve_shard)
    assert {(row.question.split()[4], row.context) for row in found} == {
        (f"{name}via", f"File: {name}via_manual\nThis kettle holds {n} cups of water.")
        for n, name in enumerate(names)
    }
