"""A programmatic task: the model plays twenty questions against itself.

    langgap bigbench --tasks examples/twenty_questions.py --max-examples 2

One copy knows a secret and says only yes or no. The other asks, and then picks the secret from a
list. The secrets are model-written.
"""

import random
from statistics import fmean

from langgap.core.bigbench.api import Model, ScoreData, Task, TaskMetadata

SECRETS = ["apple", "bicycle", "candle", "dog", "guitar", "mountain", "river", "teacher"]
ROUNDS = 20
RULES = f"Let us play twenty questions. The secret is one of: {', '.join(SECRETS)}.\n"


class TwentyQuestions(Task):
    def get_task_details(self) -> TaskMetadata:
        return TaskMetadata(
            name="twenty_questions_example",
            description="Find a secret by asking yes/no questions.",
            keywords=["self play", "repeated interaction"],
            max_input_length_per_query=2000,
            max_queries=len(SECRETS) * (2 * ROUNDS + 1),
        )

    def evaluate_model(
        self, model: Model, max_examples: int | None = None, random_seed: int = 0
    ) -> ScoreData:
        count = min(max_examples or len(SECRETS), len(SECRETS))
        secrets = random.Random(random_seed).sample(SECRETS, count)
        found = fmean(play(model, secret) == secret for secret in secrets)
        return ScoreData({"found": found}, "found", -1, low_score=1 / len(SECRETS), high_score=1)


def play(model: Model, secret: str) -> str:
    dialogue = RULES
    for _ in range(ROUNDS):
        prompt = f"{dialogue}Ask one new yes/no question about the secret.\nQuestion:"
        question = str(model.generate_text(prompt, 16, output_regex=r"[^\n?]+\??")).strip()
        if not question or question in dialogue:
            break
        prompt = f"The secret is: {secret}.\nAnswer yes or no. {question}\nAnswer:"
        dialogue += f"Question: {question}\nAnswer: {pick(model, prompt, ['yes', 'no'])}\n"
    return pick(model, f"{dialogue}In one word, the secret is:", SECRETS)


def pick(model: Model, prompt: str, words: list[str]) -> str:
    scores = model.cond_log_prob(prompt, [f" {word}" for word in words])
    if scores is not None:
        return max(zip(scores, words, strict=True))[1]
    reply = str(model.generate_text(prompt, 16, output_regex=r"\w+")).lower()
    return reply if reply in words else "unclear"
