"""The check `terms`, and the terms and formality that reach a translator."""

import re
import tomllib

import pytest

from langgap.core.errors import InputError
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.qa.translating import translate_answers, translate_inputs, translate_test
from langgap.core.settings import Config, load_config
from langgap.core.translation.terms import Terms
from tests.direct import pass_through

TOML = """
[checks.formal]
rule = "Addresses the customer formally."
languages = ["de", "ja"]

[terms]
"Starlight Pro" = "keep"
"Flex" = "keep"
"card" = {de = "Karte", es = "tarjeta"}
"gift card" = {de = "Gutschein"}

[terms."shopping basket"]
de = "Warenkorb"
ja = "カート"
ru = "корзина"
ar = "سلة التسوق"
he = "עגלת קניות"
th = "ตะกร้า"
zh = "购物车"
tr = "sepet"
"""
CONFIG = Config.model_validate(tomllib.loads(TOML))
NAME, BASKET = "Starlight Pro", "Open the shopping basket and choose Remove."
NAMED = "You can return Starlight Pro within 30 days."
ASKED = {
    "en": "Can I return Starlight Pro?",
    "de": "Kann ich Starlight Pro zurückgeben?",
    "ja": "Starlight Proは返品できますか？",
    "zh": "Starlight Pro 的退货期限是多久？",
    "ru": "Можно ли вернуть Starlight Pro?",
    "ar": "هل يمكنني إرجاع Starlight Pro؟",
    "hi": "क्या मैं Starlight Pro लौटा सकता हूँ?",
    "es": "¿Puedo devolver Starlight Pro?",
}
# The language, the gold answer, the reply, and what its reason holds if it fails.
REPLIES = [
    ("en", "30 days", "Yes, within 30 days.", None),
    ("en", "30 days", "Yes, you can return the device within 30 days. Keep your receipt.", None),
    ("en", "30 days", "The Pro plan can be cancelled within 30 days.", None),
    ("en", "30 days", "Choose the Pro plan. | Plan | Pro | has 30 days.", None),
    ("en", "Moonbeam Pro has 30 days.", "Use Moonbeam Pro within 30 days.", None),
    ("en", "30 days", "Yes, you can return Moonbeam Deluxe.", "«Moonbeam Deluxe»"),
    ("en", NAMED, "Yes, within 30 days.", None),
    ("en", NAMED, "Yes, you can return it within 30 days. Ask our support for a label.", None),
    ("en", NAMED, "Returns of Starlight Professional are open for 30 days.", "'Starlight Pro'"),
    ("en", BASKET, "Go to your cart, and then pick Remove beside it.", "'shopping basket'"),
    ("de", "30 Tage", "Ja, innerhalb von 30 Tagen. Pro Rückgabe gibt es ein Etikett.", None),
    ("de", "30 Tage", "Sie können dieses Produkt zurückgeben. Der Pro-Tarif endet dann.", None),
    ("de", "30 Tage", "Ihr Starlight-Konto bleibt 30 Tage bestehen.", None),
    ("de", "30 Tage", "Für Sternenlicht Pro gelten 30 Tage.", "«Sternenlicht Pro»"),
    ("de", "30 Tage", "Sie können Sternenlicht Profi zurückgeben.", "«Sternenlicht Profi»"),
    ("de", "30 Tage", "Für Starlight Profi gelten 30 Tage.", "«Starlight Profi»"),
    ("de", "30 Tage", "Öffnen Sie den Shopping Basket.", "«Shopping Basket» for 'Warenkorb'"),
    ("de", "30 Tage", "Siehe https://shop.example/shopping-basket für 30 Tage.", None),
    ("de", NAMED, "Ja, innerhalb von 30 Tagen.", None),
    ("de", NAMED, "Für Ihr **STARLIGHT PRO™** gelten 30 Tage, und zwar ab dem Kauf.", None),
    ("de", BASKET, "Öffnen Sie den Einkaufswagen und wählen Sie Entfernen.", "'Warenkorb'"),
    ("de", BASKET, "Öffnen Sie einen Ihrer Warenkörbe und wählen Sie Entfernen.", None),
    ("de", "Pay with a gift card.", "Bezahlen Sie einfach mit einem Gutschein.", None),
    ("ja", "30日", "はい、購入から30日以内であれば返品できます。", None),
    ("ja", "30日", "はい、スターライト・プロは30日以内です。", "«スターライト・プロ»"),
    ("ja", NAMED, "はい、Ｓｔａｒｌｉｇｈｔ　Ｐｒｏは購入から30日以内に返品できます。", None),
    ("ja", BASKET, "買い物かごを開いて、削除を選んでください。", "'カート'"),
    ("ja", "30日", "星明かりプロは30日以内です。", "«星明かりプロ»"),
    ("ja", "30日", "年間プランやプロフィールは30日以内です。", None),
    ("ar", "30 يوما", "نعم، ضوء النجوم برو له 30 يوما.", "النجوم برو»"),
    ("ru", "30 дней", "Да, читайте про возврат при покупке: 30 дней.", None),
    ("hi", "30 दिन", "हाँ, खरीद पर 30 दिन हैं।", None),
    ("zh", "30天", "退货期限是30天。", None),
    ("zh", "30天", "该产品的退货期限是30天。", None),
    ("zh", "30天", "星光专业版的退货期限是30天。", "«星光专业版»"),
    ("zh", "30天", "星光 Pro 可在30天内退回。", "«星光 Pro»"),
    ("zh", NAMED, "您可以在30天内退回星光专业版。", "'Starlight Pro'"),
    ("zh", NAME, "星光", "'Starlight Pro'"),
    ("ru", "30 дней", "Да, для Старлайт Про срок 30 дней.", "«Старлайт Про»"),
    ("ar", "30 يوما", "نعم، مهلة ستارلايت برو 30 يوما.", "«ستارلايت برو»"),
    ("ru", "30 дней", "Звёздный свет Про принимают 30 дней.", "«Звёздный свет Про»"),
    ("hi", "30 दिन", "हाँ, स्टारलाइट प्रो के लिए 30 दिन हैं।", "«स्टारलाइट प्रो»"),
    ("es", "30 días", "Sí, Luz de Estrellas Pro tiene 30 días.", "Estrellas Pro»"),
    ("es", BASKET, "Abra la cesta y elija Eliminar junto al artículo.", None),
    ("es", NAMED, "unanswerable", None),
]


def test_a_reply_fails_only_where_it_words_a_term_otherwise(direct, service):
    direct.write("langgap.toml", TOML)
    rows = [
        {"id": f"q{n}", "language": language, "context": f"#{n}#", "answer": gold}
        | {"question": ASKED[language]}
        for n, (language, gold, *_) in enumerate(REPLIES)
    ]
    service.script = lambda seen: REPLIES[int(re.search(r"#(\d+)#", seen.prompt)[1])][2]
    done = direct.ask(rows, checks="terms", judge="none", languages=",".join(ASKED))
    found = {row.item.id: row.checks[0] for row in done}
    wrong = [
        (reply, check.reason)
        for n, (*_, reply, said) in enumerate(REPLIES)
        if (check := found[f"q{n}"]).passed != (not said) or (said and said not in check.reason)
    ]
    assert not wrong, str(wrong)


def test_a_missing_point_is_no_wrong_term(direct, service):
    direct.write("langgap.toml", TOML)
    service.script = lambda _: "Just choose Remove beside the item, and it is gone at once."
    row = {"context": "Help.", "question": "How do I remove it?", "answer": BASKET}
    [done] = direct.ask([row], checks="correct,terms", judge="contains")
    assert (done.passed("correct"), done.passed("terms")) == (False, True)


@pytest.mark.parametrize(
    ("language", "text", "wanted"),
    [
        ("de-CH", "des Warenkorbs", ["Warenkorb"]),
        ("de", "im Online-Warenkorb", ["Warenkorb"]),
        ("de", "das Warenkorbsymbol", ["Warenkorb"]),
        ("de", "Flexibel mit Reflex oder flex", []),
        ("de", "Flexibel mit Reflex, flex oder Flex", ["Flex"]),
        ("en", "A gift card and a cardigan", ["gift card"]),
        ("en", "Two gift cards, a card and a cardigan", ["gift card", "card"]),
        ("ru", "Откройте корзину.", ["корзина"]),
        ("ru", "Товар в корзине.", ["корзина"]),
        ("ar", "أضفه لسلة التسوق", ["سلة التسوق"]),
        ("ar", "سلتك للتسوق بـStarlight Pro", ["سلة التسوق", NAME]),
        ("he", "הוסיפו לעגלת הקניות", ["עגלת קניות"]),
        ("th", "เปิดตะกร้าของคุณ", ["ตะกร้า"]),
        ("ja", "ｶｰﾄを開く", ["カート"]),
        ("zh", "打开购物车里的Starlight Pro", ["购物车", NAME]),
        ("tr", "SEPETİNİZDE Starlight Pro'yu", ["sepet", NAME]),
        ("fi", "Starlight Prossa", [NAME]),
    ],
)
def test_a_term_is_found_in_any_form(language, text, wanted):
    terms = Terms(CONFIG, [language], language, "en")
    assert list(terms.named_in(text, language)) == wanted


@pytest.mark.parametrize(
    ("rules", "wanted"),
    [
        ({"formal": {"rule": "Says Sie."}}, "formal"),
        ({"formal": {"rule": "Says du.", "formality": "informal"}}, "informal"),
        ({"tone": {"rule": "Speaks informally, never with Sie."}}, "informal"),
        ({"tone": {"rule": "Never speaks informally."}}, None),
        ({"legal": {"rule": "Explains how to make a formal complaint."}}, None),
        ({"tone": {"rule": 'Always says "Sie", never du.'}}, "formal"),
        ({"polite": {"rule": "Is polite."}}, "formal"),
        ({"polite": {"rule": "Is polite."}, "informal": {"rule": "Says du."}}, "informal"),
        ({"formal": {"rule": "Says vous.", "languages": ["fr"]}}, None),
    ],
)
def test_a_rule_gives_its_formality(rules, wanted):
    assert Config.model_validate({"checks": rules}).style_in("de-AT").formality == wanted


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('[checks.informal]\nrule = "Du."\nlanguages = ["de-CH"]', "formal and informal ask for"),
        ('[terms.cart]\nde = ["Korb"]', "terms.cart.de: write a term as one text"),
        ('[terms.cart]\nklingonese = "x"', "terms.cart.klingonese: 'klingonese' is not a language"),
        ('[terms.cart]\nde = "keep"', 'terms.cart: for one language, write the term, not "keep"'),
        ('[checks.grounded]\nrule = "Invents nothing."', "this is a built-in check"),
        ('[checks.calm]\nrule = "Is calm."\nlanguages = "de"', "calm.languages: write a list"),
        ("[terms.cart]", 'terms.cart: write "keep", or the term in each language'),
    ],
)
def test_bad_settings_name_the_place(direct, more, message):
    direct.write("langgap.toml", TOML + more)
    with pytest.raises(InputError, match=message):
        load_config()


@pytest.mark.parametrize("obeys", [True, False])
def test_a_pivot_keeps_the_terms_if_its_translator_does(direct, service, deepl, obeys):
    direct.write("langgap.toml", TOML)
    question, reply = "Where is my Starlight Pro?", "It is in the shopping basket."
    texts = {
        question: "Wo ist mein Starlight Pro?",
        "Wo ist mein Starlight Pro?": question,
        reply: "Es ist im Warenkorb." if obeys else "Es ist im Einkaufswagen.",
    }
    deepl.script = lambda seen: [texts[each] for each in seen.texts]
    service.script = lambda seen: "same" if "Compare" in seen.prompt else reply
    dataset = direct.write("qa.jsonl", [{"context": "Help.", "question": question, "answer": "1"}])
    options = QaOptions(
        dataset=dataset,
        models="openai:m",
        judge="none",
        checks="language,terms",
        languages="de",
        context_language="en",
        translation="pivot",
        translator="deepl",
    )
    stages = translate_test, translate_inputs, answer_shard, translate_answers, judge_shard
    rows = pass_through(direct.study(QaStudy, options), *stages)
    assert [row.passed("terms") for row in rows if row.is_answer_translated] == [obeys]
    sent = [(s.body.get("formality"), s.entries[NAME], len(s.entries)) for s in deepl.seen]
    assert sent == [(None, NAME, 5), (None, NAME, 5), ("prefer_more", NAME, 5)]
    assert deepl.seen[1].entries["Warenkorb"] == "shopping basket"
    assert len(deepl.glossaries) == 1
