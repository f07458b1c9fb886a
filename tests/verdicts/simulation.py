"""Simulated runs with known outcomes, through the real schedule, stopping rule and SQL."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from langgap.core.datasets.load import lots
from langgap.core.qa.verdicts.boundaries import LOOKS
from langgap.core.qa.verdicts.looks import RESULTS, Contest, Standard, look_at
from langgap.core.qa.verdicts.schedule import Schedule
from langgap.core.qa.verdicts.stopping import SETTLING
from langgap.core.warehouse.database import open_scratch
from tests.simulation import checks_column

MARGIN = 0.05
VERDICTS = {"above": "within", "below": "behind"}


@dataclass
class Trial:
    """One run's questions in the order in which they are drawn. The baseline's scores are first."""

    passages: np.ndarray
    scores: list[np.ndarray]

    def clusters(self, language):
        return self.passages

    def baseline_ids(self, max_sample):
        return None


class Log(Trial):
    """Each language has its own rows, and `passages` holds each one's conversations."""

    def clusters(self, language):
        return self.passages[language]

    def baseline_ids(self, max_sample):
        return _ids(self.passages[0][:max_sample])


@dataclass
class Ending:
    verdicts: list[str]
    sizes: list[int]  # The baseline's is first.

    @property
    def n_asked(self):
        return sum(self.sizes)


def _ids(drawn):
    return list(map(str, range(len(drawn))))


def _rows(key, trial, language, places, *, is_sequential):
    columns = {
        "condition_id": pa.repeat(key, len(places)),
        "item_id": pa.array(places).cast(pa.string()),
        "passage_id": pa.array(trial.clusters(language)[places]).cast(pa.string()),
        "status": pa.repeat("ok", len(places)),
        "checks": checks_column(trial.scores[language][places]),
    } | ({"place": pa.array(places)} if is_sequential and isinstance(trial, Log) else {})
    unset = {each.name: pa.nulls(len(places), each.type) for each in RESULTS}
    return pa.table(unset | columns, RESULTS)


def run(trials, max_sample=2000, *, is_sequential=True):
    """Return how each trial ends. One query takes the looks of all, for speed."""
    held = Standard(MARGIN, None, len(trials[0].scores) - 1, is_sequential)
    schedules, results, sides = [Schedule(held, repeats=1) for _ in trials], defaultdict(list), {}
    for number, (trial, schedule) in enumerate(zip(trials, schedules, strict=True)):
        for language, scores in enumerate(trial.scores):
            drawn = trial.clusters(language)[:max_sample]
            is_whole, theirs = len(drawn) == len(scores), trial.baseline_ids(max_sample)
            key, baseline = f"{number}-{language}", f"{number}-0" if language else None
            sides[key] = trial, language
            contest = Contest(
                key, baseline, _ids(drawn), len(set(drawn)), is_whole, baseline and theirs
            )
            schedule.start(contest, LOOKS[0] if is_sequential else max_sample)

    def answer(schedule):
        for key, ids in schedule.take_wanted().items():
            places = np.array(ids, dtype=int)
            results[key].append(_rows(key, *sides[key], places, is_sequential=is_sequential))
            schedule.add(key, results[key][-1])
        return [each for each in schedule.due() if each.baseline_id]

    with open_scratch() as db:
        while going := {each: due for each in schedules if (due := answer(each))}:
            looks = look_at(db, [*chain(*going.values())], results, held)
            for schedule, due in going.items():
                schedule.decide({e.condition_id: looks[e.condition_id] for e in due}, SETTLING)
    return list(map(_ending, schedules))


def _ending(schedule):
    looks = map(schedule.last_look, list(schedule.contests)[1:])
    verdicts = [VERDICTS.get(look.claims[0].standing, "undecided") for look in looks]
    return Ending(verdicts, list(map(schedule.n_asked, schedule.contests.values())))


def simulate(rng, n_items, n_languages, accuracy, worse, better, by_passage=0.5):
    """Draw a trial in which each language loses and gains these shares of the baseline's questions.

    Passages hold 1 to 9 questions. With the chance `by_passage`, a question takes its passage's
    luck instead of its own, so both the scores and their differences are clustered.
    """
    passages = rng.permutation(
        np.repeat(np.arange(n_items), rng.integers(1, 10, n_items))[:n_items]
    )

    def luck():
        is_shared = rng.random(n_items) < by_passage
        return np.where(is_shared, rng.random(n_items)[passages], rng.random(n_items))

    baseline = luck() < accuracy
    flips = (
        luck() < np.where(baseline, worse / accuracy, better / (1 - accuracy))
        for _ in range(n_languages - 1)
    )
    return Trial(passages, [baseline, *(baseline ^ each for each in flips)])


def simulate_log(rng, sizes, rates, by_conversation=0.9, long_share=0.01):
    """Draw a log whose languages have so many rows, and serve these shares of them.

    A conversation has 2.5 turns on average, but `long_share` of them have 20 to 80. With the chance
    `by_conversation`, a turn takes its conversation's luck instead of its own.
    """
    conversations, scores = [], []
    for size, rate in zip(sizes, rates, strict=True):
        is_long = rng.random(size) < long_share
        lengths = np.where(is_long, rng.integers(20, 81, size), rng.geometric(0.4, size))
        conversations.append(np.repeat(np.arange(size), lengths)[:size])
        shared = rng.random(size)[conversations[-1]]
        scores.append(np.where(rng.random(size) < by_conversation, shared, rng.random(size)) < rate)
    return Log(conversations, scores)


def winogrande(path, model, seeds):
    """Return a model's recorded outcomes as one trial per seed, and each language's full gap."""
    with path.open(encoding="utf-8") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    columns = [name for name in next(iter(rows.values())) if name.startswith(f"{model}_")]
    columns.sort(key=lambda name: name != f"{model}_en")
    scores = np.array([[int(row[name]) for row in rows.values()] for name in columns])
    twins = np.unique([each[:-1] for each in rows], return_inverse=True)[1]
    trials = []
    for seed in seeds:
        rank = lots(rows, seed)
        order = np.array(sorted(range(len(rows)), key=[rank[each] for each in rows].__getitem__))
        trials.append(Trial(twins[order], list(scores[:, order])))
    return trials, scores[1:].mean(axis=1) - scores[0].mean()


def share_contradicting(endings, gaps):
    wrong = ["behind" if gap > -MARGIN else "within" for gap in gaps]
    return np.mean([any(map(str.__eq__, each.verdicts, wrong)) for each in endings])
