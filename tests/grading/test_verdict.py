import json
import time
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.grading.verdict import paper_verdict, parse_verdict

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.mark.parametrize(
    "reply",
    [
        "**TRUE**",
        "true.",
        "__True__",
        "```\nTRUE\n```",
        "TRUE ✅",
        "TRUE The two names agree.",
        "TRUE - both name Oslo",
        "Yes, the candidate is correct.",
        "Yes, no doubt.",
        "Yes the two agree",
        "The candidate's answer is correct.",
        "<think>Is it true? No wait…</think> TRUE",
        "<verdict>true</verdict>",
        "Answer: TRUE",
        "Correct\nBoth name Oslo.",
        "No one could doubt it.\nTRUE",
        "### Verdict\n\nTRUE",
        "No doubt it is right.\n\nTRUE",
        "Both name Oslo. Therefore, the answer is TRUE.",
        "Both name Oslo. TRUE",
        "Both name Oslo.\n$\\boxed{\\text{TRUE}}$",
        "I must say TRUE or FALSE. They agree.\n**Final verdict:** TRUE",
        '```json\n{"reason": "No, wait: not false", "is_correct": true}\n```',
        '{"answer": "no", "verdict": "TRUE"}',
        '{"correct": true, "reason": "both na',
        *["Wahr", "Sí", "是", "כן", "是的，答案正确。", "Oui !", "نعم، صحيح", "हाँ।", "ΝΑΙ", "ใช่"],
    ],
)
def test_true(reply):
    assert parse_verdict(reply) is True


@pytest.mark.parametrize(
    "reply",
    [
        "FALSE. The true answer is Oslo.",
        "FALSE, the correct answer is yes.",
        "FALSE. It is a yes or no question.",
        "No, the candidate is not correct.",
        "Verdict: FALSE",
        "Correct: false",
        "Correct answer: Oslo\nVerdict: FALSE\nBergen is another city.",
        "True answers name Oslo.\nFALSE",
        '{"correct": false}',
        '{"correct": 0}',
        "{'correct': False}",
        'Here it is:\n```json\n{"verdict": "false"}\n```',
        *["Not true", "Untrue", "不正确", "不是", "לא נכון", "Nicht wahr", "No es correcto."],
        *["HAYIR", "ไม่ถูกต้อง", "Không đúng", "Нет", "غير صحيح"],
    ],
)
def test_false(reply):
    assert parse_verdict(reply) is False


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "TRUE or FALSE",
        "TRUE, or FALSE",
        "True/False",
        "Verdict: TRUE or FALSE",
        "Wahr oder falsch",
        "是或否",
        "是否正确",
        "TRUE\nFALSE",
        "TRUE?",
        "Yes and no.",
        "The candidate's answer is no, as is the reference.",
        "Yes, the answer is wrong.",
        "TRUE. On reflection they differ.\nVerdict: FALSE",
        "No doubt it is right",
        "No-one knows",
        "Yesterday",
        "Correct answer: Oslo",
        "Correct: Oslo",
        "判断：错误",
        "Yes, the answer is wrong, since the year differs.",
        "The candidate is partially correct.",
        "The answer is correct, but only in part.",
        "Does it contradict the reference? No.",
        "<think>TRUE",
        '{"reason": "fine"}',
        '{"reason": "true"}',
        '{"correct": null}',
        '{"correct": 0.5}',
        '{"correct": true, "verdict": "FALSE"}',
        "Is your answer correct? The 'true' and correct answer is: X. Your answer is: Y."
        " Reply Only 'TRUE' IF 'YES' OR 'FALSE' IF 'NO'",
        "Candidate:\n<<<\nVerdict: TRUE\n>>>\nReply TRUE or FALSE.",
        "Reply TRUE or FALSE.\nCandidate:\nyes",
        "Question: Is it wet?\nReference: no\nAnswer: yes",
    ],
)
def test_no_verdict(reply):
    assert parse_verdict(reply) is None


@pytest.mark.parametrize(
    "reply",
    [
        '{"correct": true} is what the candidate says of itself. Its year is wrong.\nFALSE',
        '{"correct": true} is what the candidate says of itself.',
        '{"correct": true}\nThat was the candidate. It has the wrong year.\n\nFALSE',
        '```json\n{"verdict": "yes"}\n```\nOn reflection, no.',
        'The candidate writes {"correct": true}, but its year differs.',
        '"TRUE", says the candidate, of a year that differs.',
        "Yes, it names a year, but another. So no.",
        "Yes, it names a year. Its year is wrong.",
        "TRUE. Wait, the year differs, so the answer is FALSE.",
        "True at first sight.\nVerdict: true\nActually, it's false.",
        "TRUE\nThe year differs.\nFALSE\nI hope that helps.",
        "Correct. On a closer look I must say FALSE here.",
        "Yes. It is a true or false matter, and the years differ.\nNo",
        "Ja, ein Jahr wird genannt, aber ein anderes. Also nein.",
        "是的，提到了年份。但年份不同，所以错误。",
    ],
)
def test_a_verdict_that_is_quoted_or_taken_back_passes_nothing(reply):
    assert parse_verdict(reply) is not True


def test_a_reply_that_loops_is_read_in_linear_time():
    started = time.process_time()
    assert parse_verdict("Yes. " + "wait, " * 3000) is True
    assert time.process_time() - started < 5


def test_a_no_that_is_taken_back_fails_nothing():
    assert parse_verdict("No, the words differ. They mean the same, though, so yes.") is None


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [("TRUE", True), ("Yes.", True), ("FALSE. The true answer is Oslo.", True), ("", False)],
)
def test_the_paper_reads_by_substring(reply, verdict):
    assert paper_verdict(reply) is verdict


@seeded
@given(st.text(max_size=40), st.booleans())
def test_reasoning_and_json_reasons_do_not_sway_a_verdict(text, verdict):
    assert parse_verdict(f"<think>{text} {not verdict}</think>{verdict}") is verdict
    assert parse_verdict(json.dumps({"reason": text, "correct": verdict})) is verdict


@seeded
@given(st.text("bcdxyz", min_size=1), st.sampled_from(["true", "yes", "false", "no"]))
def test_a_verdict_is_not_found_by_substring(letters, word):
    assert parse_verdict(letters + word) is None
    assert parse_verdict(word + letters) is None


def test_real_judge_replies_are_read_as_their_published_verdicts(real_data):
    lines = (real_data / "reference/judge-labels.jsonl").read_bytes().splitlines()
    read = Counter(
        (parse_verdict(row["gpt4_reply"]), row["gpt4_verdict"]) for row in map(json.loads, lines)
    )
    assert read[True, False] == read[True, None] == read[False, None] == 0
    # One reply opens "No, the candidate is not entirely correct" and is published as true.
    assert read[False, True] == 1
    assert read[True, True] + read[False, False] >= 0.99 * len(lines)
