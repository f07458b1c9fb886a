"""LANGGAP_TEST_FULL=1 pytest -s, on this file, gives the figures in the docs."""

import os
from collections import Counter

import pytest

from langgap.core.advise.inputs import AdviceInputs
from langgap.core.advise.options import AdviseOptions
from langgap.core.advise.race import Race
from tests.advise.world import LANGUAGES, MODELS, World
from tests.written_runs import checks

IS_FULL = bool(os.environ.get("LANGGAP_TEST_FULL"))
N_GRID = 3 * 3 * 6 * 1000


def race_through(study, options, world):
    """Give the real race each row's planted result, in place of the stages' calls."""
    race, counts = Race(study, options), Counter()

    def answer(shard):
        condition = shard.condition
        results = world.results[condition.language, condition.model, condition.translation]
        key = {"condition_id": study.condition_id(condition), "status": "ok"}
        rows = [
            key
            | {
                "item_id": n,
                "passage_id": n,
                "model_answer": n,
                "checks": checks(bool(results[int(n)])),
            }
            for n in (row.item.id for row in shard.rows)
        ]
        counts.update(
            n_answers=len(rows), n_wrong=sum(not row["checks"][0]["passed"] for row in rows)
        )
        race.sampler.offer(condition, rows)

    for sampler in race.heats():
        for rounds in (sampler.first_rounds(), sampler.later_rounds([])):
            for each in rounds:
                underway = []
                for shard in each.shards:
                    underway += [shard] if shard else []
                    while underway and not shard:
                        answer(underway.pop())
                for shard in underway:
                    answer(shard)
    for language in LANGUAGES:
        pick = race._pick(language)
        counts["n_cheapest"] += (pick.model, pick.translation) == world.cheapest_adequate(language)
    passed = (each for each in study.baselines if race._passes(each))
    counts["n_misled"] = any(world.gaps[c.language, c.model, c.translation] for c in passed)
    return counts


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.1, 0.04] if IS_FULL else [0.04])
def test_the_cheapest_adequate_option_is_found_for_a_part_of_the_calls(
    direct, service, deepl, noise
):
    World.at_random(0).flags(direct, service)
    names = {"languages": ",".join(LANGUAGES), "models": ",".join(MODELS), "translator": "deepl"}
    options = AdviseOptions(questions="questions.jsonl", **names)
    study = direct.study(AdviceInputs, options).open_study()
    n_runs = (40 if noise == 0.1 else 30) if IS_FULL else 1
    worlds = (World.at_random(seed, noise=noise) for seed in range(n_runs))
    counts = sum((race_through(study, options, world) for world in worlds), Counter())
    found = counts["n_cheapest"] / n_runs / len(LANGUAGES)
    answers = counts["n_answers"] / n_runs / N_GRID
    n_audit = 40 * (1 + len(LANGUAGES))
    calls = ((counts["n_answers"] + counts["n_wrong"]) / n_runs + n_audit) / (2 * N_GRID)
    print(
        f"noise {noise}: cheapest for {found:.1%} of languages; {counts['n_misled']} of {n_runs} "
        f"runs misled; {answers:.3f} of the answers, and {calls:.3f} of answer and judge calls"
    )
    assert found >= 0.9
    assert counts["n_misled"] <= 0.05 * n_runs
    assert calls <= 0.12
