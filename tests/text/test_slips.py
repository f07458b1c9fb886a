"""A reply's language, sentence by sentence. The samples are model-written."""

import csv
import json
import random
import time

import pytest

from langgap.core.datasets.catalogue import FLORES_CODES
from langgap.core.text.prose import GAP, prose
from langgap.core.text.scripts import accepted_scripts, scripts_of
from langgap.core.text.slips import find_slip
from tests.standin_translation import XQUAD_LANGUAGES, xquad

ENGLISH = "You can return the item within 30 days of delivery."
COMMENT = "# remove all of the old files before you install the new version of the package"
SIMPLIFIED = "您可以在收到商品后七天内办理退货，运费由我们承担，请联系客服。"
TRADITIONAL = "您可以在收到商品後七天內辦理退貨，運費由我們承擔，請聯繫客服。"
OWN = {
    "de": "Vielen Dank für Ihre Frage, die wir gern beantworten.",
    "es": "Muchas gracias por su pregunta y por confiar en nuestra tienda.",
    "hi": "नमस्ते, आपके प्रश्न के लिए बहुत धन्यवाद।",
    "ja": "こんにちは、お問い合わせありがとうございます。",
    "ar": "مرحبا، شكرا جزيلا على سؤالك.",
    "th": "สวัสดีครับ ขอบคุณสำหรับคำถาม",
    "he": "שלום, תודה רבה על השאלה שלך.",
    "zh": SIMPLIFIED,
    "zh-TW": TRADITIONAL,
    "wo": "Mën nga delloo li nga jënd ci diirub fanweeri fan.",
    "ceb": "Mahimo nimong ibalik ang item sulod sa 30 ka adlaw human sa delivery.",
    "fil": "Pwede mong i-reset ang password mo sa settings page ng app.",
    "ht": "Ou ka retounen atik la nan trant jou apre livrezon an.",
    "kea": "Bu pode devolve produtu dentu di trinta dia dipos di entrega.",
    "tpi": "Yu ken bringim samting i kam bek insait long 30 de.",
    "pcm": "You fit return di item before 30 days don pass, make you no worry.",
    "jam": "Yu kyan kyari bak di sitn bifuo 30 die don.",
    "hi-Latn": "Aap delivery ke 30 days ke andar item return kar sakte hain.",
    "sr": "Robu možete vratiti u roku od trideset dana od isporuke.",
}


@pytest.mark.parametrize(("language", "own"), OWN.items())
def test_an_english_sentence_fails_wherever_it_stands_among_the_users_own(language, own):
    assert find_slip(own, language) is None
    for reply in (f"{own} {ENGLISH}", f"{ENGLISH} {own}", f"{own}\n- {ENGLISH}\n{own}"):
        slip = find_slip(reply, language)
        assert slip.language == "en"
        assert ENGLISH in slip.sentence


@pytest.mark.parametrize(
    ("reply", "language"),
    [
        ("नमस्ते! It takes 30 days.", "hi"),
        ("नमस्ते, the bridge is made of granite", "hi"),
        ('नमस्ते! "You can return it within 30 days."', "hi"),
        ("उत्तर: **You can return it within 30 days.**", "hi"),
        ("こんにちは、It takes 30 days.", "ja"),
        ("สวัสดีครับ Returns are accepted for thirty days.", "th"),
        ("Gracias por su pregunta, it takes 30 days.", "es"),
        ("Namaste ji, you can change the colour in the app.", "hi-Latn"),
        ("Danke! RETURNS ARE ACCEPTED WITHIN THIRTY DAYS.", "de"),
        ('{"antwort": "You can return it within 30 days.", "ok": true}', "de"),
        ("Voici :\n```sh\nls\n```\nThen restart the server.", "fr"),
        (f"{OWN['de'] * 200} Please contact our support team.", "de"),
        ("Not found.", "th"),
        (f"{OWN['th'].replace(' ', '') * 3} It takes about 30 days.", "th"),
        (f"{SIMPLIFIED[:-1]}，it takes 30 days to arrive，{SIMPLIFIED}", "zh"),
        (f"{SIMPLIFIED[:-1]}{ENGLISH[:-1]}{SIMPLIFIED}", "zh"),
    ],
    ids=lambda each: each[:30],
)
def test_no_greeting_or_wrapping_hides_english(reply, language):
    assert find_slip(reply, language).language == "en"


def test_english_is_recognised_for_a_user_of_each_of_belebeles_languages():
    assert len(FLORES_CODES) == 122
    replies = [
        ENGLISH,
        "I don't know.",
        "The bridge is made of granite.",
        "Please contact support.",
    ]
    for language, flores in FLORES_CODES.items():
        found = {(slip := find_slip(each, language)) and slip.language for each in replies}
        assert found == {None if language == "en" else "en"}, language
        # Or else its own texts would be in the wrong script.
        assert scripts_of(f"und-{flores[-4:]}")[0] in accepted_scripts(language)


@pytest.mark.parametrize(
    ("reply", "language", "found"),
    [
        (SIMPLIFIED, "zh-TW", "zh-Hans"),
        (SIMPLIFIED, "zh-HK", "zh-Hans"),
        (f"{TRADITIONAL * 3}请联系客服。", "zh-Hant", "zh-Hans"),
        (TRADITIONAL, "zh-CN", "zh-Hant"),
        (TRADITIONAL, "zh", "zh-Hant"),
        ("皇后在台北吃面包，走了三公里。", "zh-TW", None),  # Both scripts have these.
        ("東京都千代田区永田町一丁目七番一号。", "ja", None),
        ("乾隆在北京。", "zh", None),
        (f"{OWN['ja']}{SIMPLIFIED}", "ja", "zh"),
        (OWN["hi-Latn"], "hi", "hi-Latn"),
        ("Вы можете вернуть товар в течение 14 дней. Сохраните чек.", "uk", "ru"),
        ("Ви можете повернути товар протягом 14 днів. Збережіть чек.", "uk", None),
        ("Du kan returnera varan inom 14 dagar från leveransen.", "nb", "sv"),
        (OWN["hi"], "hi-Latn", "hi"),
        ("आपका ऑर्डर कल तक आ जाएगा।", "hi-Latn", "hi"),
        ("आपका order कल तक deliver हो जाएगा। Link email पर भेजा गया है।", "hi-Latn", "hi"),
        ("नमस्ते! Aapka order kal tak aa jayega.", "hi-Latn", None),
        ("Pesanan anda akan tiba esok, dan anda boleh membatalkannya bila-bila masa.", "id", None),
        ("Новац ћемо вам вратити у року од тридесет дана после испоруке.", "sr-Latn", "sr"),
        (f"{OWN['es']} Vous pouvez retourner l'article dans les trente jours.", "es", "fr"),
    ],
)
def test_another_script_or_a_third_language_is_named(reply, language, found):
    slip = find_slip(reply, language)
    assert (slip and slip.language) == found


@pytest.mark.parametrize(
    ("reply", "language"),
    [
        (
            f"Lancez cette commande :\n```sh\n{COMMENT}\nrm -r old\n```",
            "fr",
        ),
        (f"Lancez cette commande :\n~~~\n{COMMENT}", "fr"),
        (f"Lancez :\n\n    {COMMENT}\n    rm -r old", "fr"),
        ("请运行：\nsudo apt install python\n然后重启。", "zh"),
        ("Führen Sie `select name from the users where it is null` aus.", "de"),
        ("Klicken Sie auf „Save your changes and go back to the list“.", "de"),
        ("Klicken Sie auf **Save your changes and go back to the list**.", "de"),
        ('หากเห็น "Your session has expired. Please sign in again." ให้ลองใหม่', "th"),
        ("「Add this item to your cart」を押してください。", "ja"),
        ("Siehe [How do I reset my password](https://example.com/how-do-i-reset).", "de"),
        ("ดูที่\nhttps://example.com/how/can/you/return-it\nhelp.me.with.it@example.com", "th"),
        ("Подойдут:\n1. Death by a Thousand Cuts\n2. The Lord of the Rings", "ru"),
        (f"{OWN['de']} Die Anschrift:\n東京都千代田区永田町一丁目七番一号", "de"),
        ("The clinic belongs to 北京大学附属第一医院 and opens at nine.", "en"),
        ("我們支援這些品牌：\n- 华为\n- 小米", "zh-TW"),
        ("这叫做过拟合 (when the model is too close to its data)。", "zh"),
        ("Mehr dazu: [How to reset your password](https://example.com/reset).", "de"),
        ("Mehr dazu:\n- [How do I return an item?](https://example.com/returns)", "de"),
        ("設定画面で Sign in with your work account を選択してください。", "ja"),
        ("如果出现 This file is too large to upload 错误，请压缩文件。", "zh"),
        ("กรุณากดปุ่ม Sign in with your email แล้วกรอกรหัสผ่าน", "th"),
        ("Откройте настройки и нажмите Sign out of all your devices.", "ru"),
        ("Il backup è online.", "it"),
        ("Wir nutzen:\n- machine learning\n- natural language processing", "de"),
    ],
)
def test_code_addresses_names_and_labels_do_not_count(reply, language):
    assert find_slip(reply, language) is None


def test_prose_keeps_each_sentence_in_order_and_nothing_of_the_code():
    own = [OWN[code] for code in ("de", "es", "hi", "ja", "ar", "he", "zh")]
    asides = ["`{}`", "``{}``", '"{}"', "«{}»", "「{}」", "({})", "https://a.org/{}", "{}@a.org"]
    rng = random.Random(0)
    for _ in range(300):
        reply, wanted = "", []
        for sentence in rng.choices(own, k=rng.randint(1, 6)):
            if rng.random() < 0.4:
                fence = rng.choice("`~") * rng.randint(3, 5)
                code = "".join(rng.choices(["hidden. ", "\n", '"', "` ", "(", "\n\n"], k=12))
                reply += f"\n{fence}sh\n{code}\n{fence}\n"
            aside = rng.choice(asides).format("hidden") if rng.random() < 0.5 else None
            reply += f"{sentence[:4]} {aside} {sentence[4:]}" if aside else sentence
            reply += rng.choice([" ", "\n", "\r\n", "\n\n"])
            wanted.append(f"{sentence[:4]} {GAP} {sentence[4:]}" if aside else sentence)
        assert list(prose(reply)) == wanted, reply


@pytest.mark.parametrize(
    "piece", ["a", "a ", "`", "` ``", '"a', "(", " 'a", "*a", "<a", "a.", "/", "ก "]
)
def test_the_time_is_linear_in_a_huge_reply(piece):
    def seconds(n):
        start = time.process_time()
        find_slip(f"a {piece * n}", "de")
        return time.process_time() - start

    seconds(5000)
    assert seconds(50_000) < 30 * seconds(5000) + 0.1


def rows_of(path, **format):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **format))


# Most of Llama's alarms are real English that the labels miss, such as "Here is the poem:".
@pytest.mark.parametrize(
    ("model", "most_alarms"), [("gpt-4-turbo", 0.005), ("llama-3-instruct", 0.015)]
)
def test_real_replies_with_an_english_line_are_caught(real_data, model, most_alarms):
    replies = rows_of(real_data / "raw" / "language-confusion" / f"{model}.csv")
    english, clean = [], []
    for label in rows_of(real_data / "reference" / "language-confusion.csv"):
        if label["model"] != model or label["n_lines"] == "0":
            continue
        reply = replies[int(label["row"])]
        text, language = reply["completion"], reply["language"]
        if "```" in text or language == "en":
            continue
        if label["n_english"] != "0":
            english.append(bool(find_slip(text, language)))
        elif label["n_other"] == "0":
            clean.append(bool(find_slip(text, language)))
    print(f"{sum(english)} of {len(english)} caught; {sum(clean)} alarms in {len(clean)}")
    assert sum(english) >= 0.85 * len(english) > 0
    assert sum(clean) <= most_alarms * len(clean)


def assert_few_alarms(texts, language, kind):
    n_alarms = sum(bool(find_slip(text, language)) for text in texts)
    print(f"{language} {kind}: {n_alarms} alarms in {len(texts)}")
    assert n_alarms <= 0.005 * len(texts) > 0


@pytest.mark.parametrize("language", ["en", *XQUAD_LANGUAGES])
def test_xquad_raises_few_alarms(real_data, monkeypatch, language):
    monkeypatch.setenv("LANGGAP_TEST_FULL", "1")
    for kind, texts in xquad(real_data, language).items():
        assert_few_alarms(texts, language, kind)


@pytest.mark.parametrize("language", ["af", "am", "en", "zu"])
def test_belebele_raises_few_alarms(real_data, language):
    path = real_data / "raw" / "belebele" / f"{FLORES_CODES[language]}.jsonl"
    rows = list(map(json.loads, path.read_bytes().splitlines()))
    for kind in ("flores_passage", "question", "mc_answer"):
        texts = {text for row in rows for name, text in row.items() if name.rstrip("1234") == kind}
        assert_few_alarms(texts, language, kind)


def test_real_hinglish_passes_and_its_english_mostly_does_not(real_data):
    path = real_data / "raw" / "hinglish" / "validation.tsv"
    rows = rows_of(path, delimiter="\t", quoting=csv.QUOTE_NONE)
    assert_few_alarms([row["cs_query"] for row in rows], "hi-Latn", "requests")
    n_caught = sum(bool(find_slip(row["en_query"], "hi-Latn")) for row in rows)
    print(f"English: {n_caught} of {len(rows)} caught")
    assert n_caught > 0.6 * len(rows)
