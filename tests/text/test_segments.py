import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.text.segments import around_code, is_code, sentences, split_text

TEXTS = st.text(
    st.sampled_from('aB3 .!?,\n\r\t"»。中ก้ि\u200d\u00a0') | st.characters(), max_size=80
)


def n_bytes(text):
    return len(text.encode(errors="replace"))


def erratic(text):
    """Like a count of tokens, it can fall as the text grows."""
    return len(text) + 3 * (len(text) % 3 == 2)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, st.integers(4, 30), st.sampled_from([len, n_bytes, erratic]))
def test_pieces_fit_and_join_back(text, limit, size):
    pieces = split_text(text, limit, size)
    assert "".join(pieces) == text
    assert all(piece and size(piece) <= limit for piece in pieces)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS)
def test_sentences_join_back_and_keep_their_white_space(text):
    found = sentences(text)
    assert "".join(found) == text
    assert not any(sentence[0] in " \n" for sentence in found[1:])


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Smith paid 3.14 dollars. |Was it enough? |No!\n|It was not.",
        "J. K. Rowling left the U.S. Army, e.g. in 1990. |It cost $3.50. |See Fig. 2.",
        'He said "Stop." |"Why?" she asked. |Well... maybe.',
        "A heading\r\n\r\n|A line\nthat is wrapped.",
        "Am 3. Oktober kam er. |„Gut.“ |Dann ging er.",
        "« Pourquoi ? » |Il part.",
        "他说：“走吧。”|真的吗？！|值是３．１４。",
        "هل أنت هنا؟ |نعم. |شكرا",
        "הוא בא. |היא הלכה.",
        "वह आया। |वह गई।",
        "Նա եկավ։ |Նա գնաց։",
        "መጣ። |ሄደች።",
        "Πού είναι; |Εδώ.",
        "เด็ก ๆ มา 5 คน |ฝนตกหนัก",
    ],
)
def test_sentences_end_in_any_script(marked):
    assert sentences(marked.replace("|", "")) == marked.split("|")


@pytest.mark.parametrize(
    ("marked", "limit"),
    [
        ("One.\n\n|Two. Three. Four.", 20),
        ("One. Two. |Three\nand four", 20),
        ("one\n|two, three four", 16),
        ("one, |two three four", 16),
        ("一二三，|四五六七", 6),
        ("one two |three", 10),
        ("at |5\u00a0km", 5),
        ("a|e\u0301|b", 2),
        ("ab|👩\u200d🔬|🇫🇷", 4),
        ("น้ำ|น้ำ", 5),
    ],
)
def test_a_cut_falls_at_the_best_border_in_reach(marked, limit):
    assert split_text(marked.replace("|", ""), limit) == marked.split("|")


def test_a_character_over_the_limit_stands_alone():
    assert split_text("a中b", 2, n_bytes) == ["a", "中", "b"]


@pytest.mark.parametrize("unit", ["word ", "x", " ", ".", "A b. ", "a\n\n" + "b " * 60])
def test_the_text_measured_grows_only_with_the_text(unit):
    text = unit * (20_000 // len(unit))
    measured = []
    split_text(text, 25, lambda piece: measured.append(len(piece)) or len(piece) // 4)
    assert sum(measured) < 30 * len(text)


@pytest.mark.parametrize("language", ["en", "de", "ar", "hi", "th", "zh"])
def test_few_real_answers_are_cut_in_two(real_data, language):
    data = json.loads((real_data / f"raw/xquad/xquad.{language}.json").read_bytes())["data"]
    is_whole = []
    for paragraph in (paragraph for article in data for paragraph in article["paragraphs"]):
        pieces = split_text(paragraph["context"], 400)
        for question in paragraph["qas"]:
            is_whole.append(any(question["answers"][0]["text"] in piece for piece in pieces))
    assert sum(is_whole) > 0.98 * len(is_whole)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("a\n```\nb\n\nc\n```\nd\n~~~ js\ne\n~~~~\n", ["```\nb\n\nc\n```", "~~~ js\ne\n~~~~"]),
        ("a\r\n```\r\nb\r\n```\r\nc", ["```\r\nb\r\n```"]),
        ("1. ```sh\n   ls\n   ```\n2. b", ["1. ```sh\n   ls\n   ```"]),
        ("> a\n> ```\n> ls\n> ```\n> b", ["> ```\n> ls\n> ```"]),
        ("Run: ```sh\nls\n```\nThen: ```\ncd\n```", ["```sh\nls\n```", "```\ncd\n```"]),
        ("a\n\n```\ncut off", ["```\ncut off"]),
        ("the end of some code\n```\n\nProse.\n\n```\nls\n```", ["```\nls\n```"]),
        ("Use ```ls``` here.\nAnd ```cd```\nthere.", []),
        ("FAQ\n~~~\n\nProse.\n\nReturns\n~~~~~~~\nProse.", []),
        ("Title\n~~~~~\nProse.\n\nOther\n~~~~~\nProse.", []),
        ("Run:\n~~~\nls\n~~~\nProse.", ["~~~\nls\n~~~"]),
        ("Run:\n```sh\nls```\nProse.\n```\ncd ```\nProse.", ["```sh\nls```", "```\ncd ```"]),
        ("```sh\nls\n``` Then go on.", ["```sh\nls\n```"]),
        ("```rs\n/// ```\nf()\n```\nProse.", ["```rs\n/// ```\nf()\n```"]),
        ("````md\nRun: ```\nls```\n````\nProse.", ["````md\nRun: ```\nls```\n````"]),
    ],
)
def test_fenced_code_is_told_from_prose(text, code):
    parts = around_code(text)
    assert "".join(parts) == text
    assert list(filter(is_code, parts)) == code
