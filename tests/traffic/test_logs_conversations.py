"""Which exchanges a log's conversations hold, and in what language. Samples are model-written."""

from collections import Counter
from datetime import timedelta

import pytest

from tests.traffic.test_logs import NOON, bot, exchanges, row, traffic, user, words, write

MARKS = {"שלום": "he", "สวัสดี": "th", "你好": "zh", "hello": "en", "guten\ntag": "de"}


@pytest.fixture
def calls():
    return []


@pytest.fixture
def read(tmp_path, monkeypatch, calls):
    def identify(texts):
        calls.append(texts)
        return [next((code for word, code in MARKS.items() if word in t), None) for t in texts]

    monkeypatch.setattr("langgap.core.traffic.sample.identify", identify)
    return lambda rows, **options: traffic(write(tmp_path / "a.jsonl", rows), **options)


def chat(*texts):
    return [(user, bot)[at % 2](text) for at, text in enumerate(texts)]


def call(name=None):
    return bot(None, tool_calls=[{"id": name}])


def result(text="s"):
    return {"role": "tool", "content": text}


def counts(found):
    return {each.language: each.n_rows for each in found.shares}


@pytest.mark.parametrize("shape", ["rows", "history", "whole"])
@pytest.mark.parametrize(
    ("questions", "expected"),
    [
        (["hello " * 200, "hello 2", "ok", "שלום"], ["en", "en", "en", "he"]),
        (["hello", "שלום", "你好", "שלום 2", "hello 2"], ["he", "he", "zh", "he", "he"]),
        (["שלום", "hello"], ["he", "he"]),
        (["hello " * 200 + "שלום"], ["he"]),
        (["guten", "tag"], ["de", "de"]),
    ],
)
def test_a_question_has_its_own_language_unless_it_is_short_or_a_strangers_english(
    read, calls, shape, questions, expected
):
    turns = chat(*(text for each in questions for text in (each, "a")))
    rows = {
        "rows": [row(each, conversation_id="c") for each in questions],
        "history": [row(questions[-1], history=turns[:-2])],
        "whole": [{"messages": turns}],
    }[shape]
    mapping = {"turns": "all"} if shape == "whole" else {}
    found = exchanges(read([*rows, row("x", language="fr")], mapping=mapping))
    languages = {each.question: each.language for each in found}
    assert [languages[each.strip()] for each in questions[-len(found) + 1 :]] == expected[
        -len(found) + 1 :
    ]
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("name", "n", "n_conversations"),
    [("anonymous", 3, 3), ("Guest_User", 3, 3), (0, 3, 3), ("web", 60, 1)],
)
def test_users_who_share_a_conversation_id_keep_their_languages(read, name, n, n_conversations):
    questions = ["hello", "ok", *(f"שלום {at}" for at in range(n))]
    found = read([row(each, conversation_id=name) for each in questions])
    assert counts(found) == {"he": n, "en": 1, None: 1}
    assert found.shares[0].n_conversations == n_conversations


def test_a_conversation_in_many_languages_is_no_one_users(read):
    found = read([row(each, conversation_id="c") for each in ("hello", "שלום", "你好", "สวัสดี")])
    assert counts(found) == {"en": 1, "he": 1, "zh": 1, "th": 1}


def whole(n, **more):
    turns = [user("Hi"), user(f"hello {n}"), call(), result(f"s{n}"), bot("a")]
    return {"id": f"r{n}", "messages": turns + chat("thanks", "welcome")} | more


@pytest.mark.parametrize("is_named", [False, True])
def test_every_exchange_of_whole_conversations_counts(read, is_named):
    rows = [whole(n, conversation_id=f"c{n}" * is_named) for n in range(20)]
    found = read([*rows, rows[0], {"messages": "?"}], skip=print)
    assert (found.shares[0].n_rows, found.shares[0].n_conversations, found.n_skipped) == (40, 20, 1)
    assert "whole conversations" in found.remarks[0]
    by_id = {each.id: each for each in found.drawn["en"]}
    assert words(by_id["r7-2"]) == (["Hi"], "hello 7", "a", ("s7",))
    assert words(by_id["r7-3"]) == (["Hi", "hello 7", "a"], "thanks", "welcome", ("s7",))
    assert by_id["r7-2"].conversation_id == by_id["r7-3"].conversation_id


@pytest.mark.parametrize(("n", "more"), [(19, {}), (20, {"sources": []}), (20, {"answer": "b"})])
def test_earlier_replies_that_are_not_judged_are_remarked_on(read, n, more):
    rows = [whole(at, **more) for at in range(n)]
    found = read(rows)
    assert counts(found) == {"en": n}
    assert "only as history" in found.remarks[0]
    assert counts(read(rows, mapping={"turns": "all"})) == {"en": 2 * n}


def test_turns_last_settles_it(read):
    found = read(list(map(whole, range(20))), mapping={"turns": "last"})
    assert (counts(found), found.remarks) == ({"en": 20}, ())


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    ("spans", "turns"),
    [
        ([(0, 2), (0, 4), (0, 6), (0, 8)], None),
        ([(0, 2), (0, 4), (0, 6), (0, 8)], "all"),
        ([(0, 1), (0, 3), (0, 5), (0, 7)], None),  # Requests without their replies.
        ([(0, 2), (0, 4), (0, 6), (2, 8)], "all"),  # A window that slides.
        ([(0, 8), (0, 4)], None),
        ([(0, 8)], None),
    ],
)
def test_an_exchange_counts_once_however_many_rows_hold_it(read, is_named, spans, turns):
    rows = [
        {"messages": texts[start:end], "conversation_id": f"c{n}" * is_named}
        for n in range(20)
        for texts in [chat("hello", "a", f"b{n}", "b", f"hello {n}", "c", f"d{n}", "d")]
        for start, end in spans
    ]
    found = read(rows, mapping={"turns": turns}, needs_answers=spans[0] != (0, 1))
    asked = Counter(each.question for each in exchanges(found))
    assert (asked.pop("hello"), len(asked), set(asked.values())) == (20, 60, {1})


def test_users_who_got_the_same_reply_each_count_whatever_followed(read):
    later = [[f"{n} {at}" for at in range(2 + n % 3 * 2)] for n in range(21)]
    found = read([{"messages": chat("hello", "Error", *each)} for each in later])
    assert sum(each.answer == "Error" for each in found.drawn["en"]) == 21


def at(seconds):
    return {"time": f"{NOON + timedelta(seconds=seconds)}"}


@pytest.mark.parametrize(
    ("step", "done", "n_excused"),
    [
        ({}, {}, 0),
        (at(0), at(50), 1),
        (at(0), at(600), 0),
        (at(0) | {"call": "x"}, at(1) | {"call": "y"}, 0),
        (at(0), at(1) | {"messages": chat("hello", "a")}, 0),
        ({"call": "x"}, {"call": "x"}, 1),
        ({"id": "r"}, {"id": "r"}, 1),
        ({"id": "r"}, {"id": "s"}, 0),
        ({"conversation_id": "c"}, {"conversation_id": "c", "messages": chat("hello", "a")}, 1),
    ],
)
def test_a_call_is_a_step_only_of_its_own_request(read, step, done, n_excused):
    def request(own, n_calls, *end):
        steps = [call(own.get("call")), result()] * n_calls
        return {"messages": [user("hello"), *steps, *end]} | own

    crash = call(step.get("call"))
    first = step | at(-2) if "time" in step else step
    other = step | (at(-1) if "time" in step else {"id": "other"})
    rows = [request(step, 1, crash), request(done, 2, bot("a"))]
    rows += [request(first, 0, crash), request(other, 0, crash)]
    found = read(rows, needs_answers=False)
    # Of the two first calls, the second call goes on from one at the most.
    is_linked = bool(step)
    assert counts(found) == {"en": 4 - is_linked - n_excused}


def test_earlier_results_back_a_reply_latest_first_and_within_a_bound(read):
    texts = ["oldest", "x" * 10**5, "", "latest"]
    turns = [turn for each in texts for turn in (user("hello"), call(), result(each), bot("a"))]
    [found] = read([{"messages": turns + chat("hello?", "b")}]).drawn["en"]
    assert found.sources == ("latest", "x" * 19_994)
