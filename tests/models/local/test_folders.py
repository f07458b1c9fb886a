import shutil
import sys

import pytest

from langgap.core.errors import InputError
from langgap.core.models.model import Request
from tests.models.local.models import T5, ask, edit_json, open_model


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_folders_identity_follows_its_content(base, folder, file):
    assert open_model(folder).identity == base.identity
    content = (folder / file).read_bytes()
    changed = content + b" " if file.endswith("json") else content[:-1] + bytes([content[-1] ^ 1])
    (folder / file).write_bytes(changed)
    assert open_model(folder).identity != base.identity


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: shutil.rmtree(f), "neither a folder nor a hub name"),
        (lambda f: (f / "config.json").unlink(), "not a transformers model"),
        (lambda f: (f / "model.safetensors").unlink(), "not a transformers model"),
        (lambda f: (f / "tokenizer.json").unlink(), "tokenizer"),
        (lambda f: (f / "config.json").write_text("{"), "not a valid JSON"),
        (lambda f: (f / "adapter_config.json").write_text("{}"), "is an adapter"),
        (lambda f: (f / "chat_template.jinja").write_text("{% if"), "chat template"),
        (
            lambda f: edit_json(f / "config.json", model_type="x", auto_map={"AutoConfig": "x.X"}),
            "custom code",
        ),
        (
            lambda f: edit_json(
                f / "config.json", model_type="bert", architectures=["BertForMaskedLM"]
            ),
            "does not generate text",
        ),
    ],
)
def test_a_folder_that_is_no_usable_model_is_refused_in_one_line(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message) as refusal:
        open_model(folder)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: edit_json(f / "config.json", n_layer=3), "lacks 12 of its weights"),
        (lambda f: (f / "model.safetensors").write_text("cut short"), "could not be loaded"),
    ],
)
def test_bad_weights_are_refused_at_the_first_send(folder, damage, message):
    damage(folder)
    backend = open_model(folder)
    with pytest.raises(InputError, match=message):
        ask(backend, Request("Hi", 1))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"'local' extra. Name a .* install 'torch>=[^;]*$"):
        open_model(T5)
