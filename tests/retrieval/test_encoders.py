"""--encoder, and which one a run takes by default. The texts are model-written."""

from unittest.mock import Mock

import numpy as np
import pytest

from langgap.core.errors import InputError, RunStopped
from langgap.core.models.local.encoder import DEFAULT_ENCODER, WIDE_ENCODER
from langgap.core.qa.answering import retrieve_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.questions.options import QuestionOptions
from langgap.core.runs.worker_run import pack_study
from tests.direct import pass_through
from tests.standin import error

PAGES = {
    "a": "The lion sleeps under the old tree for most of the day, and hunts in the evening.",
    "b": "The elephant walks to the river every morning, and drinks there with its young.",
    "c": "The giraffe eats leaves from the top of the trees, which no other animal can reach.",
}
SWAHILI = {"a": "Simba analala wapi?", "b": "Tembo anakunywa wapi?", "c": "Twiga anakula nini?"}
SENSES = [("lion", "Simba"), ("elephant", "Tembo"), ("giraffe", "Twiga")]
HOSTED = "openai:text-embedding-3-small"
FLAGS = ("--documents", "help", "--encoder", HOSTED, "--passages", 1, "--judge", "none")


def questions(language="sw", **more):
    return [
        {"id": name, "language": language, "question": text, "answer": "tree", **more}
        for name, text in SWAHILI.items()
    ]


@pytest.fixture(autouse=True)
def help_centre(direct, service):
    (direct.folder / "help").mkdir()
    for name, text in PAGES.items():
        direct.write(f"help/{name}.txt", text)
    service.embedder = lambda text: [3.0 * any(w in text for w in own) for own in SENSES]


def study_of(direct, rows=None, **options):
    options = {"documents": "help", "models": "openai:m", "passages": 1} | options
    dataset = direct.write("qa.jsonl", rows or questions())
    return direct.study(QaStudy, QaOptions(dataset=dataset, **options))


def test_a_hosted_encoder_is_planned_priced_and_paid_once_for_each_text(direct, service):
    planned = direct.qa(questions(), *FLAGS, "--plan").out
    [line] = [line.split() for line in planned.splitlines() if "embed " in line]
    assert ([word for word in line if word.isdigit()][:3], service.embedded) == (
        ["6", "0", "6"],
        [],
    )

    direct.qa(questions(), *FLAGS)
    assert direct.column("select sources[1] from qa_results order by item_id") == [
        f"{name}.txt" for name in PAGES
    ]
    assert sorted(map(len, service.embedded)) == [3, 3]
    n_tokens = sum(len(text.split()) for texts in service.embedded for text in texts)
    assert direct.one(
        "select sum(input_tokens), sum(price), count(reply) from calls where stage = 'embed'"
    ) == (n_tokens, pytest.approx(n_tokens * 0.02e-6), 0)

    direct.write("help/b.txt", "The elephant has left the river, and has gone into the hills.")
    pass_through(study_of(direct, encoder=HOSTED), retrieve_shard)
    [[text]] = service.embedded[2:]
    assert "has left the river" in text


def test_a_budget_holds_for_embeddings_and_needs_their_price(direct, service):
    with pytest.raises(InputError, match=r"a price for openai:own\. Set input_price under"):
        study_of(direct, encoder="openai:own", models="openai:gpt-4o", budget=1)
    direct.write("langgap.toml", 'currency = "USD"\nmodels."openai:own".input_price = 100_000')
    study = study_of(direct, encoder="openai:own", models="openai:gpt-4o", budget=1)
    with pytest.raises(RunStopped, match="Stopped within --budget 1"):
        pass_through(study, retrieve_shard)
    assert service.embedded == []


def test_a_model_that_gives_no_embeddings_stops_the_run(direct, service):
    service.embedder = lambda _: error(400, message="This is a chat model.")
    with pytest.raises(RunStopped, match=r"gave no embeddings.*a chat model.*--encoder"):
        pass_through(study_of(direct, encoder="openai:m"), retrieve_shard)


def test_another_model_behind_the_same_name_stops_the_run(direct, service):
    pass_through(study_of(direct, encoder=HOSTED), retrieve_shard)
    service.embedder = lambda _: [1, 0]
    direct.write("help/d.txt", "The zebra is new here.")
    with pytest.raises(RunStopped, match=f"another size.*cache prune --model {HOSTED}"):
        pass_through(study_of(direct, encoder=HOSTED), retrieve_shard)


def test_a_plan_embeds_no_placeholder(direct, tiny_encoder, monkeypatch):
    embed = Mock(side_effect=lambda texts: np.ones((len(texts), 1)))
    monkeypatch.setattr("langgap.core.models.local.encoder.Embedder.embed", embed)
    flags = ("--documents", "help", "--encoder", tiny_encoder, "--plan")
    direct.qa(questions("en"), *flags, "--translation", "none", "--languages", "en")
    assert embed.call_count == 0  # No reply is cached, so none has to be found by its prompt.
    direct.qa(questions("en"), *flags[:-1], "--translation", "none", "--languages", "en")
    assert embed.call_count == len(PAGES) + len(SWAHILI)
    embed.reset_mock()
    direct.write("help/d.txt", "The zebra is new here.")
    translated = ("--context-language", "en", "--languages", "de", "--translation", "documents")
    direct.qa(questions("en"), *flags, *translated)
    [[embedded]] = (call.args[0] for call in embed.call_args_list)
    assert embedded.endswith("The zebra is new here.")  # English's own search, and no translation.


@pytest.mark.parametrize(
    ("language", "documents", "expected"),
    [
        ("en", None, []),
        ("en", "help", [DEFAULT_ENCODER]),
        ("sw", "help", [DEFAULT_ENCODER, WIDE_ENCODER]),
    ],
)
def test_a_study_for_workers_looks_up_only_the_encoders_that_it_uses(
    direct, monkeypatch, language, documents, expected
):
    locate = Mock(side_effect=InputError("No hub."))
    monkeypatch.setattr("langgap.core.models.local.encoder.locate", locate)
    study = study_of(direct, questions(language, context="A tree."), documents=documents)
    pack_study(study, study.run)
    assert [call.args[0] for call in locate.mock_calls] == expected


@pytest.mark.parametrize("kind", [QaOptions, QuestionOptions])
def test_a_search_by_words_takes_no_encoder(kind):
    with pytest.raises(InputError, match=r"encoder.*left out with --retrieval lexical"):
        kind(encoder=HOSTED, retrieval="lexical")


def test_an_encoder_makes_another_setup(direct):
    studies = [study_of(direct, encoder=name) for name in (HOSTED, "openai:other")]
    assert studies[0].setup_id != studies[1].setup_id


@pytest.mark.parametrize(
    ("asked", "written", "encoder"),
    [
        ("de", "en", DEFAULT_ENCODER),
        ("pt-BR", "zh-Hant", DEFAULT_ENCODER),
        ("en", "en", DEFAULT_ENCODER),
        ("zu", "en", WIDE_ENCODER),
        ("en", "am", WIDE_ENCODER),
        ("fil", "en", WIDE_ENCODER),
        ("zu", "zu", None),
        ("hi-Latn", "hi", None),
        ("ln", "en", None),
    ],
)
def test_each_pair_of_languages_gets_an_encoder_that_covers_it(direct, asked, written, encoder):
    assert study_of(direct).library.searcher.encoder_for(asked, written) == encoder


def test_a_language_that_no_encoder_covers_stops_before_any_call(direct, service):
    with pytest.raises(
        InputError, match=r"in English for questions in Lingala.*--encoder.*lexical"
    ):
        study_of(direct, questions("ln"))
    for told in ({"retrieval": "lexical"}, {"encoder": HOSTED}):
        study_of(direct, questions("ln"), **told)
    assert service.seen == service.embedded == []


def test_without_the_local_extra_only_a_search_across_languages_is_refused(
    direct, monkeypatch, deepl
):
    monkeypatch.setattr("langgap.core.runs.searcher.has_extra", lambda: False)
    with pytest.raises(InputError, match=r"questions in Swahili.*`local` extra"):
        study_of(direct)
    assert study_of(direct, questions("en")).library.retrieval == "lexical"
    deepl.languages.append("SW")
    study_of(direct, context_language="en", translation="pivot,documents", translator="deepl")

    own = questions(document="help/a.txt")
    study_of(direct, own, documents=None)  # It fits, so nothing is searched.
    direct.write("help/a.txt", PAGES["a"] * 100)
    direct.write("langgap.toml", 'models."openai:m".context_window = 1000')
    with pytest.raises(InputError, match="questions in Swahili"):
        study_of(direct, own, documents=None)


def test_an_app_that_takes_no_passages_needs_no_search_unless_its_reply_is_grounded(
    direct, monkeypatch
):
    monkeypatch.setattr("langgap.core.runs.searcher.has_extra", lambda: False)
    section = '[apps.a]\nurl = "http://127.0.0.1:9"\nbody = {q = "{question}"}\nanswer = "a"'
    direct.write("langgap.toml", section)
    study_of(direct, models="app:a", judge="openai:m", checks="correct")
    with pytest.raises(InputError, match="questions in Swahili"):
        study_of(direct, models="app:a", judge="openai:m")
