"""`--sample auto` on a log: each language has its own questions, and all share one baseline."""

from tests.traffic.test_flow import TWINS, app, logged, traffic  # noqa: F401

VERDICTS = """
    select language, verdict, n_pairs, n_baseline, baseline_score, stop_reason, is_stopped_early
    from qa_verdicts order by language
"""


def test_a_verdict_rests_on_its_own_part_of_the_baseline(traffic, direct, service):  # noqa: F811
    rows = [logged(n, "en", is_served=n % 10 > 0) for n in range(400)]
    rows += [logged(n, "de", is_served=False) for n in range(100)]
    rows += [logged(n, "ar") for n in range(25)]
    outcome = traffic(rows, "--gate", status=3)
    share = "select avg(is_served::int) from qa_results where language = 'en' and place < ?"
    assert direct.sql(VERDICTS) == [
        ("ar", "undecided", 25, 100, direct.one(share, 100), "no_more_questions", False),
        ("de", "behind", 60, 60, direct.one(share, 60), "settled", True),
    ]
    assert len(service.seen) == 25 + 60 + 100
    assert "With 25 questions, Arabic cannot be shown to be within 5 points" in outcome.err
    assert "room for a gap" not in outcome.err  # That figure is a paired interval's.

    # Arabic's main look waits for a --max-sample that allows its whole baseline.
    traffic(rows, "--max-sample", 70)
    found = "select n_baseline, stop_reason from qa_verdicts where language = 'ar'"
    assert direct.one(found) == (25, "max_sample")
    assert len(service.seen) == 25 + 60 + 100


def test_twins_are_asked_only_as_needed_and_held_to_no_accuracy(traffic, direct, app):  # noqa: F811
    def answer(asked):
        is_twin = asked.body["question"].startswith("How")
        return {"text": logged(0, "en" if is_twin else "de", is_served=is_twin)["answer"]}

    app.script = answer
    traffic([logged(n, "de") for n in range(200)], *TWINS, "--min-accuracy", 0.97, status=3)
    assert direct.sql(VERDICTS) == [("de", "behind", 60, 60, 1, "settled", True)]
    assert len(app.seen) == 120
    assert direct.sql("select language, verdict from qa_accuracy_checks") == [("de", "below")]
    assert direct.column("select n_verdicts from qa_conditions") == [1, 1]
