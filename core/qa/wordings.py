"""The wordings of --prompts. The first is the setup's, and the others are compared with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from langgap.core.errors import InputError, require
from langgap.core.files.digest import fingerprint
from langgap.core.grading.prompts import Prompts, load_prompts
from langgap.core.qa.forms import Form
from langgap.core.qa.options import QaOptions
from langgap.core.runs.options import split_paths


@dataclass(frozen=True)
class Wording:
    name: str
    prompts: Prompts


# By `Condition.wording`: None for the first, and for any other a hash of what its model is told.
Wordings = dict[str | None, Wording]


def load_wordings(options: QaOptions, form: Form, note: Callable[[str], None]) -> Wordings:
    is_one = Path(options.prompts).is_file()
    names = [options.prompts] if is_one else list(dict.fromkeys(split_paths(options.prompts)))
    require(bool(names), "prompts", "default, paper or a TOML file")
    distinct: dict[str, Wording] = {}
    default = load_prompts("default")
    for name in names:
        prompts = load_prompts(name)
        if options.include_unanswerable and "{abstain}" not in prompts.answer:
            raise InputError(
                f"{name}, 'answer': add {{abstain}}, which --include-unanswerable needs."
            )
        if prompts.answer != default.answer and form.wording(prompts) == default.choose:
            note(f"{name} has no 'choose', so questions with choices keep the default wording.")
        key = fingerprint(form.wording(prompts), prompts.answer_system or "")[:12]
        if key in distinct:
            raise InputError(
                f"--prompts: {distinct[key].name} and {name} ask the model in the same words. "
                f"Change '{form.template}' or 'answer_system', or compare judges with "
                "`langgap judge-audit`."
            )
        distinct[key] = Wording(name, prompts)
    (_, first), *others = distinct.items()
    if any(_grading(other.prompts) != _grading(first.prompts) for _, other in others):
        note(f"All answers are judged in the words of {first.name}, so that they are judged alike.")
    return {None: first, **dict(others)}


def _grading(prompts: Prompts) -> Prompts:
    return replace(prompts, answer="", abstain="", choose="", answer_system=None)
