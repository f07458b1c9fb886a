"""Panels, containment and --skip-exact in whole runs."""

import pytest

from langgap.core.calls.progress import Job
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.worker_run import pack_study, unpack_study
from tests.audit.test_labelled_checks import replay_gpt4
from tests.project import question
from tests.standin import error, field, judge, reader
from tests.standin_batch import BatchStandIn

PANEL = "openai:a,openai:b,openai:c"


def b_passes_all_hebrew(seen):
    is_lenient = seen.body["model"] == "b" and seen.is_judge and "in he" in seen.prompt
    return "Yes" if is_lenient else lenient_on_sentences(seen)


def lenient_on_sentences(seen):
    return judge(seen) if seen.is_judge else reader(seen)


@pytest.mark.slow
def test_a_panel_outvotes_a_member_and_shows_where(direct, service):
    service.script = b_passes_all_hebrew
    rows = [question(n, language, right=n > 0) for language in ("en", "he") for n in range(4)]
    outcome = direct.qa(rows, "--judge", "openai:b,openai:a,openai:c", "--audit", "2")
    assert direct.sql("select judge, accuracy, is_judge_trusted from qa_accuracy") == 2 * [
        (PANEL, 0.75, True)
    ]
    assert direct.sql(
        "select member, is_correct from judge_votes "
        "where subject = 'answer' and language = 'he' and item_id = 'q0' order by turn"
    ) == [("openai:b", True), ("openai:a", False), ("openai:c", False)]
    assert direct.sql(
        "select language, disagreement_rate, n_compared, first_members "
        "from judge_disagreement order by 1"
    ) == [("en", 0, 4, ["openai:b", "openai:a"]), ("he", 0.25, 4, ["openai:b", "openai:a"])]
    assert "25%" in outcome.out.partition("members disagree")[2]
    assert direct.sql(
        "select model, sum(n_calls) from costs where stage = 'judge' group by 1 order by 1"
    ) == [("openai:a", 8), ("openai:b", 8), ("openai:c", 1)]

    direct.write("langgap.toml", '[models."openai:c"]\nreasoning_tokens = 100')
    direct.qa(rows, "--judge", PANEL, "--audit", "0", "--languages", "he")
    assert direct.one("select count(distinct condition_id) from qa_conditions") == 2
    assert direct.one("select is_comparable from qa_pairs") is False


@pytest.mark.slow
def test_a_member_that_never_votes_is_named_and_agrees_with_nobody(direct, service):
    service.script = lambda seen: error(400) if seen.body["model"] == "dead" else reader(seen)
    rows = [question(n) for n in range(4)]
    out = direct.qa(rows, "--judge", "openai:dead,openai:a,openai:b").out
    query = "select disagreement_rate, n_compared, silent_members from judge_disagreement"
    assert direct.one(query) == (None, 0, ["openai:dead"])
    shown = out.partition("members disagree")[2]
    assert "not given by openai:dead" in shown
    assert "0%" not in shown


@pytest.mark.parametrize(("prompts", "n_calls"), [("default", "2"), ("paper", "4")])
def test_a_plan_counts_every_member(direct, service, prompts, n_calls):
    """The paper's judge is asked apart whether a reply declines."""
    flags = ["--judge", f"contains,{PANEL},openai:d", "--include-unanswerable", "--skip-exact"]
    outcome = direct.qa([question(1), question(2)], *flags, "--prompts", prompts, "--plan")
    lines = [line.replace("│", " ").split() for line in outcome.out.splitlines()]
    counts = {line[1]: line[2] for line in lines if line[:1] == ["judge"]}
    assert counts == {f"openai:{name}": n_calls for name in "abcd"}
    assert not service.seen


def test_votes_come_back_from_a_worker(direct):
    options = QaOptions(
        dataset=direct.write("q.jsonl", [question(1)]), models="openai:m", judge=PANEL
    )
    study, job = direct.study(QaStudy, options), Job("judge", "en", 1)
    sent, content = pack_study(study, study.run)
    worker = unpack_study(content, study.run)
    [shard] = next(worker.study.rounds()).shards
    shard = judge_shard(worker.study, answer_shard(worker.study, shard, job), job)
    [row] = sent.unpack(worker.pack(shard)).rows
    assert [vote.member for vote in row.votes] == ["openai:a", "openai:b"]


def test_a_member_that_is_not_needed_gets_no_batch(direct, monkeypatch):
    with BatchStandIn() as service:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/v1")
        rows = direct.ask([question(1), question(2)], judge=PANEL, batch=True)
    assert [row.passed("correct") for row in rows] == [True, True]
    assert (len(service.batches), len(service.batched), service.seen) == (3, 6, [])


@pytest.mark.parametrize(
    ("member", "message"), [("app:bot", "is an app"), ("opnai:b", "not a model")]
)
def test_a_bad_member_is_named_before_any_call(direct, service, member, message):
    outcome = direct.qa([question(1)], "--judge", f"openai:a,{member}", status=2)
    assert not service.seen
    assert message in outcome.err


def test_a_comma_that_no_grader_follows_is_said_to_be_part_of_a_name(direct):
    outcome = direct.qa([question(1)], "--judge", "openai:a,b", "--plan")
    assert "openai:a,b is taken as one model's name" in outcome.err


@pytest.mark.slow
def test_containment_is_audited_and_knows_declines_by_their_phrases(direct, service):
    replies = ["It is word0.", "Unanswerable.", "The text is silent on that."]
    service.script = lambda seen: replies[int(field(seen.prompt, "Question").split()[1])]
    rows = [question(0), *(question(n, answer="", is_impossible=True) for n in (1, 2))]
    direct.qa(rows, "--judge", "contains", "--include-unanswerable", "--audit", "1")
    assert direct.column("select is_correct from qa_results order by item_id") == [
        True,
        True,
        False,
    ]
    audit = direct.one("select n_right, n_wrong, n_no_verdict, is_trusted from judge_audit")
    assert audit == (2, 1, 0, None)  # One wrong answer is too few to tell.
    assert len(service.seen) == 3


@pytest.mark.slow
def test_skipped_matches_neither_pad_the_audit_nor_mix_with_judged_ones(direct, service):
    rows = [question(n, language, right=n > 0) for language in ("en", "he") for n in range(4)]
    direct.qa(rows, "--languages", "he", "--skip-exact", "--audit", "4")
    assert direct.one("select judge, accuracy from qa_accuracy") == ("openai:m+exact", 0.75)
    assert direct.one("select sum(n_calls) from costs where stage = 'judge'") == 1
    # This judge fails every answer in a sentence, which is all that it is asked to pass.
    assert direct.one("select n_right, false_reject_rate from judge_audit") == (4, 1)
    direct.qa(rows, "--languages", "en")
    assert direct.sql("from qa_pairs") == []


@pytest.mark.slow
def test_an_audit_of_graders_counts_calls_made_and_saved(direct, service):
    service.script = lambda seen: "Yes"
    rows = [
        {"question": "Where?", "gold_answer": "Oslo", "answer": answer, "label": label}
        for answer, label in [("Oslo", True), ("In Oslo", True), ("Christiania", True)]
    ]
    flags = ["--judges", "contains,openai:a", "--judge", "contains,openai:a,openai:b"]
    labels = direct.write("labels.jsonl", rows)
    outcome = direct.langgap("judge-audit", "--labels", labels, *flags, "--skip-exact")
    assert direct.sql(
        "select judge, n_true_accepts, n_judge_calls, n_calls_saved from judge_agreement "
        "where prompts is not null order by 1"
    ) == [
        ("contains", 2, 0, 3),
        ("contains,openai:a,openai:b+exact", 3, 3, 3),
        ("openai:a+exact", 3, 2, 1),
    ]
    assert direct.one("select n_split, n_compared from judge_disagreement") == (1, 2)
    assert "2 / 1" in outcome.out
    assert len(service.seen) == 3


def test_the_measured_figures_of_the_rules(direct, service, real_data):
    path = replay_gpt4(service, real_data)
    flags = ["--judges", "contains,openai:gpt-4", "--skip-exact"]
    direct.langgap("judge-audit", "--labels", path, *flags)
    assert direct.sql(
        "select judge, round(agreement, 3), round(kappa, 2), n_judge_calls, n_calls_saved "
        "from judge_agreement where prompts is not null order by 1"
    ) == [("contains", 0.75, 0.52, 0, 1486), ("openai:gpt-4+exact", 0.852, 0.7, 1141, 345)]
    assert len(service.seen) == 1141


@pytest.mark.slow
def test_panels_that_differ_by_model_are_told_apart(direct):
    flags = ("--judge", "contains,openai:j,self")
    out = direct.qa([question(1)], *flags, models="openai:a,openai:b").out
    assert "judged by a panel that each model sits on" in out
    disagreement = out.partition("members disagree")[2]
    assert all(f"(contains,openai:{model},openai:j)" in disagreement for model in "ab")
