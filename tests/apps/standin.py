"""A loopback server in the place of a user's app."""

import asyncio
import json
from dataclasses import dataclass

from aiohttp import web

from tests.standin import Loopback


@dataclass
class Asked:
    method: str
    path: str
    query: dict
    headers: dict
    body: dict | None


@dataclass
class Stream:
    """A reply in parts. A number is a pause, and None cuts the connection."""

    parts: list
    content_type: str = "text/event-stream"


def events(*each, ending=()):
    return Stream([*(f"data: {json.dumps(one)}\n\n" for one in each), *ending])


def lines(*each, content_type="application/json-lines"):
    return Stream([json.dumps(one, ensure_ascii=False) + "\n" for one in each], content_type)


class AppStandIn(Loopback):
    """`script` gets each request, and gives a JSON value, a `Stream` or a whole response."""

    def __init__(self):
        self.script = lambda asked: {"text": "word1"}
        self.seen = []
        self.delay = self.in_flight = self.most_in_flight = 0

    def routes(self):
        return [web.route("*", "/{rest:(?s:.*)}", self._reply)]

    def section(self, *lines, url="/ask", answer="text"):
        path = f"answer = '{answer}'" if answer else ""
        return "\n".join(["[apps.desk]", f'url = "{self.url}{url}"', path, *lines, ""])

    async def _reply(self, request):
        body = await request.json() if request.can_read_body else None
        path = request.rel_url.raw_path
        asked = Asked(request.method, path, dict(request.query), dict(request.headers), body)
        self.seen.append(asked)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.delay)
        self.in_flight -= 1
        reply = self.script(asked)
        if isinstance(reply, Stream):
            return await self._stream(request, reply)
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    async def _stream(self, request, stream):
        response = web.StreamResponse(headers={"Content-Type": stream.content_type})
        await response.prepare(request)
        for part in stream.parts:
            if part is None:
                request.transport.close()
            elif isinstance(part, float):
                await asyncio.sleep(part)
            else:
                await response.write(part.encode() if isinstance(part, str) else part)
        return response
