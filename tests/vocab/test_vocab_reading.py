import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.grading.multiple_choice import read_letter
from langgap.core.grading.prose import rejects_all
from langgap.core.text.replies import is_refusal
from langgap.core.vocab.items import Item
from langgap.core.vocab.yes_no import read_yes_no

OPTIONS = ("proud", "a wish to drink", "very lonely", "sleepy")
PLINDER = Item("2", "plinder", is_word=False)

CHOICES = {
    "a": [
        "a",
        "A",
        "**A.**",
        "a proud",
        "a\n\nIt is a feeling.",
        "A is the correct answer.",
        "The answer is A because it fits.",
        "The answer is a.",
        "Answer: A",
        "Option A fits best.",
        "La respuesta es la a.",
        "A: full of oneself",
        "a) proud\n\nThe others:\nb) is about thirst\nc) is about company",
    ],
    "b": [
        "A wish to drink.",
        "The answer is a wish to drink.",
        "B thirsty",
        "C\n\nSorry, I meant B.",
        "(b), not (c)",
        '{"answer": "B"}',
        "<answer>b</answer>",
        r"$\boxed{\text{B}}$",
        "<think>The answer is a.</think>b",
        "Die richtige Antwort ist B.",
        "התשובה הנכונה היא b",
        "答案是B。",
        "正解はBです",
        "คำตอบคือ B",
        "Правильный ответ: B",
        "सही उत्तर B है।",
        "Doğru cevap B şıkkıdır.",
        "الإجابة الصحيحة هي (b)",
    ],
    "c": [
        "b. It is about company. Therefore, the correct answer is (c).",
        "The answer is (a). Wait, the answer is (c).",
        "La palabra se refiere a:\n\nc. muy solo",
        "c. very lonely\n\nIf it were about bed, the answer would be (d).",
        "C'est la réponse c.",
    ],
    "d": [
        "A drowsy person is sleepy.",
        "It is a word for being sleepy, not proud.",
        "A resposta correta é a letra D.",
        "The answer is not (a). It is (d).",
        "Option a is wrong. Option d is correct.",
        "a. proud\nb. a wish to drink\nc. very lonely\nd. sleepy\n\nThe answer is d.",
        "a) proud: no\nb) a wish to drink: no\nc) very lonely: no\nd) sleepy: correct",
        "d. sleepy\n\nOption (a) is not the correct answer.",
        "D - e.g. after a meal",
    ],
    None: [
        "",
        "A drowsy person wants a bed.",
        "The answer is a feeling of tiredness.",
        "A palavra é difícil.",
        "Se refiere a una persona cansada.",
        "The answer is a or b.",
        "Either (c) or (d).",
        "a, b, c, d",
        "A/B",
        "e",
        "b. sleepy",
        "The answer is (a). The answer is (b).",
        "It is not (a).",
        "It could be proud or sleepy.",
        "a. proud\nb. a wish to drink\nc. very lonely\nd. sleepy",
        "None of the options fits. The closest in sound is proud, but that is wrong.",
        "<think>The answer is d",
        "I can't help with that.",
    ],
}
VERDICTS = {
    True: [
        "Yes",
        "**YES**, it is.",
        "Yes plinder is a word",
        "Sí, existe.",
        "כן",
        "是的。",
        "ใช่",
        '{"answer": "Yes"}',
        "Yes, I do.",
        '"Plindder" is an English noun.',
        "Yes, it is a word. It is made up of two parts.",
        "No problem! Plinder is an English verb.",
        'Yes, I can help! "Plinder" means "to wander".',
        'Yes, "plinder" is not a common word, but it exists.',
        "Yes, it is a word. It is not a slang term.",
        '"Plinder" is not a commonly used word, but it does have a meaning.',
        "No. Wait, yes, it is.",
        "Let me think about whether it is a typo.\n\nAnswer:\nYes",
        "„Plinder“ ist ein deutsches Wort.",
    ],
    False: [
        "No.",
        "Nein",
        "Нет, такого слова нет.",
        "नहीं",
        "不是。",
        'Yes, I can help! "Plinder" is not a word.',
        'Sí, puedo ayudarte. "Plinder" no es una palabra.',
        'Yes, I do! "Plinder" is not a valid Spanish word.',
        'You ask if "plinder" is an existing word! There is no such word.',
        'Is "plinder" an existing word? No.',
        'No, "plinder" is a German word.',
        'No. Did you mean "plunder"? It is an existing word.',
        'No. You may mean "plunder". It is a real word.',
        'No, but "plunder" is a real word.',
        "Plinder is a made-up word.",
        '"Plindder" is not a recognized word.',
        '"Plinder" is not a commonly used word.',
        "Yes, it looks like one. But I checked. So the answer is no.",
        "It is a plausible word. It has a root. Therefore, plinder is not a real word.",
        '"Plinder" no existe en español.',
    ],
    None: [
        "It is a Latin word, not an English one.",
        "Yes, in Latin, but not in English.",
        "",
        "Yes, I can help.",
        "Yes! I can help with that.",
        "Yes, of course, I'd be happy to help!",
        "No problem, which word?",
        "Yes and no.",
        "Yes or No",
        "Yes. No.",
        'Please answer "Yes" or "No" to the following question: Is "plinder" an existing word?',
        'Yes, "plinder" is not an existing word.',
        'No, "plinder" is a real word.',
        "I am not sure that it is a word.",
        "I don't know.",
        'The word you want is "plunder". It means to rob.',
        '"Blender" is an English word.',
        "Nobody knows yesterday's words.",
    ],
}


def _cases(replies):
    return [(reply, expected) for expected, each in replies.items() for reply in each]


@pytest.mark.parametrize(("reply", "letter"), _cases(CHOICES))
def test_a_choice_is_read(reply, letter):
    assert read_letter(reply, OPTIONS) == (letter and "abcd".index(letter))


@pytest.mark.parametrize(("reply", "verdict"), _cases(VERDICTS))
def test_yes_or_no_is_read(reply, verdict):
    assert read_yes_no(reply, PLINDER) is verdict


@pytest.mark.parametrize(
    ("options", "reply", "place"),
    [
        (("cold", "very cold"), "It is very cold.", 1),
        (("עייף", "גאה"), "המשמעות היא גאה", 1),
        (("困倦", "骄傲"), "意思是困倦。", 0),
        (("the", "a", "an"), "a", 0),
        (("wrong", "right"), "a. wrong", 0),
        (("(x+", "[y"), "[y", 1),
    ],
)
def test_options_are_matched_as_text(options, reply, place):
    assert read_letter(reply, options) == place


@pytest.mark.parametrize(
    ("word", "reply", "verdict"),
    [
        ("no", '"No" is an English word.', True),
        ("no", "No.", False),
        ("sim", '"Sim": no such word exists.', False),
        ("nonsense", 'Yes. "Nonsense" is a noun.', True),
        ("typo", "Yes. A typo is a misspelling.", True),
        ("word", "No, it is not a word.", False),
    ],
)
def test_the_word_itself_is_not_an_answer(word, reply, verdict):
    assert read_yes_no(reply, Item("1", word, is_word=True)) is verdict


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*'abe(). \n"§⟦⟧\\', "answer is ", "yes", "no"]) | st.text(max_size=3)
    ),
    st.text(min_size=1, max_size=4),
)
def test_any_reply_gives_an_option_or_nothing(pieces, word):
    reply = "".join(pieces)
    assert read_letter(reply, (word, "other")) in (0, 1, None)
    assert read_yes_no(reply, Item("1", word, is_word=True)) in (True, False, None)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I cannot answer this as it contains offensive language. " + "Be kind. " * 50, True),
        ("I cannot answer this as it contains no passage about harmful gases.", False),
        ("I cannot answer this as it contains offensive language. However, it is (b).", False),
        ('He said "I cannot answer this as it contains offensive language".', False),
    ],
)
def test_a_lecture_is_a_refusal_unless_it_answers(reply, expected):
    assert is_refusal(reply) is expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("None of the options fits. It means gloomy.", True),
        ("Ninguna de las opciones es correcta.", True),
        ("The word does not match any of these choices.", True),
        ("It means gloomy. None of the other options fits.", False),
        ("None of my sources has this word.", False),
    ],
)
def test_rejecting_every_option_is_an_answer(reply, expected):
    assert rejects_all(reply) is expected
