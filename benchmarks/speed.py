"""Speed against a slow model on loopback: python benchmarks/speed.py [PART...] [--runs N]

peers  XQuAD in English, answered and judged, beside Inspect and lm-evaluation-harness
floor  all 12 languages against the time that the latency alone takes, and CPU time a call
uneven six languages, with one call in 200 taking 15 s
rounds --sample auto against the latency floor of the calls that it makes
scale  time and memory from 7,140 to 71,400 rows
"""

import argparse
import json
import random
import sys
import tempfile
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from commands import IN_FLIGHT, Bench, inspect, langgap, lm_eval
from slow_model import slow_model

from langgap.core.datasets.catalogue import GITHUB, PUBLIC
from langgap.core.errors import LanggapError
from langgap.core.settings import load_settings

LATENCY, SLOW_LATENCY = 0.2, 15
SIX_LANGUAGES = "en,de,es,ar,hi,zh"
OURS = ("langgap, server up", "langgap, its own server")
# By language: the shares of English's right answers that are lost, and of its wrong ones won.
PLANTED = {
    "en": (0, 0),
    "de": (0.05, 0.28),
    "es": (0.02, 0.11),
    "ar": (0.09, 0.2),
    "hi": (0.2, 0.15),
    "zh": (0.4, 0.15),
}
# The last two are the time until the first call, and from the last reply on.
COLUMNS = " wall s  CPU s  server CPU   MiB    calls  in flight  before s  after s"
YES_NO = {True: "Yes", False: "No"}
XQUAD = PUBLIC["xquad"][None]


def peers(bench, n_runs):
    tools = {
        OURS[0]: (langgap(), True),
        OURS[1]: (langgap(), False),
        "Inspect": (inspect(), False),
        "lm-eval": (lm_eval(bench.model.url), False),
    }
    # The first run of each fills the file cache, and makes the temporary server's database.
    for command in (langgap(sample=2), inspect(sample=2), lm_eval(bench.model.url, sample=2)):
        bench.run(command, "warm-up", has_server=False)
    walls, first = defaultdict(list), None
    # The tools take turns, so that a change in the machine's speed falls on them all.
    for number, name, kind in product(range(n_runs), tools, ("cold", "cached")):
        command, has_server = tools[name]
        timing = bench.run(command, f"{name} {number}", latency=LATENCY, has_server=has_server)
        show(f"{name}, {kind}", timing)
        walls[name, kind].append(timing.wall)
        first = first or timing
        if kind == "cold" and timing.tally.prompts != first.tally.prompts:
            sys.exit(f"{name} did not send the same prompts as langgap.")
    show_leads({key: median(own) for key, own in walls.items()}, floor_of(first), n_runs)
    rate("CPU ms a call, whole command", 1000 * first.cpu / first.tally.n_calls)


def show_leads(wall, least, n_runs):
    print(f"\n  {f'Medians of {n_runs}; the floor is {least:.1f} s':34}   cold cached")
    for name in dict(wall.keys()):
        print(f"  {name:34}{wall[name, 'cold']:7.1f}{wall[name, 'cached']:7.1f}")
    for ours in OURS:
        cold, cached = wall[ours, "cold"], wall[ours, "cached"]
        print(f"\n  {ours}")
        rate("Cold: lm-eval / langgap", wall["lm-eval", "cold"] / cold, at_least=2)
        rate("Cached: Inspect / langgap", wall["Inspect", "cached"] / cached, at_least=5)
        above = (wall["Inspect", "cold"] - least) / (cold - least)
        rate("Cold, above the floor: Inspect / langgap", above, at_least=8)


def floor(bench):
    tiny = bench.run(langgap(sample=2), "tiny", latency=LATENCY)
    show("2 questions", tiny)
    whole = bench.run(langgap(",".join(XQUAD)), "floor", latency=LATENCY)
    show(f"{len(XQUAD)} languages", whole)
    rate(f"Wall time / floor of {floor_of(whole):.1f} s", whole.wall / floor_of(whole), at_most=1.1)
    rate("CPU ms a call, whole command", 1000 * whole.cpu / whole.tally.n_calls, at_most=1.5)
    marginal = (whole.cpu - tiny.cpu) / (whole.tally.n_calls - tiny.tally.n_calls)
    rate("CPU ms a call, marginal", 1000 * marginal)


def uneven(bench):
    timing = bench.run(langgap(SIX_LANGUAGES), "uneven", latency=LATENCY, slow_latency=SLOW_LATENCY)
    show("6 languages", timing)
    bound = timing.tally.waiting / IN_FLIGHT + SLOW_LATENCY
    rate(f"Wall time / ({bound:.1f} s of waiting)", timing.wall / bound, at_most=1.25)


def write_planted(path):
    """Write 2,000 questions a language, each of which tells the judge its verdict."""
    rng = random.Random(0)
    english = [rng.random() < 0.85 for _ in range(2000)]
    with path.open("w", encoding="utf-8") as file:
        for language, (lost, won) in PLANTED.items():
            for number, is_right in enumerate(english):
                is_right ^= rng.random() < (lost if is_right else won)
                question = f"What is {number} in {language}? [the judge says {YES_NO[is_right]}]"
                row = {"id": number, "language": language, "question": question, "answer": "x"}
                print(json.dumps(row | {"context": f"Passage {number // 4} is this."}), file=file)


def rounds(bench):
    path = bench.root / "planted.jsonl"
    write_planted(path)
    for languages in (",".join(PLANTED), "en,de"):
        tiny, whole = (
            bench.run(
                # The model replies in English, which would settle every language at once.
                [*langgap(languages, size, dataset=path), "--checks", "correct"],
                f"{languages} {size}",
                latency=LATENCY,
            )
            for size in (2, "auto")
        )
        show(f"{languages}, 2 questions", tiny)
        show(f"{languages}, auto", whole)
        ratio = (whole.wall - tiny.wall + 2 * LATENCY) / floor_of(whole)
        rate(f"Wall time, less start-up / floor of {floor_of(whole):.1f} s", ratio, at_most=1.5)


def scale(bench):
    timings = []
    for repeats in (1, 10):
        timings.append(bench.run(langgap(SIX_LANGUAGES, repeats=repeats), f"scale {repeats}"))
        show(f"{7140 * repeats:,} rows", timings[-1])
    small, large = timings
    rate("Wall time, large / small", large.wall / small.wall, at_most=11)
    rate("Peak memory, large / small", large.peak_mib / small.peak_mib, at_most=2)


def floor_of(timing):
    return timing.tally.n_calls * LATENCY / IN_FLIGHT


def show(name, timing):
    print(
        f"  {name:34}{timing.wall:7.1f}{timing.cpu:7.1f}{timing.server_cpu:12.1f}"
        f"{timing.peak_mib:6.0f}{timing.tally.n_calls:9,}{timing.tally.most_in_flight:11}"
        + f"{timing.before_first_call:10.1f}{timing.after_last_call:9.1f}"
        * bool(timing.tally.n_calls)
    )


def rate(name, value, *, at_least=None, at_most=None):
    verdict = ""
    if at_least or at_most:
        is_met = value >= at_least if at_least else value <= at_most
        bound = f"at least {at_least}" if at_least else f"at most {at_most}"
        verdict = f"  target {bound}: {'met' if is_met else 'MISSED'}"
    print(f"  {name:56}{value:6.2f}{verdict}")


def xquad_folder():
    try:
        raw_dir = load_settings().raw_dir
        for file in XQUAD.values():
            file.obtain(raw_dir, GITHUB)
    except LanggapError as error:
        sys.exit(str(error))
    return raw_dir


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="of each tool, in peers")
    given = parser.parse_args()
    if given.runs < 1:
        parser.error("--runs must be 1 or more")
    parts = {"peers": partial(peers, n_runs=given.runs)}
    parts |= {part.__name__: part for part in (floor, uneven, rounds, scale)}
    chosen = given.parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    sys.stdout.reconfigure(line_buffering=True)
    raw_dir = xquad_folder()
    with tempfile.TemporaryDirectory() as folder, slow_model() as model:
        bench = Bench(Path(folder), raw_dir, model)
        with bench.prefect_up():
            bench.run(langgap(sample=50), "warm-up")
            for name in chosen:
                print(f"\n{name:36}{COLUMNS}")
                parts[name](bench)


if __name__ == "__main__":
    main()
