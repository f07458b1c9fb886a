"""Whole runs of the gate on an app with a mixture of planted faults, and a known share served.

LANGGAP_TEST_FULL=1 pytest -rP, on this file, gives the figures in the docs.
"""

import os
import re
import shutil

import numpy as np
import pytest
from aiohttp import web

from tests.apps.standin import AppStandIn
from tests.standin import field

pytestmark = pytest.mark.slow

N_RUNS = 200 if os.environ.get("LANGGAP_TEST_FULL") else 3
N_QUESTIONS, MARGIN = 120, 0.2
DAYS = {"Monday": "Montag", "Tuesday": "Dienstag", "Thursday": "Donnerstag", "Friday": "Freitag"}
SWAPPED = dict(zip(DAYS, reversed(DAYS), strict=True))
SHARED = ["wrong", "invents", "fails"]
FAULTS = {"none": [*SHARED, "English"], "pivot": [*SHARED, "untranslated", "mistranslated"]}


class World:
    """Shops that each open on one day. A question's fate is what goes wrong for a German user."""

    def __init__(self, rng, shares):
        # In both languages, a tenth is answered wrongly, and a tenth rightly declined.
        shares = shares | {"hard": 0.1, "unanswerable": 0.1}
        shares["served"] = 1 - sum(shares.values())
        self.fates = rng.choice(list(shares), N_QUESTIONS, p=list(shares.values()))
        self.days = rng.choice(list(DAYS), N_QUESTIONS)

    def questions(self):
        for shop, fate in enumerate(self.fates):
            golds = [] if fate in ("invents", "unanswerable") else [self.days[shop]]
            yield {"id": shop, "question": f"On which day is shop {shop} open?", "answers": golds}

    def answer(self, asked):
        question = asked.body["question"]
        shop = _shop(question)
        fate, day = self.fates[shop], self.days[shop]
        is_german = asked.body["language"] == "de" and fate != "English"
        if question.startswith("On which") and fate != "hard":
            fate = "unanswerable" if fate in ("invents", "unanswerable") else "served"
        if fate == "fails":
            return web.Response(status=500)
        if fate == "unanswerable":
            return {"answer": None}
        day = SWAPPED[day] if fate in ("hard", "wrong") else day
        return {
            "answer": _german(shop, day) if is_german else f"Shop {shop} is open on every {day}."
        }

    def translate(self, seen):
        return [self._translated(text, seen) for text in seen.texts]

    def _translated(self, text, seen):
        shop = _shop(f"{text} {seen.context}")
        if seen.body["target_lang"] != "DE":
            return f"Which day is shop {shop} open?"
        if not (day := _day(text)):
            return f"An welchem Tag ist der Laden {shop} geöffnet?"
        # It makes the same mistake in a reply and in a gold answer.
        said = SWAPPED[day] if self.fates[shop] == "mistranslated" else day
        if text == day:
            return DAYS[said]
        return "" if self.fates[shop] == "untranslated" else _german(shop, said)


def _shop(text):
    return int(re.search(r"\d+", text)[0])


def _day(text):
    return next((day for day in DAYS if day in text or DAYS[day] in text), None)


def _german(shop, day):
    return f"Der Laden {shop} ist an jedem {DAYS[day]} geöffnet."


def judge(seen):
    gold, reply = (field(seen.prompt, f"{each} answer") for each in ("Correct", "Candidate"))
    return "Yes" if _day(gold) == _day(reply) else "No"


@pytest.fixture
def gate(direct, service, deepl):
    """Run the gate on a world. Return whether it passed, its verdict and the gap that it found."""
    service.script = judge
    flags = ["--languages", "en,de", "--context-language", "en", "--translator", "deepl"]
    flags += ["--models", "app:desk", "--judge", "openai:judge", "--include-unanswerable"]
    flags += ["--margin", MARGIN, "--max-error-rate", 1, "--audit", 0, "--gate"]

    def run(world, route, *more):
        shutil.rmtree(direct.processed, ignore_errors=True)
        app.script, deepl.script = world.answer, world.translate
        dataset = direct.write("shops.jsonl", world.questions())
        outcome = direct.langgap("qa", "--dataset", dataset, "--translation", route, *flags, *more)
        assert outcome.status in (0, 3), outcome.err
        return outcome.status == 0, *direct.one("select verdict, difference from qa_verdicts")

    with AppStandIn() as app:
        direct.write("langgap.toml", app.section("max_attempts = 1", answer="answer"))
        yield run


def test_a_language_that_is_past_the_margin_seldom_passes_whatever_the_faults(gate):
    rng, n_passed = np.random.default_rng(21), 0
    for _ in range(N_RUNS):
        route, gap = rng.choice(list(FAULTS)), MARGIN + rng.uniform(0.001, 0.03)
        # Mostly one or two kinds make up the gap, so that to miss a kind is to pass.
        shares = gap * rng.dirichlet([0.3] * len(FAULTS[route]))
        has_passed, verdict, _ = gate(
            World(rng, dict(zip(FAULTS[route], shares, strict=True))), route
        )
        n_passed += has_passed or verdict == "within"
    print(f"{n_passed} of {N_RUNS} runs passed")
    assert n_passed <= 0.05 * N_RUNS


@pytest.mark.parametrize("route", FAULTS)
def test_the_gap_is_the_share_of_planted_faults(gate, route):
    world = World(np.random.default_rng(0), dict.fromkeys(FAULTS[route], 0.1))
    assert set(FAULTS[route]) <= set(world.fates)
    planted = np.isin(world.fates, FAULTS[route]).mean()
    assert gate(world, route, "--sample", "all") == (False, "behind", pytest.approx(-planted))


@pytest.mark.parametrize("route", FAULTS)
def test_a_language_without_faults_passes(gate, route):
    assert gate(World(np.random.default_rng(0), {}), route) == (True, "within", 0)
