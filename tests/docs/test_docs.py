"""The README and the docs, followed block by block in an empty folder.

A new block is run. Above one that cannot be, write `<!-- Not run in CI: the reason -->`: its
`langgap` flags are then only parsed. The tutorial and the how-to pages may have no such block, and
their settings are written to langgap.toml. Every model is answered by the stand-in, local ones
included, and no Prefect server runs: both have their own tests.
"""

import ast
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import regex
import yaml

from langgap.cli.commands import app
from langgap.core.grading.prompts import load_prompts
from langgap.core.settings import Config
from tests.conftest import KEY, ROOT
from tests.docs.blocks import PAGES, TASK_PAGES, Block, blocks, prose
from tests.docs.reader import IN_ENGLISH, fill_in, lay_out_files, reply, run_qa
from tests.standin_translation import scramble

NOT_RUN = {
    r"(sudo|pip|make|source) ": "it sets up the machine, or starts the tests or the benchmarks",
    r"(\w+=\S+ )*\S*pytest ": "it starts the tests",
    r"\S*python benchmarks/": "a benchmark takes minutes",
    r"export \w+_KEY=": "the stand-ins have their own keys",
    r"langgap serve|prefect ": "it needs a server; tests/flows/test_serve.py runs the how-to's",
    r"duckdb ": "DuckDB's own client is not installed",
}
PUBLIC_DATA = r"\b(xquad|squad|heq|belebele|mlqa|refomed|lextale|stuvoc)\b"
FLOWS = ("advise", "qa", "questions", "judge-audit", "vocab", "bigbench", "tracklist")
READING_RESULTS = ("sql", "report", "labels", "cache", "runs", "export")
# Flags that keep a run small, added unless the page gives them.
SMALL = {
    "qa": {"--sample": 10, "--retrieval": "lexical", "--audit": 2},
    "advise": {"--max-sample": 8, "--retrieval": "lexical", "--passages": 2, "--audit": 2},
}
EXAMPLE_ADDRESS = "http://127.0.0.1:8000/ask"
NOT_CODE = ("text", "csv", "json", "yaml", "markdown", "jsonl")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def without_accents(text):
    """Scrambled with its accents, Vietnamese is rightly taken to be still Vietnamese."""
    return regex.sub(r"[\p{Latin}--\p{ASCII}]", "e", text, flags=regex.V1)


def parse(words):
    """Check a `langgap` command's flags and their values."""
    app.parse_args(words[1:], exit_on_error=False, print_error=False)


def check_named_things(words):
    """A command that is not run must still name real flags, files, targets and extras."""
    if "langgap" in words[:1] or ("langgap" in words and "=" in words[0]):
        parse(words[words.index("langgap") :])
    for word in words:
        if word.startswith(("tests/", "benchmarks/", "examples/")):
            assert (ROOT / word).exists(), word
        if extras := re.fullmatch(r"\.\[(.+)\]", word):
            known = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            assert set(extras[1].split(",")) <= set(known["optional-dependencies"])
    if words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text(), words


def on_the_stand_in(words, request):
    """Return a command's arguments, with the stand-in for each local model."""
    arguments = [word.replace("hf:", "openai:") for word in words[1:]]
    flag = {"questions": "--model", "judge-audit": "--judges"}.get(words[1], "--models")
    if words[1] in FLOWS and flag not in arguments and "--answers" not in arguments:
        arguments += [flag, "openai:embedded"]
    small = SMALL.get(words[1], {})
    arguments += [f"{name}={value}" for name, value in small.items() if name not in words]
    if "--baseline" in arguments:
        first_run = request.getfixturevalue("direct").one("select min(run_id) from runs")
        arguments[arguments.index("--baseline") + 1] = first_run
    if words[1] == "tracklist":
        encoder = request.getfixturevalue("tiny_encoder")
        arguments += ["--encoder", encoder, "--sentence-encoder", encoder]
    return arguments


def serve_example(words, project, request):
    """Start the example service on a free port, and return its address."""
    process = project.spawn(*words[1:-1], 0, program=sys.executable)
    request.addfinalizer(process.communicate)
    request.addfinalizer(process.terminate)
    return process.stdout.readline().split()[-1]


def add_settings(text, address, project):
    assert "://" not in text.replace(EXAMPLE_ADDRESS, ""), f"{text} may name a server."
    assert address or EXAMPLE_ADDRESS not in text, "Start the example service first."
    with (project.folder / "langgap.toml").open("a", encoding="utf-8") as file:
        file.write(text.replace(EXAMPLE_ADDRESS, address))


def run_command(words, project, request):
    line = shlex.join(words)
    assert not re.search(r"^(export |\w+=)|://", line), f"{line} may name a server. Mark its block."
    if words[0] != "langgap":
        subprocess.run(words, check=True, timeout=60)
        return
    if re.search(PUBLIC_DATA, line):
        request.getfixturevalue("public_data")
    outcome = project.langgap(*on_the_stand_in(words, request))
    must_fail_gate = "--gate" in words and "--plan" not in words  # German is answered wrongly.
    assert outcome.status == (3 if must_fail_gate else 0), f"{line}\n{outcome.err}"
    if words[2:3] == ["export"]:
        fill_in(words[words.index("--out") + 1])


def to_run(page):
    """Return a page's queries and settings, as blocks, and its commands, as words."""
    kinds = ("sql", "toml") if page in TASK_PAGES else ("sql",)
    steps = []
    for block in blocks(page):
        if block.language in kinds and not block.skipped_because:
            steps.append(block)
        if block.language == "sh" and not block.skipped_because:
            lines = {shlex.join(words): words for words in block.commands()}
            steps += [w for line, w in lines.items() if not any(re.match(p, line) for p in NOT_RUN)]
    return steps


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(to_run, PAGES)), ids=lambda page: page.stem)
def test_commands_succeed_and_queries_find_rows(page, direct, service, deepl, monkeypatch, request):
    service.script = reply
    deepl.script = lambda seen: [
        IN_ENGLISH.get(text) or scramble(without_accents(text)) for text in seen.texts
    ]
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", service.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    lay_out_files(direct)
    has_results, address = False, ""
    for step in to_run(page):
        command = step.language if isinstance(step, Block) else "".join(step[1:2])
        if command in READING_RESULTS and not has_results:
            run_qa(direct)
        has_results |= command in (*READING_RESULTS, "qa", "advise", "traffic")
        if command == "toml":
            add_settings(step.text, address, direct)
        elif isinstance(step, Block):
            assert direct.sql(step.text), step.text
        elif command.endswith("/service.py"):
            address = serve_example(step, direct, request)
        else:
            run_command(step, direct, request)


@pytest.mark.parametrize("page", TASK_PAGES, ids=lambda page: page.stem)
def test_no_step_of_a_task_is_left_out(page):
    assert to_run(page)
    assert [block.text for block in blocks(page) if block.skipped_because] == []


@each_page
def test_every_block_names_what_exists(page, tmp_path):
    for block in blocks(page):
        assert block.language in ("sh", "sql", "toml", "python", *NOT_CODE), block.text
        if block.language == "sh":
            for words in block.commands():
                check_named_things(words)
        elif block.language == "yaml":
            yaml.safe_load(block.text)
            for line in re.findall(r"run: (langgap .*)", block.text):
                parse(shlex.split(line))
        elif block.language == "toml" and "answer" in tomllib.loads(block.text):
            (tmp_path / "prompts.toml").write_text(block.text, encoding="utf-8")
            load_prompts(str(tmp_path / "prompts.toml"))
        elif block.language == "toml":
            Config.model_validate(tomllib.loads(block.text))
        elif block.language == "python":
            for node in ast.parse(block.text).body:
                if isinstance(node, ast.ImportFrom) and node.module.startswith("langgap."):
                    exec(ast.unparse(node), {})


@each_page
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in prose(PAGES[0])] == []
