import pytest

from langgap.core.errors import InputError
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from tests.project import question
from tests.standin import reader

ROWS = [question(n, language) for n in range(4) for language in ("en", "de")]


@pytest.fixture(autouse=True)
def files(direct):
    direct.write("a.toml", 'answer_system = "Be careful."')
    direct.write("b, new.toml", 'answer_system = "Be quick."\njudge_system = "Be kind."')
    direct.write("judge.toml", 'judge_system = "Be kind."')


def study(direct, prompts, **options):
    options = {"dataset": direct.write("qa.jsonl", ROWS), "models": "openai:m"} | options
    return direct.study(QaStudy, QaOptions(prompts=prompts, **options))


@pytest.mark.slow
def test_wordings_are_paired_under_one_judge_and_each_has_its_own_language_gap(direct, service):
    def script(seen):
        is_hasty = seen.body["messages"][0]["content"] == "Be quick."
        return (
            "oak"
            if is_hasty and ("in de" in seen.prompt or "word0" in seen.prompt)
            else reader(seen)
        )

    service.script = script
    out = direct.qa(ROWS, "--prompts", "a.toml,b, new.toml").out
    query = "select comparison, language, prompts, baseline_prompts, difference from qa_gaps"
    assert direct.sql(f"{query} order by all") == [
        ("language", "de", "a.toml", "a.toml", 0),
        ("language", "de", "b, new.toml", "b, new.toml", -0.75),
        ("prompts", "de", "b, new.toml", "a.toml", -1),
        ("prompts", "en", "b, new.toml", "a.toml", -0.25),
    ]
    assert {len(seen.body["messages"]) for seen in service.judge_calls} == {1}
    assert "openai:m with b, new.toml" in out
    assert "openai:m with b, new.toml vs openai:m with a.toml (German)" in out
    page = direct.report()
    assert "Gaps between values of <code>--prompts</code>" in page
    assert page.count('<div class="score">') == 4


def test_the_first_wording_keeps_the_ids_that_it_has_alone(direct):
    alone, both = study(direct, "b, new.toml"), study(direct, "b, new.toml,a.toml")
    ids = [{each.condition_id(c) for c in each.conditions} for each in (alone, both)]
    assert (len(ids[0]), len(ids[1])) == (2, 4)
    assert ids[0] < ids[1]


def test_a_file_of_answers_is_scored_once(direct):
    given = direct.write("given.jsonl", [{"id": "q0", "language": "en", "answer": "word0"}])
    options = {"answers": given, "languages": "en"}
    models = [each.model for each in study(direct, "default,a.toml", **options).conditions]
    assert sorted(models) == ["answers:given.jsonl", "openai:m", "openai:m"]
    with pytest.raises(InputError, match="a single wording"):
        study(direct, "default,a.toml", **options, models=None, judge="none")


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ("default,judge.toml", "in the same words"),
        ("a.toml,c.toml", "no file c.toml"),
        (",", "TOML"),
    ],
)
def test_wordings_that_cannot_be_compared_are_refused(direct, prompts, message):
    with pytest.raises(InputError, match=message):
        study(direct, prompts)
