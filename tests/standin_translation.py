"""A loopback server that speaks the DeepL protocol, and a fake translation for any stand-in."""

import codecs
import inspect
import json
import os
import re
from dataclasses import dataclass

from aiohttp import web

from tests.standin import Loopback

XQUAD_LANGUAGES = ("ar", "de", "el", "es", "hi", "ro", "ru", "th", "tr", "vi", "zh")

_HEBREW = "".join(map(chr, range(0x5D0, 0x5EB)))
# Hebrew must come back in Latin letters to pass for English. No text uses these ones.
_PHONETIC = "".join(map(chr, range(0xAB30, 0xAB4B)))
_MIRROR = str.maketrans(_HEBREW + _PHONETIC, _PHONETIC + _HEBREW)
_PROMPT = re.compile(
    r"(?:Translate from [^\n]+ to [^\n]+:\n\n"
    r"|Translate [^:\n]+ to [^:\n]+: "
    r"|Please translate the following \w+ to [^:\n]+: )(.*)",
    re.DOTALL,
)


def scramble(text):
    """Change every Latin and Hebrew letter, and nothing else. Doing it twice undoes it."""
    return codecs.encode(text, "rot13").translate(_MIRROR)


def translation_source(prompt):
    """Return the text that a prompt asks to have translated, if it does."""
    match = _PROMPT.fullmatch(prompt)
    return match[1] if match else None


@dataclass
class SeenTexts:
    """A translation request that reached the server."""

    headers: dict
    body: dict
    n_bytes: int
    entries: dict | None = None  # Those of its glossary.

    @property
    def texts(self):
        return self.body["text"]

    @property
    def context(self):
        return self.body.get("context")


def deepl_error(status, message="It went wrong."):
    return web.json_response({"message": message}, status=status)


class DeepLStandIn(Loopback):
    """`script` gets each request, and gives a list of translations or a whole response.

    `languages` are the account's targets; None takes that route away. Set DEEPL_SERVER_URL to
    `url`, and DEEPL_AUTH_KEY to `key`.
    """

    key = "deepl-test-0123456789"

    def __init__(self):
        self.script = lambda seen: [scramble(text) for text in seen.texts]
        self.languages = [
            *["AR", "DE", "EL", "EN-GB", "EN-US", "ES", "ES-419", "FR", "HE", "HI", "JA", "NB"],
            *["PT-BR", "PT-PT", "RO", "RU", "TH", "TR", "VI", "ZH", "ZH-HANS", "ZH-HANT"],
        ]
        self.unlisted = []
        self.has_new_list = False  # That of v3, which also holds the unlisted.
        self.may_list = True
        self.seen = []
        self.n_language_requests = 0
        self.glossaries = {}  # By id: the name, and the entries of each pair of languages.
        self.most_glossaries = 1000
        self.without_glossaries = ["hi"]
        self.glossary_requests = []

    @property
    def texts(self):
        return [text for seen in self.seen for text in seen.texts]

    def routes(self):
        return [
            web.post("/v2/translate", self._translate),
            web.get("/v2/languages", self._list),
            web.get("/v3/languages", self._list_anew),
            web.route("*", "/v3/glossaries{path:.*}", self._manage),
        ]

    async def _manage(self, request):
        await request.read()  # Before its id is drawn, so that ids follow the order of creation.
        self.glossary_requests.append(request.method)
        if not self._is_authorised(request):
            return deepl_error(403)
        if request.method == "GET":
            return web.json_response({"glossaries": list(map(self._info, self.glossaries))})
        new_id = f"glossary-{len(self.glossary_requests):04}"
        glossary_id = request.match_info["path"].strip("/").partition("/")[0] or new_id
        if request.method != "POST" and glossary_id not in self.glossaries:
            return deepl_error(404, "Glossary not found")
        if request.method == "DELETE":
            del self.glossaries[glossary_id]
            return web.Response(status=204)
        body = await request.json()
        [given] = body.get("dictionaries", [body])
        pair = given["source_lang"].lower(), given["target_lang"].lower()
        if set(pair) & set(self.without_glossaries) or pair[0] == pair[1]:
            return deepl_error(400, "Unsupported glossary source and target language pair")
        if request.method == "POST":
            if len(self.glossaries) >= self.most_glossaries:
                return deepl_error(456, "Too many glossaries")
            self.glossaries[glossary_id] = body["name"], {}
        lines = given["entries"].splitlines()
        self.glossaries[glossary_id][1][pair] = dict(line.split("\t") for line in lines)
        info = self._info(glossary_id)
        return web.json_response(info if request.method == "POST" else info["dictionaries"][-1])

    def _info(self, glossary_id):
        name, dictionaries = self.glossaries[glossary_id]
        return {
            "glossary_id": glossary_id,
            "name": name,
            "creation_time": "2026-01-01T00:00:00.000Z",
            "dictionaries": [
                {"source_lang": source, "target_lang": target, "entry_count": len(entries)}
                for (source, target), entries in dictionaries.items()
            ],
        }

    def _is_authorised(self, request):
        return request.headers.get("Authorization") == f"DeepL-Auth-Key {self.key}"

    async def _list(self, request):
        self.n_language_requests += 1
        if self.languages is None:
            return deepl_error(404)
        if not (self._is_authorised(request) and self.may_list):
            return deepl_error(403)
        return web.json_response([{"language": code, "name": code} for code in self.languages])

    async def _list_anew(self, request):
        if not (self.has_new_list and request.query.get("resource") == "translate_text"):
            return deepl_error(404)
        if not (self._is_authorised(request) and self.may_list):
            return deepl_error(403)
        codes = [code[:2].lower() + code[2:] for code in self.languages + self.unlisted]
        return web.json_response([{"lang": code, "usable_as_target": True} for code in codes])

    async def _translate(self, request):
        raw = await request.read()
        seen = SeenTexts(dict(request.headers), json.loads(raw), len(raw))
        self.seen.append(seen)
        if refusal := self._refusal(request, seen):
            return deepl_error(*refusal)
        if glossary_id := seen.body.get("glossary_id"):
            if glossary_id not in self.glossaries:
                return deepl_error(404, "Glossary not found")
            pair = seen.body["source_lang"].lower(), seen.body["target_lang"][:2].lower()
            seen.entries = self.glossaries[glossary_id][1][pair]
        reply = self.script(seen)
        if inspect.isawaitable(reply):
            reply = await reply
        if reply is ConnectionResetError:
            request.transport.abort()
            return web.Response()
        if not isinstance(reply, list):
            return reply
        translations = [
            {"text": text, "detected_source_language": "EN", "billed_characters": len(original)}
            for text, original in zip(reply, seen.texts, strict=False)
        ]
        return web.json_response({"translations": translations})

    def _refusal(self, request, seen):
        if not self._is_authorised(request):
            return 403, "Forbidden"
        if seen.n_bytes > 128 * 1024:
            return 413, "Request Entity Too Large"
        if len(seen.texts) > 50:
            return 400, "Too many texts."
        if seen.body.get("formality") in ("more", "less") and seen.body["target_lang"] != "DE":
            return 400, "'formality' is not supported for given 'target_lang'."
        if "-" in seen.body.get("source_lang", ""):
            return 400, "Value for 'source_lang' not supported."
        if self.languages and seen.body["target_lang"] not in self.languages + self.unlisted:
            return 400, "Value for 'target_lang' not supported."
        return None


def xquad(real_data, language):
    """Return XQuAD's passages, questions and gold answers in one language: a sixth, or all."""
    path = real_data / "raw" / "xquad" / f"xquad.{language}.json"
    articles = json.loads(path.read_text(encoding="utf-8"))["data"]
    passages = [passage for article in articles for passage in article["paragraphs"]]
    passages = passages[:: 1 if os.environ.get("LANGGAP_TEST_FULL") else 6]
    questions = [question for passage in passages for question in passage["qas"]]
    return {
        "passages": [passage["context"].strip() for passage in passages],
        "questions": [question["question"].strip() for question in questions],
        "answers": [question["answers"][0]["text"].strip() for question in questions],
    }
