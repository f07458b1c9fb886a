"""The panel, the rule and --skip-exact, each on its own."""

import pickle
from itertools import product

import pytest

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError
from langgap.core.grading.grader import CORRECT, DECLINED, Case, Grader, Verdict
from langgap.core.grading.graders import Containment, ExactFirst, Panel
from langgap.core.grading.spec import GraderSpec, split_members
from langgap.core.qa.options import QaOptions

CASE = Case("Where?", ["Oslo"], "In Oslo")


class Says(Grader):
    def __init__(self, vote, **more):
        self.vote, self.more, self.n_asked = vote, more, 0

    def can_check(self, name):
        return True

    def decide(self, cases, job):
        self.n_asked += sum(bool(case.checks) for case in cases)
        verdict = Verdict(self.vote, ("call",), **self.more)
        return [dict.fromkeys(case.checks, verdict) for case in cases]


def decided(grader, case=CASE, language="en"):
    [verdicts] = grader.decide([case], Job("judge", language, 1))
    return verdicts[case.checks[0]]


def panel(*members):
    return Panel({f"m{n}": member for n, member in enumerate(members)})


def majority(votes):
    return next((side for side in (True, False) if 2 * votes.count(side) > len(votes)), None)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_a_panel_gives_the_full_votes_result_and_asks_only_while_that_is_in_doubt(size):
    sides = (True, False, None)
    for votes in product(sides, repeat=size):
        n_needed = next(
            n
            for n in range(size + 1)
            if len({majority(votes[:n] + rest) for rest in product(sides, repeat=size - n)}) == 1
        )
        members = list(map(Says, votes))
        verdict = decided(panel(*members))
        assert verdict.is_yes is majority(votes)
        assert [each.n_asked for each in members] == [1] * n_needed + [0] * (size - n_needed)
        assert [vote.is_yes for vote in verdict.votes] == list(votes[:n_needed])


def test_a_tie_says_who_gave_no_vote():
    verdict = decided(panel(Says(True), Says(None), Says(False)))
    assert "no majority: 1 yes, 1 no, no vote from m1." in verdict.detail


def test_a_member_that_cannot_read_the_script_has_no_vote():
    blind = Says(True, basis="fallback")
    assert decided(panel(Containment(), blind, Says(False))).is_yes is None


def test_a_rule_has_no_vote_on_declines():
    case = Case("Where?", (), "No idea", checks=(DECLINED,))
    verdict = decided(panel(Containment(), Says(True)), case)
    assert (verdict.is_yes, [vote.member for vote in verdict.votes]) == (True, ["m1"])


@pytest.mark.parametrize(
    ("language", "gold", "answer", "is_right"),
    [
        ("en", "7", "It was in 1975.", False),
        ("en", "7", "There were 7.", True),
        ("en", "art", "Stuart", False),
        ("en", "the Beatles", "By BEATLES, I think", True),
        ("en", "Oslo", "", False),
        ("he", "חיפה", "העיר חיפה.", True),
        ("he", "ירושלים", "זה קרה בירושלים.", True),
        ("he", "ים", "מים", False),
        ("ar", "القاهرة", "يقع بالقاهرة", True),
        ("ar-EG", "الأمم المتحدة", "تابع للأمم المتحدة", True),
        ("am", "አዲስ አበባ", "በአዲስ አበባ ነው", True),
        ("zh", "北京", "答案是北京。", True),
        ("zh", "7", "在1975年", False),
        ("th", "กรุงเทพ", "คำตอบคือกรุงเทพครับ", True),
        ("th", "ป", "ปี", False),
    ],
)
def test_containment_keeps_to_words(language, gold, answer, is_right):
    assert decided(Containment(), Case("?", [gold], answer), language).judges_own is is_right


def test_only_an_exact_match_skips_the_judge():
    judge = Says(False)
    cases = [CASE, Case("Where?", ["Bergen", "Oslo"], "oslo."), Case("How?", ["-7"], "7")]
    verdicts = ExactFirst(judge).decide(cases, Job("judge", "en", 3))
    assert [each[CORRECT].is_yes for each in verdicts] == [False, True, False]
    assert judge.n_asked == 2


def test_a_graders_name_holds_what_can_change_a_verdict():
    def name(judge, **options):
        options = QaOptions.from_parameters({"judge": judge, "models": "openai:m", **options})
        return pickle.loads(pickle.dumps(options)).judge_for("openai:m")

    assert name(None) == name("self") == name(" openai:m, self,") == "openai:m"
    assert name(["x:b", "self", "x:a"]) == name("x:a, x:b,x:a,openai:m") == "openai:m,x:a,x:b"
    assert name("x:a", skip_exact=True) == "x:a+exact"
    assert name("contains", skip_exact=True) == "contains"
    assert GraderSpec.of(["x:b", "x:a"], False).members == ("x:b", "x:a")


def test_a_comma_may_be_part_of_a_name(tmp_path):
    (tmp_path / "a,b").mkdir()
    assert split_members(f"hf:{tmp_path}/a,b") == [f"hf:{tmp_path}/a,b"]
    assert split_members("x:a,b,contains") == ["x:a,b", "contains"]


@pytest.mark.parametrize(
    "options",
    [
        {"judge": ","},
        {"judge": "x:a,none"},
        {"judge": "none", "skip_exact": True},
        {"judge": "x:a,self", "answers": "mine.json"},
    ],
)
def test_a_grader_that_cannot_exist_is_refused(options):
    with pytest.raises(InputError, match="--judge"):
        QaOptions(**options)
