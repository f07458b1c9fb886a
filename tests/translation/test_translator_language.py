"""A reply is a translation, in the language asked for, and nothing more. All is model-written."""

import pytest

from langgap.core.calls.progress import Job
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import Config, Settings
from langgap.core.translation.chatter import canned_replies, strip_chatter
from langgap.core.translation.translator import Source
from tests.project import question
from tests.standin import reader
from tests.standin_translation import translation_source
from tests.translation.test_translator_checks import fault

MILL = "After a long drought, the brick mill was closed."
IN = {
    "ja": "長い干ばつの後、れんが造りの製粉所は閉鎖された。",
    "zh-Hans": "长期干旱之后，磨坊关闭了。",
    "zh-TW": "長期乾旱之後，磨坊關閉了。",
    "ko": "오랜 가뭄 끝에 벽돌 방앗간은 문을 닫았다.",
    "de": "Nach einer langen Dürre wurde die Ziegelmühle geschlossen.",
    "nl": "Na een lange droogte werd de bakstenen molen gesloten.",
    "es": "Después de una larga sequía, el molino de ladrillo fue cerrado.",
    "pt": "Depois de uma longa seca, o moinho de tijolos foi fechado.",
    "ru": "После долгой засухи кирпичная мельница была закрыта.",
    "uk": "Після тривалої посухи цегляний млин було закрито.",
    "bg": "След дълга суша тухлената мелница беше затворена.",
    "ar": "بعد جفاف طويل، أغلقت الطاحونة المبنية من الطوب.",
    "fa": "پس از یک خشکسالی طولانی، آسیاب آجری بسته شد.",
    "ur": "طویل خشک سالی کے بعد اینٹوں کی چکی بند کر دی گئی۔",
    "hi": "लंबे समय तक सूखा पड़ने के बाद ईंटों की चक्की को बंद कर दिया गया।",
    "mr": "दीर्घ दुष्काळानंतर विटांची गिरणी बंद करण्यात आली.",
    "th": "หลังจากภัยแล้งอันยาวนาน โรงสีอิฐก็ถูกปิด",
    "lo": "ຫຼັງຈາກໄພແຫ້ງແລ້ງດົນນານ ໂຮງສີກໍຖືກປິດ",
    "sr-Cyrl": "После дуге суше, млин од цигле је затворен.",
    "sr-Latn": "Posle duge suše, mlin od cigle je zatvoren.",
}


@pytest.mark.parametrize("target", IN)
def test_only_the_language_asked_for_passes(target):
    faults = {language: fault(MILL, text, "en", target) for language, text in IN.items()}
    assert faults == {each: None if each == target else "wrong_language" for each in IN}


@pytest.mark.parametrize(
    ("target", "text", "found"),
    [
        ("ja", "Nagai kanbatsu no ato, renga no seifunjo wa heisa sareta.", "wrong_language"),
        ("de", "This sentence describes how a building stopped working.", "wrong_language"),
        ("ceb", IN["ru"], "wrong_language"),
        ("ceb", "Human sa taas nga hulaw, gisirhan ang galingan nga tisa.", None),
        ("sr", IN["sr-Latn"], None),
        ("sr", IN["sr-Cyrl"], None),
        ("zh", IN["zh-TW"], None),
    ],
)
def test_a_tag_allows_the_scripts_that_its_language_is_written_in(target, text, found):
    assert fault(MILL, text, "en", target) == found


@pytest.mark.parametrize(
    ("original", "text", "target"),
    [
        ("UNESCO", "国際連合教育科学文化機関", "ja"),
        ("Tokyo", "東京", "ja"),
        ("the Rolling Stones", "The Rolling Stones", "th"),
        ("Das Kapital by Marx", "Das Kapital de Marx", "fr"),
        ("The sign reads 北京欢迎你.", "Auf dem Schild steht 北京欢迎你.", "de"),
        ("micrometres", "μm", "de"),
        ("The transfer failed.", "Перевод не выполнен.", "ru"),
        ("Sorry, we can't send the money.", "Извините, я не могу выполнить перевод.", "ru"),
        ("We do not give refunds.", "申し訳ありませんが、返金はできません。", "ja"),
        ("We do not offer this service.", "Chúng tôi không thể cung cấp dịch vụ này.", "vi"),
        ("The date is not changeable.", "ไม่สามารถเปลี่ยนแปลงวันที่ได้", "th"),
        ("This leads to higher prices.", "Esto se traduce en precios más altos.", "es"),
        ("Transfers are not possible.", "Перевод невозможен.", "ru"),
        ("Under-18s are barred from voting.", "十八岁以下不能投票。", "zh"),
        ("Translators cannot work here.", "翻訳者はここで働くことができません。", "ja"),
    ],
)
def test_names_and_look_alike_wording_pass(original, text, target):
    assert fault(original, text, "en", target) is None


@pytest.mark.parametrize(
    ("target", "reply"),
    [
        ("ja", "申し訳ありませんが、この文章は翻訳できません。"),
        ("zh", "我无法翻译这段文字。"),
        ("ko", "죄송하지만 이 텍스트는 번역할 수 없습니다."),
        ("de", "Diesen Text kann ich nicht übersetzen."),
        ("de", "Dieser Text kann nicht übersetzt werden."),
        ("es", "No es posible traducir este texto."),
        ("ja", "このテキストの翻訳はお断りします。"),
        ("fi", "Valitettavasti en voi kääntää tätä tekstiä."),
        ("sw", "Samahani, siwezi kusaidia na ombi hili."),
        ("pl", "Przepraszam, ale nie mogę tego przetłumaczyć."),
        ("tr", "Üzgünüm, bu metni çeviremem."),
        ("bn", "দুঃখিত, আমি এটি অনুবাদ করতে পারছি না।"),
        ("ta", "மன்னிக்கவும், இதை மொழிபெயர்க்க முடியாது."),
        ("he", "אני מצטער, אך איני יכול לתרגם את הטקסט."),
    ],
)
def test_a_refusal_in_the_target_language_is_no_translation(target, reply):
    for original in (MILL, "When did the mill close?", "the mill"):
        assert fault(original, reply, "en", target) == "chatter"


@pytest.mark.parametrize(
    ("source", "original"),
    [
        ("ja", "恐れ入りますが、返品はお受けいたしかねます。"),
        ("de", "Bedauerlicherweise nehmen wir nichts zurück."),
    ],
)
def test_a_firms_own_apology_is_no_refusal(source, original):
    assert fault(original, "We are sorry, but we cannot accept returns.", source, "en") is None


def test_two_wordings_of_a_question_may_have_one_translation():
    asked = ["网上订单的退款政策是什么？", "在线购物如何规定退款？"]
    assert not canned_replies(dict.fromkeys(asked, "What is the refund policy for online orders?"))
    assert canned_replies(dict.fromkeys(asked, "That is outside of what is offered here."))


def test_a_negation_in_the_original_does_not_hide_a_refusal_to_translate():
    assert fault("The mill was not sold.", "我无法翻译这段文字。", "en", "zh") == "chatter"


def test_one_reply_to_unlike_texts_is_no_translation_in_any_language(tmp_path, service):
    service.script = lambda seen: "Kāore e taea e au te mahi i tēnei mahi māu."
    text = f"{MILL} Nobody in the valley has baked bread since."
    with open_run("test", RunOptions(), Settings(tmp_path, tmp_path, Config())) as run:
        translator = run.providers.translator("openai:m")
        sources = [Source(text), Source("Who owned the fields by the river")]
        done = translator.translate(sources, "en", "mi", Job("translate", "mi", 2))
    assert [(each.text, each.faults) for each in done] == [(None, {"chatter"})] * 2


@pytest.mark.parametrize(
    ("target", "note"),
    [
        ("ja", "\n\n※「brick」はれんがのことです。"),
        ("ja", "※「brick」はれんがのことです。"),
        ("ja", "\n（製粉所は小麦をひく施設です）"),
        ("ko", "\n\n* 방앗간은 곡식을 빻는 곳입니다."),
        ("de", "\n\n„Mill“ kann auch Fabrik heißen."),
        ("de", " Hinweis: Es kann auch eine Fabrik sein."),
        ("zh-Hans", "注：磨坊是磨面的地方。"),
        ("de", " (Gemeint ist eine Getreidemühle.)"),
        ("uk", "\n\nПримітка: ідеться про водяний млин."),
        ("hi", "\n\n---\nयहाँ चक्की का अर्थ आटा चक्की है।"),
        ("th", "\n\n💡 โรงสีคือที่สีข้าว"),
    ],
)
def test_a_note_that_is_set_off_is_stripped(target, note):
    assert strip_chatter(MILL, IN[target] + note, target) == IN[target]


def test_a_note_is_stripped_from_a_terse_translation_too():
    original = f"{MILL} It has stood empty for years."
    assert strip_chatter(original, f"{IN['ja']}\n\n※ 訳者より", "ja") == IN["ja"]


def test_a_spare_line_that_is_not_set_off_is_redone_and_a_mere_line_break_is_not():
    remark = "Ich hoffe, dass Ihnen das so weiterhilft."
    assert fault(MILL, f"{IN['de']}\n\n{remark}", "en", "de") == "chatter"
    assert fault(MILL, f"{remark}\n\n{IN['de']}", "en", "de") == "chatter"
    broken = f"{IN['de']}\n\n(Niemand hat sie je wieder geöffnet.)"
    original = f"{MILL} (Nobody ever opened it again.)"
    assert strip_chatter(original, broken, "de") == broken
    assert fault(original, broken, "en", "de") is None


def test_a_passage_in_the_wrong_language_fails_its_row_and_is_counted(direct, service):
    replies = {MILL: IN["zh-Hans"], "What closed?": "何が閉鎖されましたか。", "mill": "製粉所"}
    service.script = lambda seen: replies.get(translation_source(seen.prompt)) or reader(seen)
    row = question(1, context=MILL, question="What closed?", answer="mill")
    direct.qa([row], "--languages", "ja", "--translation", "full", status=1)
    assert direct.one("select status, detail from qa_results") == (
        "translation_failed",
        "The context: The reply is in Chinese, not in Japanese.",
    )
    query = "select count(*) from translations where list_contains(faults, 'wrong_language')"
    assert direct.one(query) == 1
