import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from langgap.core.errors import RunStopped
from langgap.core.models.model import Continuation, Request
from tests.models.local.models import PROMPTS, ask, open_model, torch, transformers, weigh


def test_a_halt_ends_a_batch_and_those_waiting_for_it(base_folder, monkeypatch):
    halt, delivered, passes = threading.Event(), [], []
    forward = transformers.GPT2LMHeadModel.forward

    def halting(self, input_ids, attention_mask=None, **options):
        passes.append(input_ids)
        if len(passes) == 3:
            time.sleep(0.05)  # The other thread is waiting by then.
            halt.set()
        return forward(self, input_ids, attention_mask=attention_mask, **options)

    monkeypatch.setattr(transformers.GPT2LMHeadModel, "forward", halting)
    backend, requests = open_model(base_folder, halt=halt), [Request("Hi", 100)]
    with ThreadPoolExecutor() as pool:
        sends = [pool.submit(backend.send, requests, lambda *r: delivered.append(r)) for _ in "ab"]
        assert all(isinstance(send.exception(timeout=30), RunStopped) for send in sends)
    assert (len(passes), delivered) == (3, [])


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


def test_scoring_goes_on_when_memory_runs_out_in_a_shared_pass(base, base_folder, monkeypatch):
    requests = [Continuation("x" * 40 + letter * 20, "yes") for letter in "abcdef"]
    expected, refused = weigh(base, *requests), []
    forward = transformers.GPT2Model.forward

    def cramped(self, input_ids, **options):
        if input_ids.numel() > 50:
            refused.append(len(input_ids))
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return forward(self, input_ids, **options)

    monkeypatch.setattr(transformers.GPT2Model, "forward", cramped)
    assert weigh(open_model(base_folder), *requests) == pytest.approx(expected, abs=1e-3)
    assert refused == [6, 3]
