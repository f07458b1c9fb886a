"""A model-written help centre with five facts in each article, whose every result is planted."""

import json
import random
import re
from itertools import product

from tests.advise.world import PRICES
from tests.standin import judge
from tests.standin_translation import scramble

_FACTS = (
    "Code 1 of locker {0} is {0}11, and it opens the outer door.",
    "Code 2 of locker {0} is {0}22, which the cleaners use.",
    "Code 3 of locker {0} is {0}33 for the small drawer.",
    "Code 4 of locker {0} is {0}44, and it turns off the alarm.",
    "Code 5 of locker {0} is {0}55 during the holidays.",
)
_STATED = re.compile(r"Code (\d) of locker (\d+) is (\d+)")
_ASKED = re.compile(r"(\d) \w+ \w+ (\d{3})(?: (\w+))?\?")
_DECLINES = "N/A", scramble("N/A")  # In no language, and so in the right one.


class Lockers:
    """English gets 90% right. Each language differs on 4% of the facts, half for the better."""

    def __init__(self, n_articles, languages, seed=0):
        self._numbers, self._languages = range(100, 100 + n_articles), languages
        facts, rng = list(product(self._numbers, range(1, 6))), random.Random(seed)
        rng.shuffle(facts)
        wrong, right = facts[: len(facts) // 10], facts[len(facts) // 10 :]
        self._wrong = {None: set(wrong)}
        for language in languages:
            changed = (each for own in (wrong, right) for each in rng.sample(own, len(facts) // 50))
            self._wrong[language] = self._wrong[scramble(language)] = set(wrong) ^ set(changed)

    def command(self, folder, service, deepl):
        """Write the articles, script the stand-ins, and return the command."""
        (folder / "help").mkdir()
        for number in self._numbers:
            text = " ".join(each.format(number) for each in _FACTS)
            (folder / f"help/{number}.md").write_text(text)
        (folder / "langgap.toml").write_text(PRICES)
        service.script, service.declines = self._reply, _DECLINES.__contains__
        deepl.script = self._translate
        flags = ("--models", "openai:small", "--translator", "deepl", "--retrieval", "lexical")
        return "advise", "help", "--languages", ",".join(self._languages), *flags

    def _translate(self, seen):
        """Mark a question with its language, which the way back only scrambles."""
        target = seen.body["target_lang"].lower()
        mark = f" {target}?" if target in self._languages else "?"
        return [scramble(text).replace("?", mark) for text in seen.texts]

    def _reply(self, seen):
        if seen.is_about_declining:
            return "Yes" if any(each in seen.prompt for each in _DECLINES) else "No"
        if "Does the passage give" in seen.prompt:
            return "No"
        if seen.is_judge:
            return judge(seen)
        if seen.is_writing:
            found = _STATED.search(seen.text("Passage"))
            if '"points"' not in seen.prompt:
                turn = seen.prompt.count("Asked already")
                return json.dumps({"question": f"Who made key {turn} at {found[2]}?"})
            question = f"What is code {found[1]} of locker {found[2]}?"
            points = [{"span": found[0], "point": found[3]}]
            return json.dumps({"question": question, "points": points})
        if not (asked := _ASKED.search(seen.prompt)):
            return _DECLINES[0]
        code, number, language = asked.groups()
        is_wrong = (int(number), int(code)) in self._wrong[language]
        return f"{number}{11 * (int(code) % 5 + 1 if is_wrong else int(code))}"
