import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.text.scripts import has_letters
from langgap.core.translation.chatter import canned_replies, is_chatter, strip_chatter
from langgap.core.translation.checks import chrf, find_flaw, lost_numbers
from tests.standin_translation import XQUAD_LANGUAGES, scramble, xquad

ENGLISH = "The river flows through the old town."
GERMAN = "Der Fluss fließt durch die Altstadt."
# By XQuAD's language: one that a translator might take it for.
NEIGHBOURS = {"ar": "fa", "de": "nl", "el": "ru", "es": "pt", "hi": "mr", "ro": "it"}
NEIGHBOURS |= {"ru": "uk", "th": "lo", "tr": "az", "vi": "id", "zh": "ja"}


def fault(original, text, source, target):
    if is_chatter(original, text := strip_chatter(original, text, target)):
        return "chatter"
    flaw = find_flaw(original, text, source, target)
    return flaw and flaw.fault


@pytest.mark.parametrize(
    ("original", "text", "lost"),
    [
        ("1,234.5 tonnes", "1.234,5 Tonnen", []),
        ("1,234 tonnes", "1 234 tonnes", []),
        ("1,234 people in 1984", "١٢٣٤ شخصًا في ١٩٨٤", []),
        ("12.5 million", "1250万", []),
        ("123.4 million", "1亿2340万", []),
        ("10,500 seats", "1万500席", []),
        ("1万500席", "10,500 seats", []),
        ("308 points in 1999", "一九九九年三百零八分", []),
        ("1,250,000", "12.5 लाख", []),
        ("3 of 100 in the 19th century", "drei von hundert im XIX. Jahrhundert", []),
        ("am 12.05.1999", "on May 12, 1999", []),
        ("on 2024-03-01 at 5.30 pm", "am 1. März 2024 um 17:30", []),
        ("in 1999", "ในปี พ.ศ. ๒๕๔๒", []),
        ("the 1970s", "los años setenta", []),
        ("1996–1997", "1996/97", []),
        ("308 points in 1999", "Punkte im Jahr 1999", ["308"]),
        ("in 1999", "im Jahr 1998", ["1999"]),
        ("up 45% to 3.5", "上升", ["45", "3.5"]),
        ("בשנת ١٩٤٨", "in that year", ["1948"]),
        ("5, 7, 11 and 13", "einige", ["5", "7", "11", "13"]),
    ],
)
def test_a_number_is_lost_only_if_no_way_of_writing_it_is_there(original, text, lost):
    assert lost_numbers(original, text) == lost


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.sampled_from('0159٣๒ .,:%-\n万亿百十点三aח"«`*(') | st.characters()))
def test_any_text_keeps_its_own_numbers_and_has_no_chatter(text):
    assert lost_numbers(text, text) == []
    assert strip_chatter(text, text, "de") == text


@pytest.mark.parametrize(
    "reply",
    [
        f"Here is the translation:\n\n{GERMAN}",
        f'Sure! Here is the German translation: "{GERMAN}"',
        f"Certainly!\nHere you go:\n{GERMAN}",
        f"**Übersetzung:** {GERMAN}",
        f"以下是译文：{GERMAN}",
        f"Voilà :\n„{GERMAN}“",
        f"German: {GERMAN}",
        f"```text\n{GERMAN}\n```",
        f"{GERMAN}\n\n---\nNote: Altstadt is the historic centre.",
        f"{GERMAN}\n\nLet me know if you need more.",
        f"{GERMAN} (Note: this is formal.)",
    ],
)
def test_chatter_is_stripped(reply):
    assert strip_chatter(ENGLISH, reply, "de") == GERMAN


@pytest.mark.parametrize(
    ("original", "reply"),
    [
        ("Translation: a craft", "Übersetzung: ein Handwerk"),
        ("We sell:\nbread", "Wir verkaufen:\nBrot"),
        ("He said it rains.", "Er sagte: Es regnet."),
        ('"Yes"', "„Ja“"),
        ("Yes or no", '"Ja" oder "Nein"'),
        ("Sales rose.\nNote: unaudited.", "Der Umsatz stieg.\nHinweis: ungeprüft."),
    ],
)
def test_what_the_original_says_is_not_chatter(original, reply):
    assert strip_chatter(original, reply, "de") == reply


@pytest.mark.parametrize(
    ("original", "text", "pair", "found"),
    [
        (ENGLISH, ENGLISH, "en de", "untranslated"),
        (ENGLISH, f'Translation: "{ENGLISH}"', "en th", "untranslated"),
        ("Who won it?", "Who won it?", "en de", "untranslated"),
        ("ירושלים", "ירושלים", "he en", "untranslated"),
        ("北京", "北京", "zh ja", None),
        ("Denver Broncos", "Denver Broncos", "en zh", None),
        ("The Curse of the Daleks", "The Curse of the Daleks", "en de", None),
        ("Google", "Google", "he en", None),
        (GERMAN, GERMAN, "en de", None),
        (ENGLISH, ENGLISH, "en en-GB", None),
        (ENGLISH, ENGLISH.upper(), "en de", None),
        (ENGLISH, f"[de] {ENGLISH}", "en de", None),
        (ENGLISH, "河流穿过老城。", "en zh", None),
        (ENGLISH * 10, "河流穿过老城。" * 4, "en zh", "chopped"),
        ("Which river flows through the old town of Basel?", "Rhein", "en de", "chopped"),
        (ENGLISH, "...", "en de", "empty"),
        (ENGLISH, "I'm sorry, but I can't help with that.", "en de", "chatter"),
        (ENGLISH, "I cannot translate this text.", "en de", "chatter"),
        ("Dabei kann ich nicht helfen.", "I can't help with that.", "de en", None),
        ("Rhine", GERMAN * 3, "en de", "chatter"),
    ],
)
def test_faults_are_told_from_good_translations(original, text, pair, found):
    assert fault(original, text, *pair.split()) == found


def test_chrf_runs_from_nought_to_one():
    assert chrf("กรุงเทพ", "กรุงเทพ") == 1
    assert chrf("", "北京") == 0
    # Unigrams and bigrams only: precision 1, and recall the mean of 2/3 and 1/2.
    assert chrf("ab", "abc") == pytest.approx(5 * (7 / 12) / (4 + 7 / 12))


def test_human_translations_pass_and_damaged_ones_do_not(real_data):
    english = xquad(real_data, "en")
    n_cases, n_found, alarms = Counter(), Counter(), Counter()
    for code in XQUAD_LANGUAGES:
        for kind, texts in xquad(real_data, code).items():
            pairs = [
                pair for pair in zip(english[kind], texts, strict=True) if has_letters(pair[0])
            ]
            n_cases[kind] += len(pairs)
            alarms.update((kind, fault(*pair, "en", code)) for pair in pairs)
            alarms[kind, "canned"] += len(canned_replies(dict(pairs)))
            if kind != "passages":
                continue
            for original, text in pairs[::4]:
                wrapped = f"Here is the translation:\n\n{text}\n\nNote: names are kept."
                cases = {
                    "back": fault(text, original, code, "en") is None,
                    "half": fault(original, text[: len(text) // 2], "en", code) == "chopped",
                    "fifth": fault(original, text[: len(text) * 4 // 5], "en", code) is not None,
                    "copy": fault(text, text, code, "en") == "untranslated",
                    "English copy": fault(original, original, "en", code) == "untranslated",
                    "other": fault(original, text, "en", NEIGHBOURS[code]) == "wrong_language",
                    "noted": strip_chatter(original, f"{text}\n\n※ {text[:40]}", code) == text,
                    "wrapped": strip_chatter(original, wrapped, code) == text,
                }
                if re.search(r"\d", original):
                    cases["digits"] = (
                        fault(original, re.sub(r"\d", "", text), "en", code) is not None
                    )
                if re.search(r"[1-9]{3}", original):
                    cases["long numbers"] = cases["digits"]
                n_cases.update(cases.keys())
                n_found.update(name for name, is_found in cases.items() if is_found)
    print(n_cases, n_found, alarms, sep="\n")
    for kind, least in [("passages", 0.97), ("questions", 0.995), ("answers", 0.995)]:
        assert alarms[kind, None] > least * n_cases[kind]
    for name in ("back", "half", "copy", "English copy", "wrapped", "long numbers", "other"):
        assert n_found[name] > 0.95 * n_cases[name]


@pytest.mark.parametrize(
    ("file", "source", "target"),
    [("squad/dev-v1.1.json", "en", "he"), ("heq/val v1.1.json", "he", "en")],
)
def test_the_fake_translation_passes_on_real_text(real_data, file, source, target):
    articles = json.loads((real_data / "raw" / file).read_text(encoding="utf-8"))["data"]
    faults = Counter()
    for passage in [passage for article in articles for passage in article["paragraphs"]][::20]:
        answers = [answer["text"] for qa in passage["qas"] for answer in qa["answers"]]
        texts = [passage["context"], *(qa["question"] for qa in passage["qas"]), *answers]
        for text in filter(has_letters, map(str.strip, texts)):
            assert scramble(scramble(text)) == text
            faults[fault(text, scramble(text), source, target)] += 1
            assert fault(scramble(text), text, target, source) is None
    # Now and then, a few scrambled words happen to look like Welsh.
    assert faults.keys() <= {None, "wrong_language"}
    assert faults[None] > 0.99 * faults.total()
