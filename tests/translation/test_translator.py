"""The real OpenAI and DeepL SDKs against stand-ins."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pytest
from aiohttp import web

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError, RunStopped
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import Config, Settings
from langgap.core.translation.translator import Source
from tests.standin import completion, error
from tests.standin_translation import DeepLStandIn, deepl_error, scramble, translation_source

SENTENCES = [f"The river flows past house {1001 + 2 * n} in the old town." for n in range(120)]
SHORT = " ".join(SENTENCES[:8])
LONG = "\n\n".join(" ".join(SENTENCES[n : n + 40]) for n in (0, 40, 80))
CHINESE = "这条河流经老城区的每一座房子。"


@pytest.fixture
def opened(tmp_path):
    """Open a translator in a run of its own. The runs of one test share a cache."""

    @contextmanager
    def open_translator(name, **config):
        settings = Settings(tmp_path, tmp_path, Config.model_validate(config))
        with open_run("test", RunOptions(), settings) as run:
            yield run.providers.translator(name)
            if "deepl" in config.get("models", {}):  # Only then is the warehouse read.
                run.publish()

    return open_translator


@pytest.fixture
def translate(opened):
    def run(name, texts, pair="en de", *, single_call=False, **config):
        sources = [Source(text) if isinstance(text, str) else text for text in texts]
        job = Job("translate", pair.split()[1], len(texts))
        with opened(name, **config) as translator:
            translator.check(*pair.split())
            return translator.translate(sources, *pair.split(), job, single_call=single_call)

    return run


@pytest.fixture
def model(service):
    """A chat model whose `reply` gets just the text to translate."""
    service.reply = scramble
    service.script = lambda seen: service.reply(translation_source(seen.prompt))
    return service


@pytest.fixture
def deepl(monkeypatch):
    with DeepLStandIn() as server:
        monkeypatch.setenv("DEEPL_SERVER_URL", server.url)
        monkeypatch.setenv("DEEPL_AUTH_KEY", server.key)
        yield server


def sent(model):
    return [translation_source(seen.prompt) for seen in model.seen]


def test_a_long_text_goes_once_in_pieces_and_keeps_its_paragraphs(translate, model):
    for _ in range(2):
        first, number, second = translate("openai:m", [LONG, "1,984", LONG])
        assert (first.text, first.faults, first) == (scramble(LONG), frozenset(), second)
        assert (number.text, number.call_ids) == ("1,984", ())
    assert len(first.call_ids) == len(model.seen) > 2
    assert sum(map(len, sent(model))) <= len(LONG)


def test_pieces_and_replies_fit_a_small_window(translate, model):
    config = {"openai:m": {"context_window": 2000}}
    assert translate("openai:m", [LONG], "en th", models=config)[0].text == scramble(LONG)
    for seen in model.seen:
        n_prompt = sum(len(message["content"]) for message in seen.body["messages"]) / 3
        assert len(seen.prompt) < seen.body["max_completion_tokens"] <= 2000 - n_prompt


@pytest.mark.parametrize(
    ("text", "pair", "reply", "joined"),
    [
        (" ".join(SENTENCES[:2]), "en zh", "河流流经老城1001、1003号。", "{0}{0}"),
        (CHINESE * 2, "zh en", SENTENCES[0], "{0} {0}"),
        (f"{CHINESE}\n\n42\n\n{CHINESE}", "zh en", SENTENCES[0], "{0}\n\n42\n\n{0}"),
    ],
)
def test_sentences_are_spaced_as_the_target_script_does(
    translate, model, text, pair, reply, joined
):
    model.reply = lambda _: reply
    [done] = translate("openai:m", [text], pair, models={"openai:m": {"context_window": 512}})
    assert done.text == joined.format(reply)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda text: completion(scramble(text)[:-9], "length"), "chopped"),
        (lambda text: completion(None, "length"), "chopped"),
        (lambda text: scramble(text)[: len(text) // 8], "chopped"),
        (lambda text: "", "empty"),
        (lambda text: text, "untranslated"),
        (lambda text: scramble(text).replace("1003", ""), "numbers_lost"),
        (lambda text: "I'm sorry, but I can't help with that.", "chatter"),
        (lambda text: error(400, "context_length_exceeded"), "call_failed"),
    ],
)
def test_a_faulty_piece_is_redone_smaller_and_then_given_up(translate, model, damage, fault):
    model.reply = lambda text: damage(text) if len(text) > 120 else scramble(text)
    fixed = {name: {"reasoning_tokens": 0} for name in ("openai:m", "openai:other")}
    [mended] = translate("openai:m", [SHORT], models=fixed)
    assert (mended.text, mended.faults, mended.detail) == (scramble(SHORT), {fault}, None)
    assert len(mended.call_ids) == len(model.seen)

    model.seen.clear()
    model.reply = damage
    failed, unsplit = translate("openai:other", [SHORT, SENTENCES[1]], models=fixed)
    assert (failed.text, failed.faults, unsplit.text) == (None, {fault}, None)
    assert failed.detail
    assert len(sent(model)) == len(set(sent(model)))
    assert sum(map(len, sent(model))) <= 4 * len(SHORT)


def test_chatter_and_a_filtered_call_are_not_sent_again(translate, model):
    model.reply = lambda text: (
        error(400, "content_filter") if text == SHORT[:99] else f"Translation:\n{scramble(text)}"
    )
    stripped, filtered = translate("openai:m", [SHORT, SHORT[:99]])
    assert (stripped.text, stripped.faults) == (scramble(SHORT), {"chatter"})
    assert (filtered.text, filtered.faults) == (None, {"call_failed"})
    assert len(model.seen) == 2


def test_a_hint_guides_the_model_and_must_not_come_back(translate, model):
    source = Source("the bank", "Where does the {river} end?")
    assert translate("openai:m", [source])[0].text == scramble("the bank")
    assert source.hint in model.seen[0].body["messages"][0]["content"]
    model.reply = lambda _: "Wo endet der Fluss? Am Ufer"
    assert translate("openai:other", [source])[0].text is None


def test_the_papers_single_call_keeps_a_chopped_reply(translate, model):
    model.reply = lambda text: completion(scramble(text[: len(text) // 4]), "length")
    [done] = translate("openai:m", [LONG], single_call=True)
    assert [seen.prompt for seen in model.seen] == [
        f"Please translate the following text to German: {LONG}"
    ]
    assert (done.text, done.faults) == (scramble(LONG[: len(LONG) // 4]).strip(), {"chopped"})
    assert done.chopped_share == pytest.approx(0.75, abs=0.01)


def test_deepl_gets_each_text_once_within_both_limits(translate, deepl):
    def translated(text):
        return scramble(text).replace("แม่น้ำไหลผ่านเมืองเก่า", "Der Fluss fließt durch die Stadt.")

    deepl.script = lambda seen: list(map(translated, seen.texts))
    texts = [*SENTENCES, *(f"{n} {'แม่น้ำไหลผ่านเมืองเก่า ' * 60}end" for n in range(40))]
    assert [done.text for done in translate("deepl", texts)] == list(map(translated, texts))
    assert sorted(deepl.texts) == sorted(texts)
    assert max(len(seen.texts) for seen in deepl.seen) == 50
    assert 120_000 < max(seen.n_bytes for seen in deepl.seen) <= 128 * 1024

    deepl.seen.clear()
    translate("deepl", texts[::-3])
    assert (deepl.seen, deepl.n_language_requests) == ([], 1)


def test_threads_share_what_is_in_flight(opened, deepl):
    async def slowly(seen):
        await asyncio.sleep(0.1)
        return [scramble(text) for text in seen.texts]

    def work(start):
        sources = [Source(text) for text in SENTENCES[start : start + 30]]
        return [done.text for done in translator.translate(sources, "en", "de", Job("t", "de", 1))]

    deepl.script = slowly
    with opened("deepl") as translator, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, (0, 10, 20, 30)))
    assert results[2] == [scramble(text) for text in SENTENCES[20:50]]
    assert sorted(deepl.texts) == SENTENCES[:60]


def test_deepl_gets_the_hint_as_context_and_is_priced_without_it(translate, deepl, tmp_path):
    sources = [Source("bank", "Where is the money?"), Source("bank", "Where is the boat?")]
    translate("deepl", sources, models={"deepl": {"character_price": 25}})
    assert {seen.context for seen in deepl.seen} == {source.hint for source in sources}
    with duckdb.connect(tmp_path / "warehouse.duckdb", read_only=True) as db:
        totals = db.execute("select sum(characters), sum(cost) from costs").fetchone()
    assert totals == (8, pytest.approx(8 * 25 / 1e6))


@pytest.mark.parametrize(
    ("pair", "codes"),
    [
        ("he en", "HE EN-US"),
        ("pt-BR en-AU", "PT EN-GB"),
        ("en-GB pt", "EN PT-BR"),
        ("no pt-PT", "NB PT-PT"),
        ("zh-Hant es-MX", "ZH ES-419"),
        ("es zh-TW", "ES ZH-HANT"),
    ],
)
def test_language_variants_get_deepls_codes(translate, deepl, pair, codes):
    translate("deepl", ["river"], pair)
    assert [deepl.seen[0].body[name] for name in ("source_lang", "target_lang")] == codes.split()


@pytest.mark.parametrize("has_new_list", [True, False])
@pytest.mark.parametrize(
    ("language", "code"),
    [("fr-CA", "FR-CA"), ("de-CH", "DE-CH"), ("it-CH", "IT-CH"), ("de-AT", "DE"), ("fa-AF", "PRS")],
)
def test_any_variant_of_the_accounts_is_used(translate, deepl, language, code, has_new_list):
    deepl.has_new_list = has_new_list
    deepl.languages.append("IT")
    (deepl.unlisted if has_new_list else deepl.languages).extend(["FR-CA", "DE-CH", "IT-CH"])
    deepl.unlisted.append("PRS")
    translate("deepl", ["river"], f"en {language}")
    assert deepl.seen[0].body["target_lang"] == code


def test_a_variant_shares_its_translations_only_while_deepl_lacks_it(translate, deepl):
    def targets(*languages):
        for language in languages:
            assert translate("deepl", ["river"], f"en {language}")[0].text
        return [seen.body["target_lang"] for seen in deepl.seen]

    assert targets("fr", "fr-CA", "fr-FR", "de", "de-CH") == ["FR", "DE"]
    deepl.languages += ["FR-CA", "DE-DE"]
    assert targets("fr-CA", "de-DE") == ["FR", "DE", "FR-CA"]
    deepl.may_list = False
    assert targets("fr-CA", "de-CH") == ["FR", "DE", "FR-CA"]


def test_without_a_list_canadian_french_is_still_asked_for(translate, deepl):
    deepl.languages = None
    translate("deepl", ["river"], "en fr-CA")
    assert deepl.seen[0].body["target_lang"] == "FR-CA"


CODE = "\n\n".join(f"    retry({n})  # Try it again. And again." for n in range(200))


@pytest.mark.parametrize("name", ["deepl", "openai:m"])
@pytest.mark.parametrize(
    "block",
    [f"```python\n{CODE}\n```", f"  ~~~\n{CODE}\n  ~~~", "````md\n```sh\nls\n```\n````"],
    ids=["backticks", "tildes", "nested"],
)
def test_fenced_code_is_kept_and_not_sent(translate, deepl, model, name, block):
    first, last = SENTENCES[:2]
    around, alone = translate(name, [f"{first}\n\n{block}\n{last}", block])
    assert around.text == f"{scramble(first)}\n\n{block}\n{scramble(last)}"
    assert (alone.text, alone.call_ids, alone.faults) == (block, (), frozenset())
    assert sorted(deepl.texts + sent(model)) == [first, last]


def test_a_language_is_refused_until_the_account_offers_it(translate, deepl):
    with pytest.raises(InputError, match="does not offer Swahili"):
        translate("deepl", ["river"], "en sw")
    assert not deepl.seen
    deepl.languages.append("SW")
    assert translate("deepl", ["river"], "en sw")[0].text == scramble("river")


@pytest.mark.parametrize(("language", "code"), [("ceb", "CEB"), ("ckb", "CKB"), ("ku", "KMR")])
def test_three_letter_codes_need_not_be_on_the_list(translate, deepl, language, code):
    deepl.unlisted = [code]
    translate("deepl", ["river"], f"en {language}")
    assert deepl.seen[0].body["target_lang"] == code


def test_a_key_that_may_only_translate_is_enough(translate, deepl):
    deepl.may_list = False
    assert translate("deepl", ["river"])[0].text == scramble("river")


def test_without_a_language_list_the_sdks_own_is_used(translate, deepl):
    deepl.languages = None
    for _ in range(2):
        assert translate("deepl", ["river"])[0].text == scramble("river")
    assert deepl.n_language_requests == 1
    with pytest.raises(InputError, match="Klingon"):
        translate("deepl", ["river"], "en tlh")


@pytest.mark.parametrize(
    "fault",
    [
        lambda: deepl_error(429),
        lambda: deepl_error(500),
        lambda: ConnectionResetError,
        lambda: web.Response(text="<html>"),
        lambda: web.json_response({"translations": [{"text": "a"}, {"text": "b"}]}),
        lambda: ["one of two"],
        lambda: asyncio.sleep(5),
    ],
)
def test_a_passing_fault_is_retried_by_one_layer(translate, deepl, fault):
    healthy = deepl.script
    deepl.script = lambda seen: fault() if len(deepl.seen) == 1 else healthy(seen)
    done = translate("deepl", SENTENCES[:2], endpoints={"deepl": {"timeout_seconds": 1}})
    assert [each.text for each in done] == [scramble(text) for text in SENTENCES[:2]]


def test_a_failure_is_bounded_and_not_cached(translate, deepl):
    healthy, deepl.script = deepl.script, lambda _: deepl_error(503, f"No {deepl.key}")
    [failed] = translate("deepl", [SHORT], endpoints={"deepl": {"max_attempts": 2}})
    assert (failed.text, failed.faults, len(deepl.seen)) == (None, {"call_failed"}, 2)
    assert "503" in failed.detail
    assert deepl.key not in failed.detail
    deepl.script = healthy
    assert translate("deepl", [SHORT])[0].text == scramble(SHORT)


def test_a_rejected_text_does_not_fail_its_neighbours(translate, deepl):
    healthy = deepl.script
    deepl.script = lambda seen: deepl_error(400) if "bad" in seen.texts else healthy(seen)
    assert [done.text for done in translate("deepl", ["bad", "good"])] == [None, scramble("good")]


@pytest.mark.parametrize(
    ("status", "message", "said"),
    [
        (456, "", "quota"),
        (403, "", "DEEPL_AUTH_KEY"),
        (404, "", "DEEPL_SERVER_URL"),
        (400, "Value for 'target_lang' not supported.", "EN to DE"),
    ],
)
def test_a_lasting_fault_stops_the_run(opened, deepl, status, message, said):
    deepl.script = lambda _: deepl_error(status, message)
    with opened("deepl") as translator, pytest.raises(RunStopped, match=said):
        translator.translate([Source("river")], "en", "de", Job("translate", "de", 1))
    assert len(deepl.seen) == 1


def test_a_missing_key_or_server_is_named(translate, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEEPL_SERVER_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(InputError, match="DEEPL_AUTH_KEY is not set"):
            translate("deepl", ["river"])
        monkeypatch.setenv("DEEPL_AUTH_KEY", "secret")
        with pytest.raises(RunStopped, match="Cannot reach"):
            translate("deepl", ["river"], endpoints={"deepl": {"max_attempts": 1}})
