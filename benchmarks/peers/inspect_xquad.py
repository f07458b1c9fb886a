"""XQuAD as an Inspect task, with langgap's prompts and Inspect's own model grader."""

import json
import os
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import exact, f1, model_graded_qa
from inspect_ai.solver import generate, prompt_template

ANSWER = os.environ["ANSWER_PROMPT"].replace("{question}", "{prompt}")
JUDGE = os.environ["JUDGE_PROMPT"].replace("{gold}", "{criterion}")


@task
def xquad():
    articles = json.loads(Path(os.environ["XQUAD_FILE"]).read_bytes())["data"]
    samples = [
        Sample(
            id=each["id"],
            input=each["question"],
            target=each["answers"][0]["text"],
            metadata={"context": paragraph["context"]},
        )
        for article in articles
        for paragraph in article["paragraphs"]
        for each in paragraph["qas"]
    ]
    return Task(
        dataset=samples,
        solver=[prompt_template(ANSWER), generate()],
        scorer=[model_graded_qa(JUDGE, grade_pattern='"passed": (true|false)'), exact(), f1()],
    )
