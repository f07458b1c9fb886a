import json
import logging
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest

from langgap.core.calls.cache import Cache, Sqlite
from langgap.core.documents.document import Passage
from langgap.core.errors import InputError, RunStopped
from langgap.core.models.local.encoder import DEFAULT_ENCODER, Encoder
from langgap.core.retrieval import Index, split_pages
from langgap.core.store.layout import Store

needs_local = pytest.mark.skipif(not find_spec("torch"), reason="needs the local extra")
REPORT = [
    "The board met six times, and approved the accounts.",
    "Our factories drew less water from the river than last year.",
    "We hired 300 engineers in Oslo.",
]


def numbered(texts):
    return [Passage(number, text) for number, text in enumerate(texts, 1)]


def pages_for(index, question, language):
    return [passage.page for passage in index.rank(question, language)]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    with closing(Cache(Sqlite(Store(tmp_path_factory.mktemp("store"))))) as cache:
        yield cache


@pytest.fixture(scope="module")
def encoder(cache):
    return Encoder(DEFAULT_ENCODER, cache, threading.Event())


def save_tiny_encoder(folder, seed=0):
    """Save a random BERT of 16 positions. As a masked model it has no pooler."""
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b"]
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 12, "intermediate_size": 12, "max_position_embeddings": 16}
    BertForMaskedLM(BertConfig(vocab_size=7, num_hidden_layers=1, **sizes)).save_pretrained(folder)
    return str(folder)


def test_passages_keep_their_pages_and_none_is_blank():
    pages = [Passage(2, "One two.\n\nThree four."), Passage(3, " \n"), Passage(7, "Five.")]
    wanted = [Passage(2, "One two."), Passage(2, "Three four."), Passage(7, "Five.")]
    assert split_pages(pages, 12) == wanted


@pytest.mark.parametrize(
    ("language", "question", "other", "wanted"),
    [
        ("en", "Which factory?", "Which of them?", "Two factories closed."),
        ("de-AT", "Welches Haus?", "Die Bäume blühen.", "In den Häusern."),
        ("en", "CO2?", "Less water.", "Less CO₂."),
        ("en", "Is it 3.5?", "From 3 to 5.", "It rose by 3.5."),
        ("zh", "上海有多少人？", "海上有风。", "上海有雨。"),
        ("zh", "GDP是多少", "今天下雨。", "中国的GDP增长了。"),
        ("ja", "コーヒーの値段は？", "東京に行きます。", "毎朝コーヒーを飲む。"),
        ("ko", "서울은 어디?", "부산에 간다.", "서울에서 산다."),
        ("th", "เมืองหลวงคืออะไร", "ฝนตกหนักมาก", "กรุงเทพเป็นเมืองหลวงของไทย"),
        ("he", "היכן המפעל?", "ירד גשם.", "עובדים במפעלים."),
        ("ar", "أين مصنع؟", "نزل المطر.", "والمصنع كبير."),
        ("uk", "Де фабрика?", "Іде дощ.", "На фабриці."),
    ],
)
def test_words_are_found_in_any_script_and_form(language, question, other, wanted):
    assert pages_for(Index(numbered([other, wanted]), language), question, language) == [2, 1]


@pytest.mark.parametrize("texts", [[], [""], ["?!", "…"], ["", "one"], REPORT])
@pytest.mark.parametrize("question", ["", "What is it?", "zebra"])
def test_with_nothing_to_go_by_passages_keep_their_order(texts, question):
    assert Index(numbered(texts), "en").rank(question, "en") == numbered(texts)


def test_searching_logs_nothing(caplog):
    with caplog.at_level(logging.DEBUG):
        assert pages_for(Index(numbered(REPORT), "en"), "rivers", "en") == [2, 1, 3]
    assert not caplog.records


@pytest.mark.parametrize(
    ("file", "language"),
    [("xquad/xquad.zh.json", "zh"), ("xquad/xquad.th.json", "th"), ("heq/val v1.1.json", "he")],
)
def test_real_questions_find_their_paragraph(real_data, file, language):
    articles = json.loads((real_data / "raw" / file).read_bytes())["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    index = Index(numbered(paragraph["context"] for paragraph in paragraphs), language)
    is_found = [
        number in pages_for(index, paragraph["qas"][0]["question"], language)[:5]
        for number, paragraph in enumerate(paragraphs, 1)
    ]
    assert np.mean(is_found) > 0.9


@pytest.mark.model
@needs_local
def test_questions_in_other_languages_find_their_pages_from_several_threads(encoder):
    index = Index(numbered(REPORT), "en", encoder)
    asked = [
        ("工厂用了多少水？", "zh"),
        ("כמה מהנדסים גויסו?", "he"),
        ("Wie oft tagte der Vorstand?", "de"),
    ]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda pair: pages_for(index, *pair)[0], asked)) == [2, 3, 1]


@pytest.mark.model
@needs_local
def test_meaning_is_found_at_the_end_of_a_long_passage(encoder):
    long = f"{REPORT[0]} " * 50 + f"{REPORT[1]} " * 8
    index = Index(numbered(["Our offices used more power.", "", long]), "en", encoder)
    assert pages_for(index, "工厂用了多少水？", "zh")[0] == 3


@pytest.mark.model
@needs_local
def test_vectors_are_the_unit_mean_of_tokens_whatever_the_batch(cache, tmp_path):
    from transformers import AutoModel, AutoTokenizer

    folder = save_tiny_encoder(tmp_path)
    texts = ["a", "b a b b", "a", "a b " * 50]
    vectors = Encoder(folder, cache, threading.Event()).embed(texts)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    for text, vector in zip(texts, vectors, strict=True):
        inputs = tokenizer(text, truncation=True, max_length=16, return_tensors="pt")
        mean = model(**inputs).last_hidden_state[0].mean(dim=0).detach().numpy()
        assert vector == pytest.approx(mean / np.linalg.norm(mean), abs=1e-5)


@pytest.mark.model
@needs_local
def test_vectors_are_cached_by_text_and_by_the_models_content(cache, tmp_path, monkeypatch):
    def embed(folder, text):
        return Encoder(str(folder), cache, threading.Event()).embed([text])

    first = embed(save_tiny_encoder(tmp_path / "model"), "a b")
    shutil.copytree(tmp_path / "model", tmp_path / "copy")
    assert not np.allclose(embed(tmp_path / "model", "b a"), first)
    assert not np.allclose(embed(save_tiny_encoder(tmp_path / "model", seed=1), "a b"), first)
    monkeypatch.delattr("langgap.core.models.local.encoder.Embedder")
    assert (embed(tmp_path / "copy", "a b") == first).all()


@pytest.mark.model
@needs_local
def test_a_model_of_the_wrong_kind_is_refused_at_first_use(cache, tmp_path):
    save_tiny_encoder(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    encoder = Encoder(str(tmp_path), cache, threading.Event())
    assert Index([], "en", encoder).rank("Why?", "en") == []
    with pytest.raises(InputError, match="gpt2 model, not a text encoder"):
        encoder.embed(["a"])


@pytest.mark.model
@needs_local
def test_a_halted_run_embeds_nothing(cache):
    halt = threading.Event()
    halt.set()
    with pytest.raises(RunStopped):
        Encoder(DEFAULT_ENCODER, cache, halt).embed(["a"])


@pytest.mark.parametrize(
    ("language", "question", "texts"),
    [
        (
            "de",
            "Welche Frist gilt für die Kündigung?",
            [
                "Die Frist für eine Rücksendung ist zwei Wochen.",
                "Für die Lieferung gilt ein Aufpreis.",
                "Die Kündigungsfrist beträgt sechs Wochen.",
            ],
        ),
        (
            "nl",
            "Hoe hoog zijn de verzendkosten?",
            ["De winkel is hoog.", "Wij zijn open.", "Verzenden is gratis, zonder kosten."],
        ),
    ],
)
def test_a_word_is_found_within_a_compound_and_a_compound_by_its_words(language, question, texts):
    assert pages_for(Index(numbered(texts), language), question, language)[0] == 3
