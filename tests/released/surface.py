"""Describe the public surface of the importable langgap, as plain JSON values."""

import inspect
import json
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path

import jsonschema
import yaml
from pydantic import BaseModel

from langgap.cli.commands import app

RECORDED = Path(__file__).with_name("surface.json")
FLOWS = (
    "advise",
    "document_qa",
    "generate_questions",
    "judge_audit",
    "vocabulary",
    "big_bench",
    "tracklist",
)
JSON_VALUES = {
    "null": None,
    "boolean": True,
    "integer": 1,
    "fraction": 0.5,
    "string": "text",
    "strings": ["text"],
    "integers": [1],
    "object": {"key": "text"},
}
_REQUIRED = "(required)"


def recorded():
    return json.loads(RECORDED.read_text(encoding="utf-8"))


def commands(command=app, name=""):
    """Return each command's flags and positional arguments, by its full name."""
    found = {name: _arguments(command)} if name and command.default_command else {}
    for word in command:
        if not word.startswith("-"):
            found |= commands(command[word], f"{name} {word}".strip())
    return found


def _arguments(command):
    positional, flags = [], {}
    for argument in command.assemble_argument_collection(default_parameter=app.default_parameter):
        if argument.children or not argument.parse:
            continue
        if argument.index is not None:
            is_repeated = argument.field_info.kind == inspect.Parameter.VAR_POSITIONAL
            positional.append({"is_required": argument.required, "is_repeated": is_repeated})
        for flag in (name for name in argument.names if name.startswith("-")):
            flags[flag] = {
                "default": _plain(argument.field_info.default),
                "takes_value": not argument.is_flag(),
                "accepts": list(argument.get_choices() or ()),
            }
    return {"positional": positional, "flags": flags}


def flows():
    """Return each flow's name in Prefect, and its parameters."""
    found = {}
    for name in FLOWS:
        flow = getattr(import_module(f"langgap.flows.{name}"), name)
        parameters = {
            key: {"default": _plain(parameter.default), "accepts": _accepted(flow, key)}
            for key, parameter in inspect.signature(flow.fn).parameters.items()
        }
        found[name] = {"name": flow.name, "parameters": parameters}
    return found


def _accepted(flow, parameter):
    """Return the kinds of JSON value that a Prefect server lets through to a deployment."""
    schema = jsonschema.Draft202012Validator(flow.parameters.model_dump_for_openapi())
    return [kind for kind, value in JSON_VALUES.items() if schema.is_valid({parameter: value})]


def deployments():
    """Return the entry point and preset parameters of each deployment in `prefect.yaml`."""
    checkout = Path(import_module("langgap.flows").__file__).resolve().parent.parent
    found = {}
    for each in yaml.safe_load((checkout / "prefect.yaml").read_bytes())["deployments"]:
        module, _, flow = each["entrypoint"].rpartition(".")
        name = f"{getattr(import_module(module), flow).name}/{each['name']}"
        found[name] = {"entrypoint": each["entrypoint"], "parameters": each.get("parameters", {})}
    return found


def settings():
    """Return the keys and defaults of each kind of section in `langgap.toml`.

    No command prints the defaults, so the file's model is found by its fields, wherever it lives.
    """
    import_module("langgap.flows.document_qa")
    [config] = {
        model
        for model in _subclasses(BaseModel)
        if model.__module__.startswith("langgap.")
        and {"endpoints", "models", "deployments"} <= model.model_fields.keys()
    }
    sections = {
        "endpoints": {},
        "models": {},
        "deployments": {},
        "apps": {"url": "http://app.invalid"},
    }
    empty = config.model_validate(
        {key: {"name": own} for key, own in sections.items()}
    ).model_dump()
    return {section: _plain(empty[section]["name"]) for section in sections}


def _subclasses(kind):
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def bigbench_api():
    """Return the fields, or the methods' parameters, of each class that a user's task builds on."""
    api = import_module("langgap.core.bigbench.api")
    found = {}
    for name in ("TaskMetadata", "ScoreData", "ModelData", "Model", "Task"):
        kind = getattr(api, name)
        if is_dataclass(kind):
            found[name] = {"__init__": _signature(kind)}
        else:
            methods = sorted(kind.__abstractmethods__)
            found[name] = {method: _signature(getattr(kind, method)) for method in methods}
    return found


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    return {
        each.name: {"place": n, "default": _plain(each.default)}
        for n, each in enumerate(parameters)
    }


def _plain(default):
    if default is inspect.Parameter.empty:
        return _REQUIRED
    return json.loads(json.dumps(default, default=str))
