"""Simulated runs, stored through the product's own writer: the history for warehouse.py."""

import hashlib
import json
import random
from functools import cache
from itertools import accumulate, product

LANGUAGES = {"en": "English", "de": "German", "es": "Spanish", "he": "Hebrew"}
WAYS = [*((language, "none") for language in LANGUAGES), ("he", "pivot")]
TRANSLATOR = "openai:translator"
NEW_SETUP = -1  # That of no run in a history.
AUDITED_QUESTIONS = 10
_ROTATED = {"scoring": "generation", "is_rotated": True}
_METRICS = ["multiple_choice_grade", "normalized_aggregate_score", "expected_calibration_error"]
_TYPES = ["DEF", "EX", "DEN", "PARA", "EXP"]


def digest(*parts, size=12):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:size]


@cache
def questions(language, n_items):
    """Return rows shaped like XQuAD's: passages of about 750 characters, five questions each."""
    rng = random.Random(language)
    letters = "אבגדהוזחטיכלמנסעפצקרשת" if language == "he" else "abcdefghijklmnopqrstuvwxyz"
    words = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(5000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(n_words):
        return " ".join(rng.choices(words, cum_weights=zipf, k=n_words))

    passages = [text(115) for _ in range(n_items // 5 + 1)]
    return [
        {
            "item_id": digest("item", number, size=24),
            "item_hash": digest(language, number),
            "passage_id": digest("passage", number // 5),
            "context": passages[number // 5],
            "question": f"{text(10)}?",
            "gold_answers": [text(3)],
        }
        for number in range(n_items)
    ]


def held_to(baseline_id, n_conditions):
    """Return what a condition's verdict rests on, in a run of one model with default flags."""
    standard = {"margin": 0.05, "is_sequential": False, "may_decline": False}
    return standard | {"baseline_condition_id": baseline_id, "n_verdicts": n_conditions - 1}


def checks(is_right, call_ids=()):
    return [
        {"name": "correct", "passed": is_right, "call_ids": list(call_ids)},
        {"name": "language", "passed": True, "call_ids": []},
    ]


def _step(name, given, made, call_id):
    return {"name": name, "input": given, "output": made, "call_ids": [call_id]}


def add_qa(writer, rng, setup, model, n_items, ways=WAYS):
    """Add a judged and audited QA run. One row in a hundred is refused."""
    for language, translation in ways:
        key = {"condition_id": digest(setup, model, language, translation)}
        translator = TRANSLATOR if translation == "pivot" else None
        condition = {
            "setup_id": digest(setup),
            "setup": json.dumps({"--seed": setup}),
            # A model's first run on XQuAD also adds a column to a view, in a short history only.
            "dataset": "questions.csv" if setup == NEW_SETUP else "xquad",
            "source_language": "en",
            "model": model,
            "language": language,
            "language_name": LANGUAGES[language],
            "translation": translation,
            "translator": translator,
            "is_single_call": False if translator else None,
            "judge": "openai:judge",
            "prompts": "default",
            "sample": n_items,
            "seed": setup,
            "repeats": 1,
            **held_to(None if language == "en" else digest(setup, model, "en", "none"), len(ways)),
        }
        writer.add("qa_conditions", [key | condition])
        items = questions(language, n_items)
        for start in range(0, n_items, 250):
            _add_shard(writer, rng, key, condition, items[start : start + 250])
        if not translator:
            writer.add("planted_answers", _planted(rng, language, items[:AUDITED_QUESTIONS]))


def _add_shard(writer, rng, key, condition, items):
    language, translator = condition["language"], condition["translator"]
    calls, results, translations = [], [], {}

    def call(stage, model, prompt, reply):
        calls.append(_call(rng, stage, model, language, prompt, reply))
        return calls[-1]["call_id"]

    def translate(kind, source):
        if source not in translations:
            record = {"kind": kind, "source": source, "text": source, "faults": [], "chrf": 0.6}
            record["call_ids"] = [call("translate", translator, source, source)]
            translations[source] = key | record
        return _step(f"translate {kind}", source, source, translations[source]["call_ids"][0])

    for item in items:
        is_right = rng.random() < (0.85 if language == "en" else 0.75)
        answer = item["gold_answers"][0] if is_right else item["question"][:20]
        prompt = f"Passage: {item['context']}\nQuestion: {item['question']}"
        row = key | item | {"repeat": 0, "is_retrieved": False, "status": "refused"}
        row["answer_call_id"] = call("answer", condition["model"], prompt, answer)
        kinds = ("context", "question") if translator else ()
        steps = [translate(kind, item[kind]) for kind in kinds]
        steps.append(_step("answer", item["question"], answer, row["answer_call_id"]))
        row |= {"user_question": item["question"], "steps": steps, "checks": []}
        if rng.random() > 0.01:
            prompt = f"Question: {item['question']}\nGold: {item['gold_answers']}\nAnswer: {answer}"
            call_id = call("judge", condition["judge"], prompt, str(is_right))
            steps.append(_step("judge", answer, str(is_right), call_id))
            row |= dict.fromkeys(["exact_match", "f1", "squad_em", "squad_f1"], float(is_right))
            row |= {"status": "ok", "checks": checks(is_right, [call_id]), "answer": answer}
            row["model_answer"] = answer
        results.append(row)
    writer.add("calls", calls)
    writer.add("qa_results", results)
    if translations:
        writer.add("translations", translations.values())


def _call(rng, stage, model, language, prompt, reply):
    n_tokens = len(prompt) // 4
    return {
        "call_id": rng.randbytes(32).hex(),
        "stage": stage,
        "model": model,
        "language": language,
        "repeat": 0,
        "identity": model,
        "prompt": prompt,
        "request": '{"temperature": 0.0}',
        "reply": reply,
        "finish": "stop",
        "input_tokens": n_tokens,
        "output_tokens": len(reply) // 4,
        "characters": len(prompt),
        "latency_seconds": rng.random(),
        "price": n_tokens * 1e-7,
        "list_price": n_tokens * 1e-7,
        "is_cached": False,
    }


def _planted(rng, language, items):
    return [
        {"judge": "openai:judge", "language": language, "item_id": item["item_id"]}
        | {"is_right": is_right, "is_accepted": is_right != (rng.random() < 0.02)}
        for item in items
        for is_right in (True, True, False, False)
    ]


def add_labels(writer, rng, run_id, setup, model):
    """Label 100 of a QA run's German answers."""
    key = {"labelled_run_id": run_id, "condition_id": digest(setup, model, "de", "none")}
    rows = (
        {"item_id": digest("item", n, size=24), "label": rng.random() < 0.7} for n in range(100)
    )
    writer.add("labels", [key | row | {"repeat": 0} for row in rows])


def add_vocab(writer, rng, setup, model, n_rows):
    """Add a multiple-choice test in two languages, with its four options rotated."""
    for language in ("en", "es"):
        key = {"condition_id": digest(setup, model, language)}
        condition = {"setup_id": digest(setup, language), "family_id": digest(setup)}
        condition |= {"test": f"test{setup}-{language}", "kind": "multiple_choice", "model": model}
        condition |= {"language": language, "language_name": LANGUAGES[language]}
        writer.add("vocab_conditions", [key | condition | _ROTATED])
        words = [item["gold_answers"][0] for item in questions(language, n_rows // 8)]
        rows = [
            key
            | {"item_id": str(number), "rotation": rotation, "text": word, "options": words[:4]}
            | {"key": right, "band": f"band {number % 5}", "zipf": 2.0 + number % 5}
            | {"answer": right if rng.random() < 0.7 else "a", "read_by": "parser", "status": "ok"}
            for number, word in enumerate(words)
            for rotation, right in enumerate("abcd")
        ]
        writer.add("vocab_results", rows)


def add_bigbench(writer, rng, setup, model, n_rows):
    """Add 12 tasks with two shot counts, each also in German."""
    n_examples = n_rows // 48
    for task, language in product(range(12), (None, "de")):
        key = {"attempt_id": digest(setup, model, task, language)}
        attempt = {"task": f"task{task}", "keywords": [f"keyword{task % 5}"], "is_lite": True}
        attempt |= {"model": model, "total_params": 10**9, "language": language, "seed": setup}
        writer.add("bigbench_attempts", [key | attempt | {"is_by_generation": False}])
        for shots in (0, 1):
            own = key | {"shots": shots, "metric": "multiple_choice_grade"}
            rows = [
                own
                | {"example": number, "prompt": item["question"], "status": "ok"}
                | {"score": float(rng.random() < 0.5)}
                for number, item in enumerate(questions("en", n_examples))
            ]
            writer.add("bigbench_results", rows)
            own |= {"low_score": 0.25, "high_score": 1.0, "value": rng.random()}
            own |= {"n_examples": n_examples, "n_scored": n_examples}
            scores = [own | {"metric": m, "is_preferred": m == own["metric"]} for m in _METRICS]
            writer.add("bigbench_scores", scores)


def add_tracklist(writer, rng, setup, model, n_rows):
    """Add judged answers about terms, of which a tenth are in the head or the tail."""
    key = {"condition_id": digest(setup, model)}
    corpus = {"corpus": "corpus", "unit": "documents"}
    condition = {"setup_id": digest(setup), "terms": f"terms{setup}.csv", "model": model}
    condition |= {"judge": "openai:judge", "encoder": "encoder"}
    writer.add("tracklist_conditions", [key | corpus | condition])
    rows = [
        key
        | {"item_id": item["item_id"], "term": f"term {setup} {number // 5}", "status": "ok"}
        | {"type": _TYPES[number % 5], "question": item["question"], "answer": item["question"]}
        | {"answer_id": digest(key, number), "score": rng.random(), "count": 1 + number // 5}
        | {"band": {0: "head", 1: "tail"}.get(number // 5 % 20)}
        | {"is_judged_hallucination": rng.random() < 0.2}
        for number, item in enumerate(questions("en", n_rows))
    ]
    writer.add("tracklist_results", rows)
    writer.add(
        "term_counts", [corpus | {"term": r["term"], "count": r["count"]} for r in rows[::5]]
    )
    found = {"n_points": n_rows, "n_terms": n_rows // 5, "is_inside_included": True}
    groups = [{"measure": "frequency", "type": kind} for kind in (None, *_TYPES)]
    groups += [{"measure": "cooccurrence", "band": band} for band in (None, "head", "tail")]
    writer.add("tracklist_correlations", [key | found | group for group in groups])
