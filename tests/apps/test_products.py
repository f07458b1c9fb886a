"""The sections of docs/apps.md, against model-written stand-ins of the products' protocols."""

import re
from uuid import uuid4

import pytest
from aiohttp import web

from langgap.core.errors import RunStopped
from tests.apps.standin import events, lines
from tests.apps.test_apps import ask, bare
from tests.apps.test_follow_ups import FOLLOW_UP
from tests.conftest import ROOT
from tests.docs.blocks import blocks

pytestmark = pytest.mark.usefixtures("at_once")


class Product:
    """Answers with all that the user has asked in the conversation, unless it is to fail."""

    def __init__(self):
        self.is_failing, self.conversations = False, {}

    def __call__(self, asked):
        if asked.headers["Authorization"] != "Bearer key-of-the-app":
            return web.Response(status=401)
        return self.reply(asked.body) if re.fullmatch(self.path, asked.path) else web.HTTPNotFound()

    def said(self, conversation, question):
        self.conversations.setdefault(conversation, []).append(question)
        return re.split("( )", " ".join(self.conversations[conversation]))

    def told(self, body):
        return " ".join(each["content"] for each in body["messages"] if each["role"] == "user")


class Chat(Product):
    path, sources, cost = "/v1/chat/completions", None, None

    def reply(self, body):
        assert body["stream"] is True
        deltas = [{"role": "assistant"}, *({"content": each} for each in self.told(body))]
        chunks = [{"choices": [{"delta": each, "finish_reason": None}]} for each in deltas]
        if self.is_failing:
            return events(*chunks, {"error": {"message": "It is down.", "type": "server_error"}})
        last = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
        return events(*chunks, last, {"choices": [], "usage": {}}, ending=["data: [DONE]\n\n"])


class Dify(Product):
    path, sources, cost = "/v1/chat-messages", ("Page",), 0.002

    def reply(self, body):
        assert (body["inputs"], bool(body["user"])) == ({}, True)
        if body["response_mode"] != "streaming":
            said = "Agent Chat App does not support blocking mode"
            return web.json_response({"code": "invalid_param", "message": said}, status=400)
        if body["conversation_id"] not in ("", *self.conversations):
            return web.json_response({"code": "not_found"}, status=404)
        ids = {"conversation_id": body["conversation_id"] or str(uuid4()), "task_id": "t"}
        pieces = self.said(ids["conversation_id"], body["query"])
        sent = [{"event": "agent_thought", "thought": "Hm."}]
        sent += [{"event": "agent_message", "answer": each} for each in pieces]
        found = {"retriever_resources": [{"content": "Page"}], "usage": {"total_price": "0.002"}}
        last = {"event": "message_end", "metadata": found}
        if self.is_failing:
            last = {"event": "error", "status": 500, "code": "internal", "message": "It is down."}
        return events(*(ids | each for each in [*sent, last]), ending=["event: ping\n\n"])


class AnythingLlm(Product):
    path, sources, cost = "/api/v1/workspace/[^/]+/stream-chat", ("Page",), None

    def reply(self, body):
        usual = {"type": "textResponseChunk", "sources": [], "close": False, "error": False}
        if self.is_failing:
            abort = {"type": "abort", "textResponse": None, "close": True, "error": "It is down."}
            return events(usual | abort)
        pieces = self.said(body.get("sessionId"), body["message"])
        found = usual | {"sources": [{"title": "a.md", "text": "Page"}], "close": True}
        return events(
            *(usual | {"textResponse": each} for each in pieces),
            found | {"textResponse": ""},
            found | {"type": "finalizeResponseStream"},
        )


class RagFlow(Product):
    path, sources, cost = "/api/v1/openai/[^/]+/chat/completions", ("Page",), None

    def reply(self, body):
        assert (body["model"], body["stream"]) == ("model", False)
        message = {"content": "**ERROR**: It is down." if self.is_failing else self.told(body)}
        message |= {"reference": [{"content": "Page"}]} if body["extra_body"]["reference"] else {}
        return {"choices": [{"message": message, "finish_reason": "stop"}]}


PRODUCTS = {"chat": Chat, "dify": Dify, "anythingllm": AnythingLlm, "ragflow": RagFlow}


def section_of(name, app, monkeypatch):
    [text] = (each.text for each in blocks(ROOT / "docs/apps.md") if f"[apps.{name}]" in each.text)
    monkeypatch.setenv(re.search(r"\$\{(\w+)\}", text)[1], "key-of-the-app")
    text, n_addresses = re.subn(r"http://[^/]+", app.url, text)
    assert n_addresses == 1
    app.script = PRODUCTS[name]()
    return text.replace(f"[apps.{name}]", "[apps.desk]")


@pytest.mark.parametrize("name", PRODUCTS)
def test_each_question_gets_its_own_history_and_no_other(direct, app, monkeypatch, name):
    rows = ask(direct, section_of(name, app, monkeypatch), [FOLLOW_UP, bare(2, question="D?")])
    assert [row.answer for row in rows] == ["A? B? C?", "D?"]
    assert {(row.sources, row.cost) for row in rows} == {(app.script.sources, app.script.cost)}


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_products_failure_is_no_answer(direct, app, monkeypatch, name):
    section = section_of(name, app, monkeypatch)
    app.script.is_failing = True
    [row] = ask(direct, section)
    assert (row.status, row.is_option_fault, len(app.seen)) == ("error", True, 8)
    assert "It is down." in row.detail


def test_a_dify_agent_that_is_not_asked_to_stream_is_quoted(direct, app, monkeypatch):
    section = section_of("dify", app, monkeypatch).replace("streaming", "blocking")
    with pytest.raises(RunStopped, match="does not support blocking mode"):
        ask(direct, section, [bare(n) for n in range(9)])
    assert len(app.seen) == 5


def test_the_passages_in_azures_first_line_are_no_part_of_the_answer(direct, app):
    first = {"delta": {"role": "assistant"}, "context": {"data_points": {"text": ["word1"]}}}
    app.script = lambda _: lines(first, *({"delta": {"content": e}} for e in (None, "No", " idea")))
    section = app.section("sources = 'context.data_points.text'", answer="delta.content")
    [row] = ask(direct, section)
    assert (row.answer, row.sources) == ("No idea", ("word1",))
