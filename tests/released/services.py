"""The services that the released project calls.

A cache key hashes its service's address, so that address must be the same on every machine. Each
is therefore a name that never resolves, and one stand-in, on any free port, is the proxy for all.
"""

import re
import zlib

from aiohttp import web

from tests.standin import judge
from tests.standin_batch import BatchStandIn
from tests.standin_translation import DeepLStandIn, scramble, translation_source


class Services(BatchStandIn):
    """Every service at once. Replies follow from the request and `mood`."""

    def __init__(self):
        super().__init__()
        self.script = self._reply
        self.mood = ""
        self.requests = []
        self._deepl = DeepLStandIn()

    @property
    def environment(self):
        return {
            **dict.fromkeys(["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"], self.url),
            **dict.fromkeys(["no_proxy", "NO_PROXY"], "127.0.0.1,localhost"),
            "OPENAI_BASE_URL": "http://openai.invalid/v1",
            "OPENAI_API_KEY": "openai-test-key",
            "AZURE_OPENAI_ENDPOINT": "http://azure.invalid",
            "AZURE_OPENAI_API_KEY": "azure-test-key",
            "DEEPL_SERVER_URL": "http://deepl.invalid",
            "DEEPL_AUTH_KEY": self._deepl.key,
        }

    def routes(self):
        routes = [*super().routes(), *self._deepl.routes(), web.post("/v1/completions", _echo)]
        routes.append(web.post("/ask", _help_desk))
        return [web.route(each.method, each.path, self._noting(each.handler)) for each in routes]

    def _noting(self, handler):
        async def handle(request):
            self.requests.append(f"{request.method} {request.path}")
            return await handler(request)

        return handle

    def _reply(self, seen):
        prompt = seen.prompt
        number = zlib.crc32(f"{self.mood} {seen.body['model']} {prompt}".encode()) // 16
        words = re.findall(r"\w{5,}", prompt.partition("Passage:")[2].partition("\n\n")[0])
        if source := translation_source(prompt):
            return scramble(source)
        if (special := _special(seen, number)) is not None:
            return special
        if "Reply Only 'TRUE'" in prompt:
            return "TRUE" if number % 4 else "FALSE"
        if seen.is_judge or "existing word" in prompt:
            return "Yes" if number % 4 else "No"
        if "letter of the right choice" in prompt:
            return "AAB"[number % 3]
        if "letter of the option" in prompt:
            return "abcd"[number % 4]
        if "Asked already" in prompt:
            return "NONE"
        if "Write one question" in prompt:
            return f"Was sagt der Bericht über {words[0]} und {words[1]}?"
        if "medical expert" in prompt:
            return ["It is a mild rash of the skin.", "An infection that causes fever."][number % 2]
        if words:
            return words[number % len(words)]
        return prompt.strip().splitlines()[-1 - number % 2] if "\n" in prompt else "Something."


def _special(seen, number):
    """Reply as the models do that are named for a habit. Any other model gets None."""
    model, prompt = seen.body["model"], seen.prompt
    if model == "mumbling":
        return "Perhaps" if number % 3 == 0 else None
    if model == "english":
        return "The keeper of the old lighthouse was the one who did that." if number % 2 else None
    if model == "shy":
        return ["", "I'm sorry, but I can't help with that request.", None, None][number % 4]
    if model != "clerk":
        return None
    if seen.is_about_declining or "Does the passage give" in prompt:
        return "No"
    if seen.is_judge:
        return judge(seen)
    if "Write one question" in prompt:
        locker = re.search(r"locker (\d+)", prompt)[1]
        return (
            f"Who built locker {locker}?" if "does not give" in prompt else f"What opens {locker}?"
        )
    return _code(prompt) or "unanswerable"


def _code(question):
    asked = re.search(r"What opens (\d+)", question)
    return asked and str(10_000 + int(asked[1]))


async def _help_desk(request):
    """An app that knows the lockers' codes, and understands English alone."""
    code = _code((await request.json())["question"])
    sources = [f"The code of locker {int(code) - 10_000} is {code}."] if code else []
    return web.json_response({"answer": code or "Please ask at the desk.", "sources": sources})


async def _echo(request):
    text = (await request.json())["prompt"]
    scored = {"tokens": list(text), "token_logprobs": [-(ord(each) % 7) / 4 for each in text]}
    usage = {"prompt_tokens": len(text), "completion_tokens": 0}
    return web.json_response({"choices": [{"text": text, "logprobs": scored}], "usage": usage})
