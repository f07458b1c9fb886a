"""Which checks a run makes, and the team's rules and terms behind them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.grading.grader import ANSWERED, CORRECT, GROUNDED, Case, Grader
from langgap.core.grading.prompts import Prompts
from langgap.core.grading.rubric import prompt_for
from langgap.core.runs.options import named_checks
from langgap.core.settings import CONFIG_NAME, Config, Rule
from langgap.core.store.writer import Record

LANGUAGE, TERMS = "language", "terms"


@dataclass(frozen=True)
class Checklist:
    names: tuple[str, ...]
    rules: Mapping[str, Rule]  # Those among the names.
    is_named: bool  # Whether --checks chose them.

    @classmethod
    def of(
        cls, given: str | None, config: Config, prompts: Prompts, *, has_golds: bool = True
    ) -> Self:
        """Take those of --checks, or else all. The paper's method asks its judge nothing more."""
        first = CORRECT if has_golds else ANSWERED
        known = [first, GROUNDED, LANGUAGE, *([TERMS] if config.terms else []), *config.checks]
        if given is None:
            is_paper = prompts.verdicts == "paper"
            names = [n for n in known if not is_paper or n in (first, LANGUAGE, TERMS)]
        else:
            names = named_checks(given, known, f"Add [terms] and [checks.NAME] to {CONFIG_NAME}")
        rules = {name: rule for name, rule in config.checks.items() if name in names}
        return cls(tuple(names), rules, given is not None)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def rules_in(self, language: str) -> dict[str, str]:
        """Return the rules that hold in a language, by name."""
        return {name: each.rule for name, each in self.rules.items() if each.holds_in(language)}

    def criteria(
        self, config: Config, prompts: Prompts, grader: Grader | None, *, has_sources: bool
    ) -> list[Record]:
        """Return the checks that can be made, each with a hash of the words that decide it."""
        found = {CORRECT: "plain", LANGUAGE: "plain", TERMS: fingerprint(config.terms)[:6]}
        if grader and grader.can_check(GROUNDED):
            rules = {name: _wording(rule) for name, rule in self.rules.items()}
            is_asked = {CORRECT: not prompts.has_own_judge, ANSWERED: True, GROUNDED: has_sources}
            for name in (*filter(is_asked.get, is_asked), *rules):
                found[name] = fingerprint(prompt_for(Case("", (), "", rules=rules), [name]))[:6]
        return [{"name": name, "wording": found[name]} for name in sorted(found) if name in self]

    def require_judge(self, grader: Grader | None, name: str | None, *, is_gate: bool) -> None:
        """Refuse a grader that cannot make a check that was asked for, or that a gate rests on.

        Without gold answers every verdict rests on `answered`.
        """
        is_needed = {ANSWERED: True, GROUNDED: self.is_named}
        is_needed |= dict.fromkeys(self.rules, self.is_named or is_gate)
        judged = filter(is_needed.get, self.names)
        if beyond := [each for each in judged if not (grader and grader.can_check(each))]:
            raise InputError(
                f"--judge {name or 'none'} cannot check {beyond[0]}. Give --judge a strong model, "
                "such as openai:gpt-4o, or name the other checks in --checks."
            )


def _wording(rule: Rule) -> str:
    """Return what of a rule bears on a reply's check. Its counterexample serves only the audit."""
    return rule.model_copy(update={"counterexample": {}}).model_dump_json(exclude_none=True)
