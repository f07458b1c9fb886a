"""No stored text steers a terminal."""

import json
import re
import sys

import pytest

from langgap.cli.terminal import print_summary
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Flag, Summary, Table
from langgap.core.warehouse.database import rebuild

TEXT = "a\x1b]0;title\x07 \x9b2J \x7f\x08 ב"
QUERY = f"select '{TEXT}' as \"{TEXT}\", ['{TEXT}'] as listed"
CONTROL = re.compile("\x1b]|[\x07\x08\x7f\x9b]")


@pytest.fixture
def printed(direct):
    rebuild(Store(direct.processed))
    return lambda format: direct.langgap("sql", QUERY, "--format", format).out


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_a_terminal_is_shown_escape_codes_as_text(printed, monkeypatch, format):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = printed(format)
    assert out.count("title") == 3
    assert not CONTROL.search(out)


def test_a_file_or_a_pipe_gets_the_exact_text(printed):
    assert json.loads(printed("json")) == [{TEXT: TEXT, "listed": [TEXT]}]
    assert printed("csv").count(TEXT) == 2


def test_every_part_of_a_summary_is_shown_as_text(capsys, tmp_path):
    table = Table(TEXT, [TEXT], [[Cell(TEXT, TEXT, flags=[Flag(TEXT)], detail=TEXT)]], [TEXT])
    print_summary(Summary("run", [table]), Store(tmp_path / TEXT))
    assert not CONTROL.search(capsys.readouterr().out)
