import json
from importlib.resources import files

import pytest

from langgap.core.grading.verdict import parse_verdict
from tests.project import question


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("不，候选答案不正确。", False),
        ("হ্যাঁ", True),
        ("**না।**", False),
        ("Kyllä, vastaus on oikein.", True),
        ("Hapana. Jibu si sahihi.", False),
        ("Igen", True),
        ("ஆம், பதில் சரி.", True),
        ("نہیں۔", False),
        ("Այո։", True),
        ("አዎን።", True),
        ('{"verdict": "όχι"}', False),
        ("Vastaus on sama.\nKyllä", True),
        ("Yoʻq", False),
        ("አዎ።", True),
        ("जी नहीं।", False),
        ("ใช่ คำตอบถูกต้อง", True),
        ("ไม่ใช่ค่ะ คำตอบไม่ถูกต้อง", False),
        ("ใช่ หรือ ไม่ใช่", None),
        ("จริง ๆ แล้วคำตอบผิด", None),
        ("候选答案不正确。", None),
        ("候选答案是正确的。", None),
        ("答案是否正确", None),
        ("Ndiyo/Hapana", None),
        ("Kyllä?", None),
        ("不确定", None),
        ("হ্যাঁ বা না", None),
        *[(word, None) for word in ("Dave", "Maya", "Hindi", "I.", "To the point, maybe", "Jo")],
    ],
)
def test_a_word_that_means_one_thing_is_read_in_any_run(reply, verdict):
    assert parse_verdict(reply) is verdict


@pytest.mark.parametrize(
    ("reply", "readings"),
    [
        ("Jo.", {"sq": False, "lb": True, "de": None}),
        ("Tak.", {"pl": True, "id": None, "ms": None, "da": None}),
        ("Da", {"ro": True, "sr-Latn": True, "luo": False, "pt-BR": None}),
        ("Hindi, mali ang sagot.", {"fil": False, "hi": None}),
        ("Ano", {"cs": True, "sk": True, "fil": None}),
        ("Nem.", {"hu": False, "pt": None}),
        ("Si", {"es": True, "it": True, "fr": None}),
        ("Yes", {"fi": True, "ha": True}),
        ("No", {"cs": False, "vi": False}),
    ],
)
def test_a_word_with_several_meanings_is_read_in_the_runs_language(reply, readings):
    assert {language: parse_verdict(reply, language) for language in readings} == readings


def test_every_word_of_cldr_is_read_in_its_own_language():
    data = json.loads((files("langgap.core.grading") / "yes_no.json").read_bytes())["languages"]
    assert len(data) > 200
    unread = [
        (language, word)
        for language, own in data.items()
        for sense, verdict in (("yes", True), ("no", False))
        for word in own[sense]
        if parse_verdict(f"{word}.", language) is not verdict
    ]
    assert unread == []


def test_a_judge_and_a_test_taker_are_read_in_the_language_of_the_run(direct, service):
    service.script = lambda seen: "Jo."
    direct.qa([question(1, "lb"), question(1, "sq")])
    assert direct.column("select is_correct from qa_results order by language") == [True, False]

    words = [{"language": "sq", "word": w, "is_word": w == "libër"} for w in ("libër", "blorn")]
    direct.langgap("vocab", "--tests", direct.write("words.jsonl", words), "--models", "openai:m")
    assert direct.column("select answer from vocab_results") == ["no", "no"]
