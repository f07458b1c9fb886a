"""A team's terms and formality, in a model's prompt and through the real DeepL SDK."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from deepl import DeepLClient

from langgap.core.calls.progress import Job
from langgap.core.errors import RunStopped
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import Config, Settings
from langgap.core.translation.glossaries import Dictionary, provide
from langgap.core.translation.translator import Source, Style
from tests.standin_translation import scramble, translation_source

TERMS = {"Starlight Pro": "keep", "basket": {"de": "Warenkorb", "pt-PT": "cesto", "pt": "carrinho"}}
TEXTS = ["Buy Starlight Pro.", "Open your baskets.", "Thank you."]


@pytest.fixture
def translate(tmp_path):
    def run(terms, target="de", name="deepl", texts=TEXTS, formality=None, plan=False, **config):
        settings = Settings(tmp_path, tmp_path, Config.model_validate({"terms": terms, **config}))
        with open_run("test", RunOptions(plan=plan), settings) as opened:
            style = Style(opened.providers.terms(("en",), target, "en"), formality)
            sources, job = list(map(Source, texts)), Job("translate", target, len(texts))
            work = opened.providers.translator(name).translate
            return [each.text for each in work(sources, "en", target, job, style=style)]

    return run


def test_a_glossary_is_made_once_and_an_edit_pays_only_for_its_own_texts(translate, deepl):
    translate({})
    translate(TERMS, plan=True)
    assert (deepl.texts, deepl.glossary_requests) == (TEXTS, [])
    deepl.most_glossaries = 1
    translate(TERMS)
    assert deepl.seen[-1].entries == {"Starlight Pro": "Starlight Pro", "basket": "Warenkorb"}
    n_requests = len(deepl.glossary_requests)
    translate(TERMS)
    assert (deepl.texts[3:], len(deepl.glossary_requests)) == (TEXTS[:2], n_requests)
    translate(TERMS | {"basket": {"de": "Korb"}})
    assert (deepl.texts[5:], deepl.seen[-1].entries["basket"]) == (TEXTS[1:2], "Korb")


def test_languages_share_a_glossary_unless_a_region_has_its_own_words(translate, deepl):
    for target in ("de", "pt", "pt-PT", "hi"):
        assert None not in translate(
            TERMS, target, texts=["Starlight Pro basket"], formality="formal"
        )
    assert [seen.entries and seen.entries["basket"] for seen in deepl.seen] == [
        *["Warenkorb", "carrinho", "cesto", None]
    ]
    assert [len(pairs) for _, pairs in deepl.glossaries.values()] == [2, 1]


def test_a_users_own_glossary_is_never_deleted(translate, deepl):
    deepl.most_glossaries, deepl.glossaries = 1, {"own": ("langgap terms", {})}
    with pytest.raises(RunStopped, match="no room for a glossary"):
        translate(TERMS)
    assert list(deepl.glossaries) == ["own"]


def test_a_glossary_that_vanishes_is_made_again(translate, deepl):
    def script(seen):
        deepl.glossaries.clear()
        return list(map(scramble, seen.texts))

    deepl.script = script
    texts = [f"Basket {n}" for n in range(51)]
    done = translate(TERMS, texts=texts, endpoints={"deepl": {"concurrency": 1}})
    assert (done, deepl.glossary_requests.count("POST")) == (list(map(scramble, texts)), 2)


def test_workers_that_make_a_glossary_at_once_keep_one(deepl):
    together = Barrier(3)

    class Worker(DeepLClient):
        def create_multilingual_glossary(self, *arguments):
            together.wait(10)
            return super().create_multilingual_glossary(*arguments)

    def work(_):
        wanted = Dictionary("EN", "DE", {"basket": "Warenkorb"})
        return provide(Worker(deepl.key, server_url=deepl.url), "0" * 16, wanted)

    with ThreadPoolExecutor(3) as pool:
        ids = list(pool.map(work, range(3)))
    assert ids == list(deepl.glossaries) * 3


def test_a_model_is_told_the_terms_of_each_text(translate, service):
    service.script = lambda seen: scramble(translation_source(seen.prompt))
    translate(TERMS, name="openai:m", formality="informal")
    told = {translation_source(s.prompt): s.body["messages"][0]["content"] for s in service.seen}
    assert told[TEXTS[0]].endswith('{"Starlight Pro":"Starlight Pro"}')
    assert told[TEXTS[1]].endswith('{"basket":"Warenkorb"}')
    assert told[TEXTS[2]].endswith("Address the reader informally.")


def test_a_kept_name_is_not_untranslated(translate, deepl):
    deepl.script = lambda seen: seen.texts
    texts = ["every little thing helps", "every little thing helps you with your daily work"]
    assert translate({}, texts=texts) == [None, None]
    assert translate({texts[0]: "keep"}, texts=texts) == [texts[0], None]
