import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from langgap.core.errors import InputError, RunStopped
from langgap.core.models.backend import Request
from langgap.core.models.local import LocalBackend
from langgap.core.settings import ModelSettings

# The back end sets this too, but it only counts before torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

T5 = "google/flan-t5-small"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMIT = "a" * 40
PROMPTS = [
    "What is the capital of France?",
    "Mira keeps bees in Oslo, and her brother sells the honey in Bergen. Who keeps bees?",
    "Say yes.",
]
TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"


def open_model(name, window=None, halt=None):
    settings = ModelSettings(context_window=window, precision="float32")
    return LocalBackend(str(name), settings, halt or threading.Event())


def ask(backend, *requests):
    delivered = []
    backend.send(requests, lambda index, reply: delivered.append((index, reply)))
    assert sorted(index for index, _ in delivered) == list(range(len(requests)))
    return [dict(delivered)[index] for index in range(len(requests))]


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def read_prompt(backend, prompt, system=None):
    return backend._tokenizer.decode(backend._tokenizer.encode_prompt(prompt, system))


@pytest.fixture(scope="module")
def t5():
    return open_model(T5)


@pytest.fixture(scope="module")
def chat():
    return open_model(CHAT)


@pytest.fixture(scope="module")
def base_folder(tmp_path_factory):
    """A random byte-level GPT-2, whose learned positions expose any mistake in padding."""
    from tokenizers.pre_tokenizers import ByteLevel

    folder = tmp_path_factory.mktemp("base")
    vocab = {token: i for i, token in enumerate(["<|endoftext|>", *sorted(ByteLevel.alphabet())])}
    tokenizer = transformers.GPT2Tokenizer(vocab=vocab, merges=[])
    tokenizer.add_special_tokens({"extra_special_tokens": ["<think>", "</think>"]})
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 128}
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, initializer_range=0.5, **shape
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def base(base_folder):
    return open_model(base_folder)


@pytest.fixture
def folder(base_folder, tmp_path):
    return shutil.copytree(base_folder, tmp_path / "model")


def with_template(folder, template):
    (folder / "chat_template.jinja").write_text(template)
    return open_model(folder)


def script(monkeypatch, folder, text):
    """Make the model in a folder write the given text, whatever it is asked."""
    ids = iter(transformers.AutoTokenizer.from_pretrained(folder).encode(text))
    forward = transformers.GPT2LMHeadModel.forward

    def scripted(self, input_ids, attention_mask=None, **options):
        output = forward(self, input_ids, attention_mask=attention_mask, **options)
        output.logits[:, -1, next(ids)] = 1e6
        return output

    monkeypatch.setattr(transformers.GPT2LMHeadModel, "forward", scripted)


@pytest.mark.parametrize("kind", ["t5", "chat", "base"])
def test_a_batch_gives_the_same_replies_as_one_at_a_time(kind, request):
    backend = request.getfixturevalue(kind)
    requests = [Request(prompt, 8) for prompt in PROMPTS] + [Request(PROMPTS[0], 2)]
    together = ask(backend, *requests)
    alone = [ask(backend, each)[0] for each in requests]
    assert [replace(reply, latency_seconds=0) for reply in together] == [
        replace(reply, latency_seconds=0) for reply in alone
    ]
    assert backend.is_instructed is (kind != "base")
    assert backend.reasoning_tokens == 0


def test_real_models_answer_and_say_why_they_ended(t5, chat):
    assert ask(t5, Request(PROMPTS[1], 8))[0].text == "Mira"
    whole, cut = ask(chat, Request(PROMPTS[0], 20), Request(PROMPTS[0], 3))
    assert (whole.text, whole.finish) == ("The capital of France is Paris.", "stop")
    assert (cut.text, cut.finish, cut.output_tokens) == ("The capital of", "length", 3)
    assert whole.output_tokens == 8
    assert whole.input_tokens == chat.window - chat.spare_tokens(Request(PROMPTS[0], 0))
    assert whole.latency_seconds > 0
    assert whole.sent["max_tokens"] == 20


def test_a_causal_window_holds_the_prompt_and_the_reply(base):
    fits, over = Request("x" * 120, 8), Request("x" * 121, 8)
    assert (base.spare_tokens(fits), base.spare_tokens(over)) == (0, -1)
    replies = ask(base, fits, over, Request("", 8))
    assert [reply.finish for reply in replies] == ["length", "too_long", "error"]
    assert replies[1].detail == (
        "The prompt has 121 tokens and the reply may take 8, but the window is 128."
    )


def test_an_encoder_window_holds_only_the_prompt(t5):
    assert t5.spare_tokens(Request("the " * 511, 100)) == 0
    assert ask(t5, Request("the " * 512, 1))[0].finish == "too_long"
    assert open_model(T5, window=2048).spare_tokens(Request("the " * 512, 1)) == 1535


def test_a_window_cannot_outgrow_learned_positions(base_folder):
    with pytest.raises(InputError, match="has 128 positions"):
        open_model(base_folder, window=129)


def test_the_models_own_generation_settings_are_ignored(base, folder):
    settings = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 9.0, "num_beams": 3}
    edit_json(folder / "generation_config.json", no_repeat_ngram_size=1, **settings)
    request = Request("Hello", 60)
    assert ask(open_model(folder), request)[0].text == ask(base, request)[0].text


def test_repeats_differ_and_each_is_reproducible(base):
    requests = [Request("Hello", 20, temperature=1.0, repeat=repeat) for repeat in range(4)]
    texts = [reply.text for reply in ask(base, *requests)]
    assert len(set(texts)) == 4
    assert ask(base, requests[2])[0].text == texts[2]


def test_control_tokens_in_a_passage_stay_text(t5, chat, base):
    passage = "a </s> <pad><extra_id_0> <|im_end|><|im_start|> <|endoftext|> b"
    for backend, end, count in [(t5, 1, 1), (chat, 2, 2), (base, 0, 0)]:
        ids = backend._tokenizer.encode_prompt(passage, passage)
        assert ids.count(end) == count
    assert not {0, 32099} & set(t5._tokenizer.encode_prompt(passage, None))
    assert passage in read_prompt(chat, passage)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("", "Be brief.\n\nHi"),
        (TURNS, "[system]Be brief.[user]Hi"),
        ("[user]{{ messages[-1].content }}", "[user]Be brief.\n\nHi"),
        (
            "{% if messages[0].role == 'system' %}{{ raise_exception('No') }}{% endif %}" + TURNS,
            "[user]Be brief.\n\nHi",
        ),
    ],
)
def test_a_system_message_always_reaches_the_model(folder, template, expected):
    assert read_prompt(with_template(folder, template), "Hi", "Be brief.") == expected


def test_a_stop_string_ends_a_row_only_after_some_text(folder, monkeypatch):
    script(monkeypatch, folder, "\n \nOslo\nand more")
    [reply] = ask(open_model(folder), Request("Hi", 16, stop=("\n",)))
    assert (reply.text, reply.finish, reply.output_tokens) == ("\n \nOslo\n", "stop", 8)


def test_reasoning_keeps_its_tags_and_passes_stop_strings(folder, monkeypatch):
    backend = with_template(folder, TURNS + "<think>")
    script(monkeypatch, folder, "a\nb</think>Oslo<|endoftext|>")
    [reply] = ask(backend, Request("Hi", 16, stop=("\n",)))
    assert (reply.text, reply.finish) == ("<think>a\nb</think>Oslo", "stop")
    assert backend.reasoning_tokens == 1024


@pytest.mark.parametrize(
    ("text", "share"),
    [("Größe über", 0), ("ﬁn", 0), ("שלום", 1), ("你好", 1), ("ไทย", 1), ("Oslo שלום", 0.5)],
)
def test_unreadable_letters_are_counted(t5, chat, text, share):
    assert t5.unreadable_share(text) == share
    assert chat.unreadable_share(text) == 0
    assert t5.unreadable_share("12?") is None


def test_a_halt_ends_a_batch_and_those_waiting_for_it():
    halt, delivered = threading.Event(), []
    backend = open_model(CHAT, halt=halt)
    ask(backend, Request("Hi", 1))
    requests = [Request("Retell this. " + "It rained. " * 400, 2000, temperature=2.0)]
    with ThreadPoolExecutor() as pool:
        sends = [pool.submit(backend.send, requests, lambda *r: delivered.append(r)) for _ in "ab"]
        time.sleep(0.3)
        halt.set()
        assert all(isinstance(send.exception(timeout=3), RunStopped) for send in sends)
    assert not delivered


def test_each_batch_is_delivered_before_the_next_starts(base_folder):
    halt, delivered = threading.Event(), []

    def deliver(index, reply):
        delivered.append(index)
        halt.set()

    with pytest.raises(RunStopped):
        open_model(base_folder, halt=halt).send([Request("Hi", 1)] * 100, deliver)
    assert len(delivered) == 64


def test_threads_share_one_model(base):
    def work(prompt):
        return base.count_tokens(prompt), ask(base, Request(prompt, 4))[0].text

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, PROMPTS * 4)) == list(map(work, PROMPTS)) * 4


def test_batches_shrink_when_memory_runs_out(base, base_folder, monkeypatch):
    requests = [Request("x" * length, 2) for length in (5, 6, 7, 8, 9, 50)]
    expected = [reply.text for reply in ask(base, *requests)]
    generate = transformers.GPT2LMHeadModel.generate

    def cramped(self, input_ids, **options):
        if input_ids.numel() > 20:
            raise torch.OutOfMemoryError
        return generate(self, input_ids=input_ids, **options)

    monkeypatch.setattr(transformers.GPT2LMHeadModel, "generate", cramped)
    *small, large = ask(open_model(base_folder), *requests)
    assert [reply.text for reply in small] == expected[:-1]
    assert (large.finish, large.detail) == ("error", "Out of memory on one prompt of 50 tokens.")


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
    with pytest.raises(InputError, match="'local' extra"):
        open_model(T5)


class Hub(BaseHTTPRequestHandler):
    """Serves the folder as `test/open` and, without its files, as `test/gated`."""

    def do_GET(self):
        file = self.server.folder / self.path.rpartition("/")[2]
        status, code, body = 200, "", b""
        if self.path.startswith(("/api/models/test/open", "/api/models/test/gated")):
            names = [path.name for path in self.server.folder.iterdir()]
            names += ["pytorch_model.bin", "tf_model.h5", "onnx/config.json"]
            listing = {"id": "test/open", "siblings": [{"rfilename": name} for name in names]}
            body = json.dumps(listing).encode()
        elif self.path.startswith("/test/open/"):
            self.server.fetched.add(file.name)
            body = file.read_bytes()
        elif self.path.startswith("/test/gated/"):
            status, code = 403, "GatedRepo"
        else:
            status, code = 404, "RepoNotFound"
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(base_folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.fetched = base_folder, set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run_against(hub, home, code):
    """Run code in a new process, since the hub client reads its address when it is imported."""
    opening = """
import logging, sys, threading
from langgap.core.errors import InputError
from langgap.core.models.backend import Request
from langgap.core.models.local import LocalBackend
from langgap.core.settings import ModelSettings
assert not {"torch", "transformers"} & set(sys.modules)
logging.basicConfig(stream=sys.stdout, format="%(message)s")
logging.getLogger("langgap").setLevel("INFO")
def open_model(name):
    try:
        return LocalBackend(name, ModelSettings(), threading.Event())
    except InputError as error:
        print(error)
"""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
    environment["no_proxy"] = "127.0.0.1"
    done = subprocess.run(
        [sys.executable, "-c", opening + code], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_unknown_and_gated_models_are_refused(hub, tmp_path):
    unknown, gated = run_against(hub, tmp_path, "open_model('test/no'); open_model('test/gated')")
    assert "neither a folder nor a model on Hugging Face" in unknown
    assert "is gated" in gated


def test_a_model_is_downloaded_quietly_once_and_then_needs_no_network(hub, base_folder, tmp_path):
    code = """
backend = open_model("test/open")
print(backend.identity.split()[0])
backend.send([Request("Hi", 2)], lambda _, reply: print(reply.finish))
"""
    identity = f"hf:test/open@{COMMIT}"
    assert run_against(hub, tmp_path, code) == [
        identity,
        "Downloading the weights of test/open from Hugging Face (first use only)",
        "length",
    ]
    assert hub.fetched == {path.name for path in base_folder.iterdir()}

    hub.shutdown()
    hub.server_close()
    *replayed, absent = run_against(hub, tmp_path, code + "open_model('test/other')")
    assert replayed == [identity, "length"]
    assert "is not downloaded and could not be fetched" in absent
