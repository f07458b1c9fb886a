"""Whatever the last release offered is still there, with the same defaults. More may be added."""

import json
from importlib import import_module

import pytest

from langgap.cli.main import run
from langgap.core import errors
from tests.released import surface

RELEASED = surface.recorded()
# Still 50, but left unset, since --gate makes it auto.
RELEASED["commands"]["qa"]["flags"]["--sample"]["default"] = None
RELEASED["flows"]["document_qa"]["parameters"]["sample"]["default"] = None
# Still "default" for questions with short answers, which is all that the release wrote.
RELEASED["commands"]["advise"]["flags"]["--prompts"]["default"] = None
RELEASED["flows"]["advise"]["parameters"]["prompts"]["default"] = None


def losses(released, present, place=""):
    """Yield a line for each thing that is gone or different."""
    for key, before in released.items():
        here = f"{place} {key}".strip()
        if key not in present:
            yield f"{here} is gone"
        elif key == "accepts":
            yield from (f"{here} no {kind}" for kind in before if kind not in present[key])
        elif isinstance(before, dict) and before and key != "default":
            yield from losses(before, present[key], here)
        elif present[key] != before:
            yield f"{here} was {before!r}, and is {present[key]!r}"


def test_commands_keep_their_flags_and_positional_arguments():
    assert list(losses(RELEASED["commands"], surface.commands())) == []


def test_flows_keep_their_names_and_parameters():
    assert list(losses(RELEASED["flows"], surface.flows())) == []


def test_deployments_keep_their_names_and_presets():
    present = surface.deployments()
    assert {name: present.get(name) for name in RELEASED["deployments"]} == RELEASED["deployments"]


def test_settings_keep_their_keys_and_defaults():
    assert list(losses(RELEASED["settings"], surface.settings())) == []


def test_a_file_with_every_released_setting_is_read(tmp_path, monkeypatch, capsys):
    values = {
        "base_url": "http://vllm.invalid/v1",
        "api_key_env": "MY_KEY",
        "log_likelihood": True,
        "precision": "bfloat16",
        "cron": "0 2 * * *",
        "timezone": "Europe/Berlin",
        "normal_finish_reasons": ["eos"],
    }
    names = {"endpoints": "vllm", "models": "vllm:small", "deployments": "document-qa/nightly"}
    lines = [
        f'{section}."{names[section]}".{key} = {json.dumps(values.get(key, default or 1))}'
        for section, keys in RELEASED["settings"].items()
        for key, default in keys.items()
        if default != {} and section in names
    ]
    lines += ['apps.desk = {url = "http://app.invalid", answer = "a", version = "1", cost = 0.1}']
    lines += ['models."vllm:small".extra_body.top_p = 0.5']
    lines += ['deployments."document-qa/nightly".parameters.dataset = "xquad"']
    (tmp_path / "langgap.toml").write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    run(["runs", "list"])
    assert "There are no results" in capsys.readouterr().err


def test_programmatic_tasks_keep_their_interface():
    assert list(losses(RELEASED["bigbench_api"], surface.bigbench_api())) == []


@pytest.mark.parametrize(
    ("name", "status"),
    [("LanggapError", 1), ("InputError", 2), ("RunStopped", 1), ("RunFailed", 1)],
)
def test_errors_keep_their_names_and_exit_statuses(name, status):
    assert issubclass(getattr(errors, name), errors.LanggapError)
    assert getattr(errors, name).exit_status == status


def test_the_modules_that_installations_name_can_be_imported():
    assert callable(import_module("langgap.cli.main").main)
    import_module("langgap.tasks.worker")  # Dask workers preload it.
