"""A logged reply may follow its user out of the language that the row is filed under."""

from langgap.core.text import user_language
from tests.traffic.test_flow import ASKED, REPLIES, TWINS, app, logged, traffic  # noqa: F401

# Model-written.
HINGLISH = "Aapka order kal tak aa jayega, aap chinta mat kijiye, hum aapko message bhej denge."
ERROR = "Your payment could not be processed. Please try again later."
EN, DE = REPLIES["en"], REPLIES["de"]
CASES = [  # The row's language, the question, the reply, and whether it passes.
    ("hi", "mera order kab aayega bhai", HINGLISH, True),
    ("hi", "mera order कब आएगा", HINGLISH, True),
    ("hi", "मेरा order कब आएगा", HINGLISH, False),
    ("hi", "bhai refund nahi mila abhi tak", EN, False),
    ("de", "Where is my order?", EN, True),
    ("de", "Sorry, I would like to go on in English.", EN, True),
    ("de", "When will the parcel be sent?", DE, True),
    ("de", "How do I change my address?", REPLIES["ar"], False),
    ("de", ASKED["ar"].format(1), REPLIES["ar"], True),
    ("de", "ok thanks", EN, False),
    ("de", "ok I see, thank you very much", EN, False),
    ("de", ERROR, EN, False),
    ("de", f'Ich bekomme diesen Fehler: "{ERROR}" Warum?', EN, False),
]
PASSED = """
    select question, is_passed from qa_checks join qa_results using (run_id, condition_id, item_id)
    where check_name = 'language'
"""


def test_a_reply_may_be_in_the_language_of_its_question(traffic, direct, monkeypatch):  # noqa: F811
    rows = [{"language": tag, "question": q, "answer": reply} for tag, q, reply, _ in CASES]
    traffic(rows)
    assert dict(direct.sql(PASSED)) == {question: passes for _, question, _, passes in CASES}
    wrong = direct.sql("select question from qa_results where wrong_language is not null")
    assert len(wrong) == sum(not passes for *_, passes in CASES)

    monkeypatch.setattr(user_language, "identify", None)  # A rerun reads what was found.
    traffic(rows)


def test_it_excuses_what_a_pivots_user_gets_and_no_twin(traffic, direct, app, deepl):  # noqa: F811
    app.script = lambda _: {"text": DE, "sources": []}
    deepl.script = lambda seen: [ASKED["en"].format(1) if "?" in t else DE for t in seen.texts]
    traffic([logged(1, "de", language="ar")], *TWINS, "--translation", "pivot")
    passed = "select language, is_passed from qa_checks where check_name = 'language'"
    assert dict(direct.sql(passed)) == {"ar": True, "en": False}
    # The app was asked in English.
    assert direct.column("select wrong_language from qa_results") == ["de", "de"]
