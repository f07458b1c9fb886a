"""The language of each user in a log. The texts are model-written."""

import json
import random
from collections import Counter
from itertools import product

import pytest

from langgap.core.text.user_language import identify

TYPED = {
    "en": [
        "hi i cant log in to my acount",
        "where is my order #A-48213? https://shop.example/o/48213",
        "HOW DO I CANCEL MY SUBSCRIPTION",
        "How Do I Change My Address",
        "What does спасибо mean in English?",
        "forgot password",
    ],
    "de": [
        "wo bleibt meine bestellung 48213",
        "Mein iPhone 15 Pro Max lädt nicht mehr 😩",
        "warum geht das nicht? ```for each in the_list: print(each is not None)```",
    ],
    "es": [
        "hola quiero cancelar mi suscripcion",
        "no me llega el correo a ana.lopez@example.com",
        "¿Cuánto cuesta el envío?",
    ],
    "fr": ["bonjour je n'arrive pas a me connecter", "Où est ma commande ?"],
    "pt": ["nao consigo acessar minha conta", "Quero trocar o meu pedido, como faço?"],
    "it": ["non riesco ad accedere al mio account"],
    "nl": ["waar blijft mijn bestelling"],
    "pl": ["gdzie jest moja paczka"],
    "tr": ["siparişim ne zaman gelecek"],
    "id": ["bagaimana cara mengganti kata sandi saya", "kapan pesanan saya sampai ya kak"],
    "fil": ["kailan po darating ang order ko", "paano po mag reset ng password"],
    "sw": ["ninawezaje kubadilisha nenosiri langu"],
    "vi": ["khi nào đơn hàng của tôi đến"],
    "ru": ["как исправить error cannot read property в приложении", "где мой заказ"],
    "uk": ["де моє замовлення і коли воно прийде"],
    "ar": ["أين طلبي؟", "كيف أغير كلمة المرور في Microsoft Teams"],
    "fa": ["چگونه می‌توانم سفارشم را پیگیری کنم"],
    "he": ["איפה ההזמנה שלי"],
    "hi": ["मेरा order कब आएगा", "पासवर्ड कैसे बदलें"],
    "mr": ["माझी ऑर्डर कधी येणार आहे"],
    "ne": ["मेरो अर्डर कहिले आउँछ, मलाई थाहा छैन"],
    "hi-Latn": [
        "mera order kab aayega",
        "bhai refund nahi mila abhi tak",
        "password reset kaise kare",
    ],
    "th": ["iphone 15 pro max ราคาเท่าไหร่"],
    "zh": ["iPhone 15 Pro 多少钱", "我的订单在哪里"],
    "zh-Hant": ["我的訂單什麼時候會到"],
    "ja": ["パスワードを忘れました", "注文履歴の確認方法"],
    "ko": ["비밀번호를 잊어버렸어요"],
}
UNTOLD = [
    *("", " ", "ok", "OK!", "no", "123", "???", "👍", "\ud83d", "hmm", "asdf qwer", "A-48213"),
    *("iPhone 15 Pro", "iphone 15 pro max", "Samsung Galaxy S24 Ultra", "Maria Schmidt"),
    *("https://example.com/how-do-i-reset-my-password", "what.is.this@example.com"),
    "`select name from users where id is not null`",
    # Arabic, Russian, Greek, Persian, Bengali and Tamil in Latin letters.
    *("ana 3ayez a3raf el order fein", "kif baddi 8ayer el password", "salam, wain talabi"),
    *("privet, gde moy zakaz", "kak mne pomenyat parol", "ya ne mogu voyti v akkaunt"),
    *("pou einai i paraggelia mou", "chetori mitonam password ro avaz konam"),
    *("amar order kobe asbe", "en order eppo varum sollunga"),
]
CASES = [(text, language) for language, texts in TYPED.items() for text in texts]
CASES += [(text, None) for text in UNTOLD]


def sentences(*parts):
    return [" ".join(words) for words in product(*(part.split("|") for part in parts))]


ENGLISH = sentences("how do i|can i|where can i", "change|cancel|see", "my order|the plan|my card")
SPANISH = sentences(
    "cómo puedo|quiero|necesito|no puedo|dónde puedo|es posible|me gustaría|ayúdame a",
    "cambiar|cancelar|ver|pagar|devolver|recuperar|confirmar|revisar",
    "mi pedido|la factura|mi cuenta|el envío|mi tarjeta|la reserva|el producto|mis datos",
    "hoy|ahora|por favor|desde el móvil|sin coste|otra vez",
)
HINDI = sentences(
    "मुझे|हमें|ग्राहक को", "ऑर्डर|पैसा|बिल|सामान|पासवर्ड|कार्ड", "कब|कैसे|कहाँ", "मिलेगा|भेजना है|दिखेगा"
)


def test_users_are_told_as_they_type_and_what_cannot_be_told_is_unknown():
    texts = [text for text, _ in CASES]
    assert list(zip(texts, identify(texts), strict=True)) == CASES


def test_a_text_alone_is_never_given_a_wrong_language():
    assert [(text, tag) for text, tag in CASES if identify([text])[0] not in (tag, None)] == []


def test_a_log_of_three_rows_or_of_none_is_told():
    assert identify([TYPED[tag][0] for tag in ("de", "es", "hi-Latn")]) == ["de", "es", "hi-Latn"]
    assert identify([]) == []
    assert identify(["123", "👍"]) == [None, None]


def test_what_cannot_be_told_is_not_english_in_an_english_log():
    assert identify(ENGLISH + UNTOLD) == ["en"] * len(ENGLISH) + [None] * len(UNTOLD)


ERROR = "Your payment could not be processed. Please try again later or contact your bank."
PASTED = [
    (f'Hallo, ich bekomme diesen Fehler: "{ERROR}"', "de"),
    (f"Ich bekomme diese Meldung\n{ERROR}", "de"),
    (f"„{ERROR}“ Was soll ich tun?", "de"),
    (f"Error: {ERROR} Was soll ich tun?", "de"),
    (f"Pourquoi je vois '{ERROR}' sur mon compte ?", "fr"),
    (f"mujhe ye dikha raha hai: {ERROR}", "hi-Latn"),
    (f"تظهر لي رسالة: {ERROR}", "ar"),
    (f"付款时出现 {ERROR} 怎么办？", "zh"),
    ("Error: connection refused 怎么办", "zh"),
]
NOT_ENGLISH = [
    ("Me sale este error: Your payment could not be processed, please try again later", "es"),
    (f"Fehler: {ERROR}", "de"),
    (f"{ERROR} Was soll ich tun?", "de"),
    (f"{ERROR} Что делать?", "ru"),
    ("Your payment could not be processed: o que eu faço?", "pt"),
    ("ich bekomme immer your payment could not be processed please try again later", "de"),
    ("your payment could not be processed please try again later que puedo hacer", "es"),
]
QUOTING = [
    'What does "Ihre Zahlung konnte leider nicht verarbeitet werden" mean?',
    "I got this error: Zahlung fehlgeschlagen. Bitte versuchen Sie es später noch einmal.",
    '"No se pudo procesar el pago, inténtelo de nuevo" is what I see',
    "Translate this please: 我的订单什么时候会到我家",
    "How do I get to Rue de la Paix?",
]


def test_a_pasted_message_is_not_the_language_of_its_user():
    cases = PASTED + NOT_ENGLISH + [(text, "en") for text in QUOTING]
    texts = [text for text, _ in cases]
    in_a_log = identify(texts + ENGLISH + [text for text, _ in CASES])
    assert list(zip(texts, in_a_log, strict=False))[: len(PASTED)] == PASTED
    for found in (in_a_log, [identify([text])[0] for text in texts]):
        assert [(c, f) for c, f in zip(cases, found, strict=False) if f not in (c[1], None)] == []


def test_a_name_or_a_greeting_leaves_a_user_english():
    texts = [
        "Where is my order?\nThanks\nPriyanka Raghunathan",
        "Hola! Can you tell me where my order is?",
        f'I get this error: "{ERROR}"',
        "Order 48213: it has not arrived. Pls help. Thx",
    ]
    assert identify(texts) == ["en"] * len(texts)


def test_a_word_that_hindi_shares_does_not_make_a_text_hindi():
    hinglish = sentences(
        "mera|bhai mera|sir mera|mujhe batao",
        "order|refund|parcel|paisa|invoice",
        "kab aayega|kab milega|nahi aaya hai|kahan hai",
    )
    shared = {
        "de": ["Wo ist mein Paket?", "Wann kommt mein Paket?", "Wo ist mein Ticket?", "ja ab wann"],
        "es": ["no se ve mi ticket", "se ha roto", "ya se hizo el pago"],
        "pt": ["pode ser hoje se der", "meu tio mora lá, ele se mudou"],
        "nl": ["ja dat kan", "is de kar al weg"],
        "id": ["kirim ke mana", "ganti ke bank lain", "bisa transfer ke dana"],
        "tr": ["ne kadar kar var", "bana kargo linki at", "bu ne ki"],
        "it": ["non lo hai mai detto", "hai un link", "se lo hai"],
        "fr": ["mon ami se connecte", "livraison en mai"],
        "sw": ["nataka kadi bila jina", "sina pesa bado", "lipa kwa mpesa pata risiti"],
    }
    cases = [(text, tag) for tag, texts in shared.items() for text in texts]
    found = identify([text for text, _ in cases] + hinglish)
    assert found[:2] == ["de", "de"]
    assert [c for c, f in zip(cases, found, strict=False) if f == "hi-Latn"] == []
    assert set(found[len(cases) :]) == {"hi-Latn"}


def test_the_log_decides_between_neighbours():
    text = "como cancelar a reserva"
    assert identify([text]) == [None]
    portuguese = sentences("não consigo|eu quero", "ver|pagar|usar", "o meu cartão|a minha fatura")
    assert identify([text, *portuguese])[0] == "pt"


@pytest.mark.parametrize(
    ("large", "tag", "small", "small_tag"),
    [
        (
            SPANISH,
            "es",
            sentences("com puc|vull", "canviar|veure", "la meva comanda|el meu compte"),
            "ca",
        ),
        (HINDI, "hi", sentences("मला|आम्हाला", "माझे बिल|पासवर्ड", "कधी मिळेल|पाहिजे आहे"), "mr"),
    ],
)
def test_a_small_language_is_found_beside_its_large_neighbour(large, tag, small, small_tag):
    found = identify(large + small)
    assert set(found[: len(large)]) == {tag}
    assert set(found[len(large) :]) <= {small_tag, None}
    assert found.count(small_tag) >= 0.75 * len(small)


def test_a_language_that_the_identifier_lacks_becomes_no_other():
    thai = sentences(
        "phom yak|chan tongkan", "plian|yokloek|truatsop", "rahatphan|khamsangsue", "khrap|dai mai"
    )
    assert set(identify(ENGLISH + thai)[len(ENGLISH) :]) == {None}


@pytest.mark.parametrize("seed", range(5))
def test_order_repeats_and_addresses_change_nothing(seed):
    rng = random.Random(seed)
    texts = rng.sample([text for text, _ in CASES], 40) + rng.sample(SPANISH, 20)
    expected = dict(zip(texts, identify(texts), strict=True))
    log = texts + rng.choices(texts[:3], k=200)
    rng.shuffle(log)
    extras = ["", " https://example.com/what/is/this", " the.user@example.com", " #48213 🙏"]
    assert identify([text + rng.choice(extras) for text in log]) == [expected[text] for text in log]


def test_real_questions_get_their_language(real_data):
    pairs = [
        (json.loads(line)["query"], path.stem)
        for path in (real_data / "raw/memerag").glob("*.jsonl")
        for line in path.read_bytes().splitlines()
    ]
    texts, languages = zip(*pairs, strict=True)
    missed = [found for found, tag in zip(identify(texts), languages, strict=True) if found != tag]
    assert len(texts) == 1000
    assert len(missed) <= 30
    assert set(missed) <= {None}

    lines = (real_data / "raw/hinglish/validation.tsv").read_text("utf-8").splitlines()[1:]
    english, hinglish = zip(*(line.split("\t")[:2] for line in lines), strict=True)
    found = identify(english + hinglish)
    assert set(found[: len(english)]) <= {"en", None}
    counts = Counter(found[len(english) :])
    assert counts["hi-Latn"] >= 0.95 * len(hinglish)
    assert counts["en"] <= 0.02 * len(hinglish)
