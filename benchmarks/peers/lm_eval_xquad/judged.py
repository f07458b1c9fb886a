"""XQuAD for lm-evaluation-harness, which has no model judge.

The judge is an aggregation, so that it gets all answers at once and can keep the pipe full. It
calls through aiohttp, as the harness does. The harness's cache does not reach it.
"""

import asyncio
import json
import os
from pathlib import Path

import aiohttp
import datasets


def load(**_):
    articles = json.loads(Path(os.environ["XQUAD_FILE"]).read_bytes())["data"]
    rows = [
        {
            "context": paragraph["context"],
            "question": each["question"],
            "gold": each["answers"][0]["text"],
        }
        for article in articles
        for paragraph in article["paragraphs"]
        for each in paragraph["qas"]
    ]
    return {"test": datasets.Dataset.from_list(rows)}


def prompt(doc):
    return os.environ["ANSWER_PROMPT"].format(**doc)


def score(doc, results):
    return {
        "accuracy": os.environ["JUDGE_PROMPT"].format(answer=results[0], **doc),
        "exact_match": results[0].strip().lower() == doc["gold"].lower(),
    }


def accuracy(prompts):
    return sum(asyncio.run(judge(prompts))) / len(prompts)


async def judge(prompts):
    async def ask(prompt):
        body = {"model": "slow", "messages": [{"role": "user", "content": prompt}]}
        async with session.post(url, json=body, raise_for_status=True) as response:
            reply = (await response.json())["choices"][0]["message"]["content"]
        return json.loads(reply)["correct"]["passed"]

    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    connector = aiohttp.TCPConnector(limit=int(os.environ["IN_FLIGHT"]))
    async with aiohttp.ClientSession(connector=connector) as session:
        return await asyncio.gather(*map(ask, prompts))
