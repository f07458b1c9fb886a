from xml.etree import ElementTree

import pytest

from langgap.core.errors import GateFailed, InputError
from langgap.core.files.junit import Case, reset_junit, write_junit
from tests.standin import error, reader
from tests.verdicts.test_auto import rows

JUNIT = ("--junit", "out.xml")
FIXED = ("--sample", "all", "--judge", "none", *JUNIT)
UNFINISHED = {"The run finished": "error"}


def results(folder):
    """Return each test case's result, having checked the totals that CI systems go by."""
    suite = ElementTree.parse(folder / "out.xml").find("testsuite")
    found = {case.get("name"): case[0].tag for case in suite.iter("testcase")}
    kinds = list(found.values())
    totals = [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")]
    assert totals == [len(kinds), *map(kinds.count, ("failure", "error", "skipped"))]
    return {name: tag.replace("system-out", "passed") for name, tag in found.items()}


def leave_a_pass(folder):
    write_junit(str(folder / "out.xml"), [Case("g", "old", "passed", "")])


@pytest.mark.slow
def test_only_a_gate_fails_the_run_and_only_within_passes_it(direct):
    questions = rows(200, de=0, fr=2, es=25)
    out = direct.qa(questions, *FIXED).out
    places = [out.index(word) for word in ("Verdicts", "French", "Spanish", "German", "Exact")]
    assert places == sorted(places)
    expected = {"French": "failure", "Spanish": "skipped", "German": "passed"}
    expected = {f"openai:m in {name}": result for name, result in expected.items()}
    assert results(direct.folder) == expected

    failed = direct.qa(questions, *FIXED, "--gate", status=3)
    assert "Verdicts" in failed.out
    assert "2 of 3 verdicts are not Fit.\nopenai:m in French: Not fit." in failed.err
    assert results(direct.folder) == expected | {"openai:m in Spanish": "failure"}

    # English is the earlier run's.
    passed = direct.qa(questions, *FIXED, "--gate", "--languages", "de")
    assert "The gate passed" in passed.err
    assert results(direct.folder) == {"openai:m in German": "passed"}


@pytest.mark.slow
def test_the_least_accuracy_gates_by_itself_and_must_be_shown(direct):
    questions, flags = rows(100, de=10), (*FIXED, "--languages", "de", "--min-accuracy")
    assert "Not yet known" in direct.qa(questions, *flags, 0.85, status=3).err  # It scores 90%.
    assert results(direct.folder) == {"openai:m in German, accuracy": "failure"}
    direct.qa(questions, *flags, 0.8)
    assert results(direct.folder) == {"openai:m in German, accuracy": "passed"}


@pytest.mark.slow
def test_too_many_errors_keep_status_1_though_the_verdict_is_within(direct, service):
    service.script = lambda seen: error(400) if "Question 7 in de" in seen.prompt else reader(seen)
    direct.qa(rows(200, de=0), *FIXED, "--gate", "--max-error-rate", 0, status=1)
    assert "n=199; 1 unscored" in (direct.folder / "out.xml").read_text()
    assert results(direct.folder) == UNFINISHED | {"openai:m in German": "passed"}


@pytest.mark.slow
def test_a_language_whose_earlier_baseline_is_not_comparable_fails_the_gate(direct):
    direct.qa(rows(5, de=0), *FIXED, "--languages", "en")
    assert results(direct.folder) == {"The run": "skipped"}
    judged = ("--sample", "all", "--judge", "contains", *JUNIT)
    refused = direct.qa(rows(5, de=0), *judged, "--languages", "de", "--gate", status=2)
    assert "could get no verdict in German" in refused.err
    # Settings are known only once the calls are made.
    shorter = (*FIXED, "--max-tokens", "99", "--margin", 0.6)
    failed = direct.qa(rows(5, de=0), *shorter, "--languages", "de", "--gate", status=3)
    assert "German: Not yet known. It has no baseline in English" in failed.err
    assert results(direct.folder) == {"openai:m in German": "failure"}


@pytest.mark.slow
def test_a_baseline_that_is_all_wrong_fails_and_an_untested_judge_is_named(direct, service):
    vacuous, untested = "openai:m serves only 0% in English", "openai:m was not audited"
    service.script = lambda seen: "Yes" if seen.is_judge else "banana"
    for flags, status, result, said, unsaid in [
        (FIXED, 3, "failure", vacuous, untested),
        ((*FIXED[:2], *JUNIT), 0, "passed", untested, vacuous),
    ]:
        outcome = direct.qa(rows(80, de=0), *flags, "--gate", status=status)
        assert results(direct.folder) == {"openai:m in German": result}
        for text in (outcome.out, outcome.err):
            assert said in " ".join(text.split())
            assert unsaid not in " ".join(text.split())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--languages", "en"), "--gate has nothing to judge"),
        (("--languages", "de", "--sample", 50), "could get no verdict in German"),
        (("--languages", "de", "--sample", 50, "--min-accuracy", 0.5), "Add en to --languages"),
        (("--margin", 5), "--margin must be"),
        (("--no-such-flag",), "--no-such-flag"),
    ],
)
def test_a_refused_run_asks_nothing_and_leaves_no_earlier_pass(direct, service, flags, message):
    leave_a_pass(direct.folder)
    assert message in direct.qa(rows(5, de=0), "--gate", *JUNIT, *flags, status=2).err
    assert results(direct.folder) == UNFINISHED
    assert not service.seen


@pytest.mark.parametrize("file", ["missing/out.xml", ".", "qa.jsonl", "x" * 300])
def test_a_file_that_cannot_or_must_not_be_written_is_refused(direct, service, file):
    assert file in direct.qa(rows(5, de=0), f"--junit={file}", status=2).err
    assert not service.seen
    assert (direct.folder / "qa.jsonl").read_text().startswith("{")


def test_a_plan_checks_the_path_and_writes_nothing(direct):
    direct.qa(rows(100, de=0), "--plan", "--gate", *JUNIT)
    assert not (direct.folder / "out.xml").exists()
    with pytest.raises(InputError, match="cannot be written"):
        reset_junit("missing/out.xml", is_plan=True)


def test_any_name_leaves_the_file_well_formed(tmp_path):
    name = 'a\x00\x1b\ud800\uffff <&"]]> עברית 中文\n'
    write_junit(str(tmp_path / "out.xml"), [Case("g", name, "failure", name)])
    assert results(tmp_path) == {"a" + "\ufffd" * 4 + ' <&"]]> עברית 中文\n': "failure"}


@pytest.mark.slow
def test_a_failed_gate_is_a_failed_prefect_run(project):
    from langgap.flows.document_qa import document_qa

    leave_a_pass(project.folder)
    asked = {"dataset": project.write("qa.jsonl", rows(20, de=1)), "models": "openai:m"}
    with pytest.raises(InputError):
        document_qa(**asked, margin=5, junit="out.xml")
    assert results(project.folder) == UNFINISHED

    asked |= {"judge": "none", "margin": 0.3}
    state = document_qa(**asked, gate=True, junit="out.xml", return_state=True)
    assert state.is_failed()
    assert "openai:m in German: Not fit" in state.message
    with pytest.raises(GateFailed):
        state.result()
    assert results(project.folder) == {"openai:m in German": "failure"}
    assert project.one("select status from runs") == "completed"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--gate", "--sample", 60), "room for a gap of up to 6 points. That takes --sample auto."),
        (("--gate", "--max-sample", 60), "That takes a higher --max-sample."),
        (("--gate", "--margin", 0.01), "That takes more documents or questions."),
        (("--min-accuracy", 0.99, "--margin", 0.5), "to serve more than 99% of its users"),
    ],
)
def test_a_gate_that_could_not_pass_says_so_before_any_call(direct, service, flags, message):
    assert message in direct.qa(rows(200, de=0), *flags, "--plan").err
    assert not service.seen


def test_a_gate_counts_passages_and_not_only_questions(direct):
    questions = [row | {"context": f"Page {int(row['id'][1:]) % 20}"} for row in rows(200, de=0)]
    assert "200 questions on 20 passages" in direct.qa(questions, "--gate", status=3).err


def test_a_gate_with_just_enough_questions_passes(direct):
    direct.qa(rows(200, de=0), "--gate", "--sample", 63, "--judge", "none")
