"""How clean generated vocabulary tests are: python benchmarks/nonwords.py [LANGUAGE ...]

Each language needs a Hunspell dictionary, which checks a test that was built without it.
"""

import argparse
import time
from statistics import mean

from langgap.core.vocab.generate import generate_test
from langgap.core.vocab.items import Test
from langgap.core.vocab.lexicon import find_dictionary

COLUMNS = (
    *("Language", "Dictionary", "Seconds without", "Seconds with"),
    *("Non-words accepted", "Words rejected", "Letters in words", "In non-words"),
)


def timed(language: str, size: int, seed: int, hunspell: bool) -> tuple[Test, float]:
    start = time.perf_counter()
    test = generate_test(language, size=size, seed=seed, hunspell=hunspell)
    return test, time.perf_counter() - start


def share(flags: list[bool]) -> str:
    return f"{sum(flags)}/{len(flags)} ({mean(flags):.1%})"


def measure(language: str, size: int, seed: int) -> list[str]:
    test, seconds_without = timed(language, size, seed, hunspell=False)
    _, seconds_with = timed(language, size, seed, hunspell=True)
    dictionary = find_dictionary(language)
    if dictionary is None:
        raise SystemExit(f"Install a Hunspell dictionary for {language}.")
    words = [item.text for item in test.items if item.is_word]
    nonwords = [item.text for item in test.items if not item.is_word]
    return [
        language,
        dictionary.path.stem,
        f"{seconds_without:.0f}",
        f"{seconds_with:.0f}",
        share([dictionary.knows(text) for text in nonwords]),
        share([not dictionary.accepts(text) for text in words]),
        f"{mean(map(len, words)):.1f}",
        f"{mean(map(len, nonwords)):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=["en", "es", "de", "tr", "ru", "he", "hi"])
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=42)
    arguments = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|")
    print("|", " | ".join("---" for _ in COLUMNS), "|")
    for language in arguments.languages:
        print("|", " | ".join(measure(language, arguments.size, arguments.seed)), "|", flush=True)


if __name__ == "__main__":
    main()
