import pytest

from langgap.core.text import language_id
from langgap.core.text.language_id import detect_language, other_language
from tests.standin_translation import XQUAD_LANGUAGES, xquad


@pytest.mark.parametrize(
    ("text", "expected", "found"),
    [
        ("He was the king of France", "de", "en"),
        ("in the northern part of the city", "he", "en"),
        ("die Katze ist schwarz und schläft", "en", "de"),
        ("北京大学", "en", "zh"),
        ("Москва", "th", "ru"),
        ("ירושלים", "ar", "he"),
        ("これは東京にある大学です", "zh", "ja"),
        ("Denver Broncos", "zh", None),
        ("iPhone 15", "he", None),
        ("The Lord of the Rings", "de", None),
        ("Vasco da Gama", "en", None),
        ("使用 machine learning and data mining", "zh", None),
        ("東京大学", "ja", None),
        ("臺灣的首都是臺北，位於島的北部", "zh-Hant", None),
        ("a capital do país fica no interior", "pt-BR", None),
        ("hovedstaden ligger sør i landet og er ikke stor", "nb", None),
        ("ang kabisera ng bansa ay nasa hilaga", "fil", None),
        ("ang kaulohan sa nasod anaa sa amihanan", "ceb", None),
        ("Beograd je glavni i najveći grad Srbije", "sr", None),
        ("1,984", "ar", None),
        ("π", "en", None),
        ("", "en", None),
    ],
)
def test_only_a_text_clearly_in_another_language_is_named(text, expected, found):
    assert other_language(text, expected) == found


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Azul fell-awen, ass-a ad nemmeslay ɣef tmurt n Leqbayel d tutlayt-nneɣ.", "kab"),
        ("Batho ka moka ba swanetše go tšea dithoto tša bona gomme ba ye gae lehono.", "nso"),
        ("Andũ othe nĩ magĩrĩirwo nĩ gũcookia indo icio thĩinĩ wa mĩthenya mũgwanja.", "ki"),
        ("这所大学是什么时候成立的？学生有多少？", "zh"),
    ],
)
def test_a_language_with_a_long_label_is_named_but_no_dialect_is(text, language):
    assert detect_language(text) == language
    assert other_language("the parcel comes in about two weeks", language) == "en"


def test_a_document_is_told_by_its_body_and_not_its_cover():
    cover = "This is the annual report of the company for the last year. " * 70
    body = "Der Umsatz ist im vergangenen Jahr in allen Bereichen deutlich gestiegen. " * 900
    assert detect_language(cover + body) == "de"


@pytest.mark.parametrize("text", ["", "12 345 678 90,5 % 2024-01-01", "Paris"])
def test_too_little_text_has_no_language(text):
    assert detect_language(text) is None


def test_xquad_is_seldom_taken_for_another_language(real_data):
    texts = {code: xquad(real_data, code) for code in ("en", *XQUAD_LANGUAGES)}
    for kind, least_found in [("questions", 0.8), ("answers", 0.04)]:
        alarms = [other_language(text, code) for code in texts for text in texts[code][kind]]
        english = texts["en"][kind]
        found = {
            code: sum(other_language(text, code) == "en" for text in english) / len(english)
            for code in ("de", "zh")
        }
        n_alarms = sum(map(bool, alarms))
        print(f"{kind}: {n_alarms} alarms in {len(alarms)}; English found: {found}")
        assert n_alarms < len(alarms) / 200
        assert min(found.values()) > least_found
    named = [(detect_language(text), code) for code in texts for text in texts[code]["passages"]]
    n_right = sum(found == code for found, code in named)
    print(f"passages: {n_right} of {len(named)} named")
    assert all(found in (None, code) for found, code in named)
    assert n_right > 0.99 * len(named)


@pytest.mark.parametrize("text", ["Denver Broncos", "1,984", "the north", "The Lord of the Rings"])
def test_names_numbers_and_short_answers_need_no_model(monkeypatch, text):
    monkeypatch.delattr(language_id, "_identifier")
    assert other_language(text, "en") is None
