"""What the command says before any work: its help, and its answer to a slip."""

import re
import shlex
from itertools import pairwise

import pytest
from rich.console import Console

from langgap.cli.commands import app
from langgap.cli.main import run
from langgap.flows.catalogue import FLOWS

WIDTH = 80


def commands(command=app, words=()):
    yield " ".join(words)
    for word in command:
        if not word.startswith("-"):
            yield from commands(command[word], (*words, word))


def flags_of(command):
    found = app.parse_commands(command.split())[1][-1]
    if not found.default_command:
        return set()
    arguments = found.assemble_argument_collection(default_parameter=app.default_parameter)
    return {name for each in arguments for name in each.names if name.startswith("--")}


def broken_early(lines):
    """Yield each line that had room for the next word of its paragraph or entry."""
    for line, following in pairwise(lines):
        is_new_entry = re.match(r"  \S", following)
        if line and following and not is_new_entry:
            has_room = len(line) + 1 + len(following.split()[0]) <= WIDTH
            if has_room or line.endswith("-"):
                yield line


@pytest.mark.parametrize("command", [*commands()])
def test_help_reads_well_in_80_columns(command, capsys):
    app.help_print(command.split(), console=Console(width=WIDTH))
    text = capsys.readouterr().out
    lines = text.splitlines()
    assert [line for line in lines if len(line) > WIDTH or line != line.rstrip()] == []
    assert list(broken_early(lines)) == []
    described = re.findall(r"(?m)^  (--[\w-]+)(?: \S+)?  +\S", text)
    assert sorted({*described} - {"--help", "--version"}) == sorted(flags_of(command))
    examples = [shlex.split(line) for line in lines if line.startswith("  langgap ")]
    for example in examples if command else []:
        app.parse_args(example[1:], exit_on_error=False)
    if command in FLOWS:
        first = text.split("Start here:\n")[1].split("\n\n")[0]
        assert (
            len(re.findall(r"(?m)^  --", first))
            == len(FLOWS[command].options.needed_first.split())
            < 7
        )
        assert examples
        assert "\nOptions:" not in text, "Give each option a section, in its field's metadata."


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("qa --languages en de", "'de' belongs to no flag. Join a list with commas"),
        ("sql from runs", "put quotes around"),
        ("qa --models a --models b", "Give it once"),
        ("qa --model a", "Did you mean --models?"),
    ],
)
def test_a_slip_gets_its_remedy(capsys, arguments, remedy):
    assert run(arguments.split()) == 2
    assert remedy in capsys.readouterr().err
