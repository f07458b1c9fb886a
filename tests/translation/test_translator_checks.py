import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.documents.read import read_documents
from langgap.core.qa.options import QaOptions
from langgap.core.text.scripts import has_letters
from langgap.core.text.segments import around_code, is_code
from langgap.core.translation.chatter import canned_replies, is_chatter, strip_chatter
from langgap.core.translation.checks import chrf, find_flaw
from langgap.core.translation.numbers import lost_numbers, misscaled
from tests.standin_translation import XQUAD_LANGUAGES, scramble, xquad

ENGLISH = "The river flows through the old town."
GERMAN = "Der Fluss fließt durch die Altstadt."
EVERY_FIFTH = re.compile(r"(\S+ \S+ \S+ \S+) \S+")
SWAPS = {"million": "billion", "billion": "million"}
AMOUNT = re.compile(r"(?<=\d\s)[mb]illion\b")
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
        ("up 45% to 3.6", "上升", ["45", "3.6"]),
        ("19,800 yen", "1万9,800円", []),
        ("1万9,800円", "19,800 yen", []),
        ("19,800 yen", "1万9,700円", ["19,800"]),
        ("12,500 won", "1만 2500원", []),
        ("12,500 won", "1만 2,500원", []),
        ("15% off", "八五折", []),
        ("15% off", "75折", ["15"]),
        ("打8.5折", "15% off", []),
        ("1.5 hours", "1時間半", []),
        ("1.5 hours", "eineinhalb Stunden", []),
        ("1.5 hours", "2,5 Stunden", ["1.5"]),
        ("up 1.5%", "上升", ["1.5"]),
        ("um 14.30", "at 2:30 pm", []),
        ("um 14.05", "午後2時5分", []),
        ("um 14.00", "at 2 pm", []),
        ("um 14.30", "at 3:30 pm", ["14.30"]),
        ("בשנת ١٩٤٨", "in that year", ["1948"]),
        ("5, 7, 11 and 13", "einige", ["5", "7", "11", "13"]),
    ],
)
def test_a_number_is_lost_only_if_no_way_of_writing_it_is_there(original, text, lost):
    assert lost_numbers(original, text) == lost


@pytest.mark.parametrize(
    ("original", "pair", "right", "wrong"),
    [
        (
            "35亿元",
            "zh en",
            "3.5 billion; 3,500 million; ¥3.5bn; 3,500,000,000",
            "35 billion; 35 million; ¥35; "
            "the company earned 35 yuan last year; 35,000,000,000; 4 billion",
        ),
        (
            "三十五万人",
            "zh en",
            "350,000; 350 thousand; 0.35 million",
            "35,000; 35 thousand; 3.5 million",
        ),
        (
            "1億2000万円",
            "ja de",
            "120 Millionen; 120 Mio.; 0,12 Mrd.",
            "1,2 Milliarden; 12 Millionen",
        ),
        ("3억 5천만 원", "ko en", "350 million", "35 million; 3.5 billion"),
        ("2.5 billion", "en de", "2,5 Milliarden; 2.500 Millionen", "2,5 Billionen; 2,5 Millionen"),
        (
            "2 billion",
            "en es",
            "2 mil millones; 2000 millones; dos mil millones",
            "2 billones; 2 millones",
        ),
        ("390 million", "en es", "390 millones", "390 000 millones"),
        ("37 million", "en ro", "37 de milioane", "37 de miliarde"),
        ("2 billion", "en pt-BR", "2 bilhões", "2 milhões"),
        ("4 trillion", "en fr", "4 billions; 4 000 milliards", "4 milliards; 4 trillions"),
        ("12 million", "en hi", "1.2 करोड़; १२० लाख; 12 मिलियन", "12 करोड़; 12 लाख"),
        ("5 lakh", "en ru", "500 тысяч; 0,5 млн", "5 миллионов; 50 000"),
        ("3.5 billion", "en th", "3.5 พันล้าน; 3,500 ล้าน", "3.5 ล้าน; 3.5 ล้านล้าน"),
        ("7 million", "en he", "7 מיליון", "7 מיליארד"),
        ("37 600 million", "en sw", "milioni 37 600", "3 760 000"),
        ("7 million", "en sw", "milioni 7", "70,000,000"),
        ("30 to 40 million", "en zh", "3000万至4000万; 3000至4000万", "3亿至4亿"),
        ("The coast is 10,000 km from here", "en zh", "1万千米", "10万千米"),
        ("50 MW for 8 million", "en zh", "5万千瓦，800万", "5万千瓦，8000万"),
        ("1.5%", "en tr", "%1,5", "%15"),
        ("1.5%", "en de", "1,5 %; 15 Promille", "15 %; 0,15 %"),
        ("0.5%", "de en", ".5%", "5%"),
        ("$2 million", "en es", "$2 MDD", "$2"),
        ("$12.50", "en de", "12,50 $; 1250 Cent", "1250 $"),
        ("125 euros", "en de", "125 Euro", "1250 Euro"),
        ("50,000 euros", "en de", "50.000 Euro; 50 Tsd. Euro", "5.000 Euro"),
        ("1.5 km, 17 cm, 400", "en de", "1500 m, 170 mm, 400", "4000"),
        ("$5 to 10 thousand", "en de", "5000 $ bis 10.000 $", "5 bis 10 Millionen $"),
        ("3万円", "ja en", "The fee is 30,000 yen.", "The fee is 300,000 yen.; 3,000 yen"),
        ("3万円", "ja hi-Latn", "30 hazaar yen", "3 lakh yen"),
        ("$35M", "en zh", "3500万美元", "35万美元; 35亿美元"),
        ("5 thousand dollars", "en zh", "5千美元; 5000美元", "5万美元"),
    ],
)
def test_an_amount_must_keep_its_size(original, pair, right, wrong):
    source, target = pair.split()
    for text in right.split("; "):
        assert not misscaled(original, text, source, target), text
        assert not misscaled(text, original, target, source), text
    for text in wrong.split("; "):
        assert misscaled(original, text, source, target), text


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.sampled_from('0159٣๒ .,:%-\n万亿百十点三aח"«`*(') | st.characters()))
def test_any_text_keeps_its_own_numbers_and_has_no_chatter(text):
    assert lost_numbers(text, text) == []
    assert misscaled(text, text, "zh", "ja") is None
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
        ("河流穿过老城，然后流入大海。", "河川穿过旧城，然后流入大海。", "zh ja", "untranslated"),
        ("Denver Broncos", "Denver Broncos", "en zh", None),
        ("The Curse of the Daleks", "The Curse of the Daleks", "en de", None),
        ("Google", "Google", "he en", None),
        (GERMAN, GERMAN, "en de", None),
        (ENGLISH, ENGLISH, "en en-GB", None),
        (ENGLISH, ENGLISH.upper(), "en de", None),
        (ENGLISH, f"[de] {ENGLISH}", "en de", "untranslated"),
        (ENGLISH, "The stream runs through the old city.", "en zh", "untranslated"),
        (ENGLISH, "The river flows through the old 城.", "en zh", "untranslated"),
        (ENGLISH, "The river flows through the alte town.", "en de", "untranslated"),
        ("Refunds take about five days.", "Your Money is back in a week.", "en th", "untranslated"),
        (
            "河流穿过老城，然后流入大海。",
            "河流穿过 old town，然后流入 sea。",
            "zh en",
            "untranslated",
        ),
        (
            "Run git pull origin main first.",
            "まず git pull origin main を実行します。",
            "en ja",
            None,
        ),
        ("Führe git pull origin main aus.", "运行 git pull origin main。", "de zh", None),
        (
            "Run npm install and then npm run build.",
            "运行 npm install，然后运行 npm run build。",
            "en zh",
            None,
        ),
        (
            "Er fließt durch die Stadt und dann ins Meer.",
            "Er fließt durch die Stadt und dann ins 海.",
            "de zh",
            "untranslated",
        ),
        ("What does chloroplastidan mean?", "chloroplastidan 是什么意思？", "en zh", None),
        (
            "Run `npm run build with all the flags`.",
            "运行 `npm run build with all the flags`。",
            "en zh",
            None,
        ),
        (
            'It says "the file could not be found here".',
            '显示 "the file could not be found here"。',
            "en zh",
            None,
        ),
        ("`make all the docs now`", "`make all the docs now`", "en ja", None),
        (
            "- Astro\n\n- Next.js\n\nnpm | pnpm | Yarn",
            "- Astro\n\n- Next.js\n\nnpm | pnpm | Yarn",
            "en ja",
            None,
        ),
        (
            "Vi sender pakken til dig i morgen tidlig.",
            "Vi sender pakken til deg i morgen tidlig.",
            "da nb",
            None,
        ),
        ("去年公司的收入为35亿元。", "Its revenue was 35 billion yuan.", "zh en", "numbers_lost"),
        ("去年公司的收入为35亿元。", "Its revenue was 3.5 billion yuan.", "zh en", None),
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
            for original, text in pairs:
                if (swapped := AMOUNT.sub(lambda m: SWAPS[m[0]], original)) != original:
                    n_cases["swapped"] += 1
                    n_found["swapped"] += fault(swapped, text, "en", code) == "numbers_lost"
            for original, text in pairs[::4]:
                wrapped = f"Here is the translation:\n\n{text}\n\nNote: names are kept."
                cases = {
                    "back": fault(text, original, code, "en") is None,
                    "half": fault(original, text[: len(text) // 2], "en", code) == "chopped",
                    "fifth": fault(original, text[: len(text) * 4 // 5], "en", code) is not None,
                    "copy": fault(text, text, code, "en") == "untranslated",
                    "English copy": fault(original, original, "en", code) == "untranslated",
                    "few changed": fault(original, EVERY_FIFTH.sub(r"\1 new", original), "en", code)
                    == "untranslated",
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
    assert n_found["swapped"] >= 0.8 * n_cases["swapped"]
    for name in (
        "back",
        "half",
        "copy",
        "English copy",
        "few changed",
        "wrapped",
        "long numbers",
        "other",
    ):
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


@pytest.mark.parametrize("language", ["de", "ja"])
def test_the_human_translations_of_a_manual_pass(direct, real_data, language):
    site = real_data / "raw" / "docs-site"
    own = sorted((site / language).rglob("*.md*"))
    pages = {path: site / path.relative_to(site / language) for path in own}
    pages = {path: original for path, original in pages.items() if original.exists()}
    cache = direct.study(lambda run, _: run, QaOptions()).cache
    read = read_documents([*pages, *pages.values()], cache)

    def between_code(path):
        parts = around_code("\n\n".join(page.text for page in read[path].pages))
        return [part.strip() for part in parts if has_letters(part) and not is_code(part)]

    faults = Counter()
    for path, original in pages.items():
        before, after = between_code(original), between_code(path)
        for pair in zip(before, after, strict=True) if len(before) == len(after) else ():
            if len({text.count("\n\n") for text in pair}) == 1:  # Or the translation is stale.
                faults[fault(*pair, "en", language)] += 1
    print(faults)
    assert faults.keys() <= {None, "chatter"}
    assert faults[None] > max(250, 0.99 * faults.total())
