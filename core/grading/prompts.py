"""The wording of the prompts: ours, the paper's or a user's."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.grading.multiple_choice import listed_by_line
from langgap.core.grading.verdict import paper_verdict, parse_verdict
from langgap.core.settings import read_toml
from langgap.core.text.languages import language_name
from langgap.core.text.messages import fenced, fill, placeholders

BUNDLED = ("default", "support", "paper")
CHOICES = f"{', '.join(BUNDLED)} or a TOML file"
_JUDGES = ("judge", "judge_system", "decline", "verdicts")
_READERS = ("parse", "paper")

# By template: groups of placeholders of which it needs one each, then those it may also use.
_PLACEHOLDERS = {
    "answer": ([["context"], ["question"]], ["language", "abstain", "rules"]),
    "choose": ([["context"], ["question"], ["choices"]], ["language"]),
    "judge": (
        [["fenced_answer", "answer"], ["gold_answers", "gold_answer"]],
        ["question", "language"],
    ),
    "decline": ([["reply"], ["question"]], ["language"]),
}


@dataclass(frozen=True)
class Prompts:
    answer: str
    abstain: str
    choose: str
    judge: str
    decline: str
    verdicts: str
    answer_system: str | None = None
    judge_system: str | None = None
    reply_tokens: int | None = None  # The room for a whole reply, where `answer` asks for one.

    @property
    def digest(self) -> str:
        """Hash the wording, for a setup's id.

        `decline` and `choose` count only where a user rewords them, since most runs use neither.
        """
        texts, default = asdict(self), _bundled("default")
        for name in ("decline", "choose"):
            if texts[name] == default[name]:
                del texts[name]
        return fingerprint({name: text for name, text in texts.items() if text})

    @property
    def has_own_judge(self) -> bool:
        """Whether it words what the judge is asked otherwise than the default does."""
        default = _bundled("default")
        return any(getattr(self, name) != default.get(name) for name in _JUDGES)

    def for_answer(
        self,
        context: str,
        question: str,
        language: str,
        may_abstain: bool,
        rules: Sequence[str] = (),
    ) -> str:
        listed = "".join(f"\n- {each}" for each in rules)
        return fill(
            self.answer,
            context=context,
            question=question,
            language=language_name(language),
            abstain=self.abstain if may_abstain else "",
            rules=listed and f"\n\nKeep to these rules:{listed}",
        )

    def for_choice(self, context: str, question: str, choices: Sequence[str], language: str) -> str:
        return fill(
            self.choose,
            context=context,
            question=question,
            choices=listed_by_line(choices),
            language=language_name(language),
        )

    def for_judge(
        self, question: str, golds: Sequence[str], answer: str, language: str
    ) -> list[str]:
        """Return one prompt, or one per gold answer if the template takes them singly."""
        values = {
            "question": fenced(question),
            "gold_answers": " or ".join(map(fenced, golds)),
            "answer": answer,
            "fenced_answer": fenced(answer),
            "language": language_name(language),
        }
        if "{gold_answer}" in self.judge:
            return [fill(self.judge, gold_answer=gold, **values) for gold in golds]
        return [fill(self.judge, **values)]

    def for_decline(self, question: str, reply: str, language: str) -> str:
        return fill(
            self.decline,
            question=fenced(question),
            reply=fenced(reply),
            language=language_name(language),
        )

    def read_verdict(self, reply: str, language: str) -> bool | None:
        return paper_verdict(reply) if self.verdicts == "paper" else parse_verdict(reply, language)


def load_prompts(name: str) -> Prompts:
    """Read a bundled wording or a user's file. What it leaves out is as in the default."""
    if name not in BUNDLED and not Path(name).is_file():
        raise InputError(f"--prompts: there is no file {name}. Give {CHOICES}.")
    given = _bundled(name) if name in BUNDLED else read_toml(Path(name))
    known = [field.name for field in fields(Prompts)]
    for key, value in given.items():
        if key not in known:
            raise InputError(f"{name}: '{key}' is not a template. Use {', '.join(known)}.")
        if key == "reply_tokens":
            if type(value) is not int or value < 1:
                raise InputError(f"{name}, '{key}': write a whole number above 0, such as 1024.")
            continue
        if not isinstance(value, str):
            raise InputError(f"{name}, '{key}': put the template in quotation marks.")
        if key == "verdicts" and value not in _READERS:
            raise InputError(f"{name}, 'verdicts': write {' or '.join(_READERS)}.")
        _check_placeholders(f"{name}, '{key}'", value, *_PLACEHOLDERS.get(key, ([], [])))
    return Prompts(**_bundled("default") | given)


@cache
def _bundled(name: str) -> dict[str, Any]:
    path = Path(__file__).with_name("wordings") / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _check_placeholders(
    place: str, template: str, needed: list[list[str]], optional: list[str]
) -> None:
    used = placeholders(template)
    known = [*(name for group in needed for name in group), *optional]
    if unknown := sorted(used - set(known)):
        choices = ", ".join(f"{{{name}}}" for name in known) or "plain text"
        raise InputError(f"{place}: {{{unknown[0]}}} is not a placeholder here. Use {choices}.")
    for group in needed:
        if used.isdisjoint(group):
            raise InputError(f"{place}: add {{{group[0]}}}, or the model will not see it.")
