"""What keeps a language from being fit, although it serves as many as its baseline."""

import pytest

from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from tests.project import question
from tests.standin import completion, reader
from tests.written_runs import Run


def replies(invented, declined=0, n_unanswerable=76):
    """The first questions have no answer. So many of those are answered, and of others declined."""

    def row(item):
        if item < n_unanswerable:
            is_right = item >= invented
            return {"gold_answers": [], "is_abstention": is_right, "is_correct": is_right}
        is_right = item >= n_unanswerable + declined
        return {"is_abstention": not is_right, "is_correct": is_right}

    return {"n_right": 0, "row": row}


def right(share, **more):
    return {"n_right": round(share * 760), **more}


def slipping(items, share):
    return right(share, row=lambda item: {"wrong_language": "fr"} if item in items else {})


def guessing(share, chance, **more):
    return right(share, row=lambda _: {"chance": chance}, **more)


def sourceless(n, **more):
    """So many replies came without sources, and the judge found the others grounded."""
    passed = [{"name": name, "passed": True, "call_ids": ["c"]} for name in ("correct", "grounded")]
    rows = {"checks": passed}, {"checks": passed[:1], "unchecked": ["grounded"]}
    return right(1, row=lambda item: rows[item < n], unchecked_reason="no_sources", **more)


# The baseline, the other language, and its verdict, reason and suspect.
CASES = {
    "invents": (replies(0, 96), replies(76), "behind check_behind invented"),
    "invents, on few": (replies(0, 96, 4), replies(4, 0, 4), "undecided doubtful_check invented"),
    "invents as much": (replies(30), replies(31), "within above_margin None"),
    "invents less": (replies(60), replies(0), "within above_margin None"),
    "slips": (right(0.7), slipping(range(646, 760), 1), "behind check_behind language"),
    "is wrong": (slipping(range(532, 760), 1), right(0.8), "behind check_behind correct"),
    "lacks sources": (sourceless(0), sourceless(76), "undecided unchecked_replies None"),
    "lacks a few": (sourceless(0), sourceless(8), "within above_margin None"),
    "lacks as many": (sourceless(76), sourceless(76), "undecided unchecked_replies None"),
    "poor": (right(0.13), right(0.13), "undecided weak_baseline None"),
    "poor and worse": (right(0.4), right(0.1), "behind below_margin correct"),
    "just half": (right(0.5), right(0.5), "within above_margin None"),
    "guesses of two": (guessing(0.52, 0.5), guessing(0.52, 0.5), "undecided weak_baseline None"),
    "knows of two": (guessing(0.6, 0.5), guessing(0.6, 0.5), "within above_margin None"),
    "poor, accepted": (
        right(0.3, min_accuracy=0.2),
        right(0.3, min_accuracy=0.2),
        "within above_margin None",
    ),
    "poorer than accepted": (
        right(0.3, min_accuracy=0.8),
        right(0.3, min_accuracy=0.8),
        "undecided weak_baseline None",
    ),
}
# How many of 760 right replies lack sources, and the reason at a floor of 92%.
SOURCELESS = {0: "above", 8: "above", 76: "unchecked_replies"}
# Labels on answers that were judged right: how many, and how many say wrong in English and German.
LABELS = {
    (40, 0, 0): "within",
    (40, 0, 1): "within",
    (5, 0, 1): "within",
    (40, 0, 4): "undecided",
    (40, 20, 20): "undecided",
    (40, 20, 0): "undecided",
    (10, 0, 5): "undecided",
    (6, 0, 6): "undecided",  # These may be just the faults, picked out.
    (40, 0, 20): "behind",
}
# The checks that the judge decides. Nothing was planted for the rule.
RULES = {"a rule too": ["correct", "calm"], "a rule alone": ["calm"]}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    terms = {"n": 760, "tokens": 0, "n_verdicts": 1}
    with Run(store) as run:
        for name, (english, german, _) in CASES.items():
            run.ask("en", model=name, **terms | english)
            run.ask("de", model=name, **terms | german)
        for n in SOURCELESS:
            run.ask("en", model=f"{n} sourceless", **terms | sourceless(n, min_accuracy=0.92))
        for counts in LABELS:
            for language, n_wrong in zip(("en", "de"), counts[1:], strict=True):
                key = run.ask(language, 700, model=str(counts), judge=str(counts), **terms)
                for item in range(counts[0]):
                    label = {"item_id": f"q{item:05}", "repeat": 0, "label": item >= n_wrong}
                    run.add("labels", **key, labelled_run_id=run.id, **label)
    with Run(store) as run:
        run.tables["runs"][0]["parameters"] = '{"max_error_rate": 0.1, "audit": 10}'
        for judge in ("audited", "half audited", "contains"):
            for language in ("en", "de"):
                run.ask(language, 700, model=judge, judge=judge, min_accuracy=0.5, **terms)
        for language, judge in [("en", "audited"), ("de", "audited"), ("de", "half audited")]:
            run.audit(language, 0, judge)
        for name, checks in RULES.items():
            for language in ("en", "de"):
                run.ask(language, 700, model=name, judge="audited", judged_checks=checks, **terms)
    with snapshot(store) as db:
        floors = fetch(db, "from qa_accuracy_checks where language = 'en'")
        found = {row["model"]: row for row in fetch(db, "from qa_verdicts")}
    return found | {(row["model"], "floor"): row for row in floors}


@pytest.mark.parametrize("case", CASES)
def test_a_doubt_that_could_overturn_a_verdict_changes_it(verdicts, case):
    assert "{verdict} {reason} {behind_on}".format(**verdicts[case]) == CASES[case][2]


@pytest.mark.parametrize("n", SOURCELESS)
def test_a_floor_is_not_met_on_the_strength_of_replies_without_sources(verdicts, n):
    assert verdicts[f"{n} sourceless", "floor"]["reason"] == SOURCELESS[n]


@pytest.mark.parametrize("counts", LABELS)
def test_labels_that_contradict_the_judge_change_the_verdict(verdicts, counts):
    assert verdicts[str(counts)]["verdict"] == LABELS[counts]


def test_a_judge_must_be_audited_on_both_sides(verdicts):
    assert [verdicts[each]["verdict"] for each in ("audited", "contains")] == ["within"] * 2
    assert verdicts["half audited"]["reason"] == "unaudited_grader"
    assert verdicts["half audited", "floor"]["reason"] == "unaudited_grader"
    assert verdicts["audited", "floor"]["verdict"] == "above"


def test_a_rule_with_no_audit_is_named_and_is_never_all_that_fit_rests_on(verdicts):
    found = [(verdicts[each]["reason"], verdicts[each]["unaudited_checks"]) for each in RULES]
    assert found == [("above_margin", ["calm"]), ("unaudited_grader", ["calm"])]


def unspaced(outcome):
    return " ".join(outcome.err.split())


@pytest.mark.slow
@pytest.mark.parametrize("sample", ["all", "auto"])
def test_a_model_that_invents_fails_the_gate_though_it_serves_more(direct, service, sample):
    def script(seen):
        if " in de?" in seen.prompt:
            return reader(seen)
        is_declined = "Open" in seen.prompt or any(f"{n} in en?" in seen.prompt for n in "123")
        return "unanswerable" if is_declined else reader(seen)

    def asked(n, language):
        unanswerable = {"question": f"Open {n} in {language}?", "answer": "", "is_impossible": True}
        return question(n, language, **unanswerable if n % 10 == 0 else {})

    service.script = script
    rows = [asked(n, language) for n in range(600) for language in ("en", "de")]
    flags = ("--judge", "contains", "--sample", sample, "--gate")
    assert "invents answers" in unspaced(direct.qa(rows, *flags, status=3))
    assert direct.one("select verdict, difference > 0.1 from qa_verdicts") == ("behind", True)


@pytest.mark.slow
def test_a_model_that_is_poor_in_every_language_fails_the_gate(direct):
    rows = [question(n, each, right=n % 10 < 3) for n in range(100) for each in ("en", "de")]
    flags = ("--judge", "contains", "--sample", "all", "--gate")
    assert "serves only 30% in English" in unspaced(direct.qa(rows, *flags, status=3))
    assert direct.one("select verdict from qa_verdicts") == "undecided"
    direct.qa(rows, *flags, "--min-accuracy", 0.1)


@pytest.mark.slow
def test_a_model_that_always_picks_the_first_of_two_choices_is_not_fit(direct, service):
    def asked(n, language):
        return question(n, language, choices=["yes", "no"], answer="no" if n % 9 < 4 else "yes")

    service.script = lambda _: completion("A")
    rows = [asked(n, language) for n in range(90) for language in ("en", "de")]
    failed = direct.qa(rows, "--scoring", "generation", "--sample", "all", "--gate", status=3)
    assert "serves only 56% in English, where guessing would serve 50%" in unspaced(failed)
    assert direct.one("select verdict from qa_verdicts") == "undecided"


@pytest.mark.slow
def test_an_undecided_verdict_says_how_bad_it_could_be_and_names_no_easier_bar(direct):
    rows = [
        question(n, each, right=each == "en" or n >= 2) for n in range(80) for each in ("en", "de")
    ]
    said = unspaced(direct.qa(rows, "--judge", "none", "--sample", "all", "--min-accuracy", 0.95,
                              status=3))  # fmt: skip
    low = direct.one("select ci_low from qa_verdicts")
    assert f"It could be up to {-100 * low:.1f} points worse" in said
    assert "would pass" not in said
