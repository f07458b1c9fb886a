"""Simulated runs with a known truth, written to a real store and read through the real views."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.stats import norm

from langgap.core.store.layout import Store
from langgap.core.store.schemas import SCHEMAS
from langgap.core.warehouse import database
from tests.written_runs import STANDARD, checks

_WRONG_AND_RIGHT = pa.array(
    [checks(False), checks(True)], SCHEMAS["qa_results"].field("checks").type
)


def checks_column(scores):
    return _WRONG_AND_RIGHT.take(np.asarray(scores, dtype=int))


def clustered_scores(rng, n_items, rates, per_passage):
    """Return each item's passage, and its right or wrong under each rate.

    A latent difficulty is shared by a passage, by an item, and by a passage within a condition,
    so that both scores and their differences are clustered.
    """
    sizes = rng.integers(1, 2 * per_passage, n_items)
    passages = np.repeat(np.arange(n_items), sizes)[:n_items]

    def noise(share, index):
        return np.sqrt(share) * rng.normal(size=n_items)[index]

    shared = noise(0.25, passages) + noise(0.35, ...)
    return passages, [shared + noise(0.1, passages) + noise(0.3, ...) < norm.ppf(r) for r in rates]


class Simulation:
    """Each trial is a setup of its own within one run."""

    def __init__(self, folder, n_verdicts=1):
        self._n_verdicts = n_verdicts
        self.store = Store(folder)
        self.store.create()
        self._tables = {"qa_conditions": [], "qa_results": [], "labels": []}

    def add(self, trial, language, passages, scores, labels=None, model="m"):
        condition = f"{trial}-{language}-{model}"
        keys = {"dataset": "d", "model": model, "translation": "none", "judge": "j"}
        ids = {"condition_id": condition, "setup_id": str(trial), "language": language}
        ids["baseline_condition_id"] = None if language == "en" else f"{trial}-en-{model}"
        held = STANDARD | {"n_verdicts": self._n_verdicts}
        self._tables["qa_conditions"].append({k: [v] for k, v in (keys | ids | held).items()})
        rows = {"item_id": np.arange(len(scores)), "passage_id": passages, "checks": scores}
        self._add("qa_results", rows, condition_id=condition, repeat=0, status="ok")
        if labels:
            rows = {"item_id": list(labels), "label": list(labels.values())}
            self._add("labels", rows, condition_id=condition, repeat=0, labelled_run_id="run")

    def query(self, sql):
        folder = self.store.runs_dir / "run"
        if not folder.exists():
            folder.mkdir()
            now = datetime.now(UTC).replace(tzinfo=None)
            self._tables["runs"] = [
                {"started_at": [now], "parameters": ['{"max_error_rate": 0.1}']}
            ]
            for name, parts in self._tables.items():
                if parts:
                    pq.write_table(_table(name, parts), folder / f"{name}.parquet")
            database.rebuild(self.store)
        with database.connect(self.store) as db:
            return db.execute(sql).fetchall()

    def _add(self, table, rows, **constants):
        size = len(rows["item_id"])
        self._tables[table].append(rows | {k: np.full(size, v) for k, v in constants.items()})


def _table(name, parts):
    columns = {key: pa.array(np.concatenate([part[key] for part in parts])) for key in parts[0]}
    if "checks" in columns:
        columns["checks"] = checks_column(columns["checks"])
    columns["run_id"] = pa.repeat("run", len(next(iter(columns.values()))))
    return pa.table({k: v.cast(SCHEMAS[name].field(k).type) for k, v in columns.items()})


def coverages(folder, n_items, per_passage, n_trials, rates=(0.75, 0.6)):
    """Return how often each kind of 95% interval holds the truth, and how often a gap is invented.

    The judge passes 20% of wrong answers and fails 5% of right ones; 40% of rows are labelled.
    """
    rng = np.random.default_rng(n_items + per_passage)
    gapped, level = Simulation(folder / "gapped"), Simulation(folder / "level", n_verdicts=3)
    for trial in range(n_trials):
        passages, (english, other) = clustered_scores(rng, n_items, rates, per_passage)
        gapped.add(trial, "en", passages, english)
        gapped.add(trial, "de", passages, other)
        gapped.add(trial, "en", passages, other, model="n")
        verdicts = rng.random(n_items) < np.where(other, 0.95, 0.2)
        chosen = rng.choice(n_items, int(0.4 * n_items), replace=False)
        labels = {item: other[item] for item in chosen}
        # Labels follow an answerer's replies from run to run, so each trial has its own.
        gapped.add(trial, "fr", passages, verdicts, labels, model=f"m{trial}")
        passages, scores = clustered_scores(rng, n_items, [rates[0]] * 4, per_passage)
        for language, own in zip(("en", "de", "fr", "es"), scores, strict=True):
            level.add(trial, language, passages, own)

    def covered(view, language, truth, model="m"):
        holds = f"({truth} between ci_low and ci_high)::integer"
        own = f"language = '{language}' and starts_with(model, '{model}')"
        return gapped.query(f"select avg({holds}) from {view} where {own}")[0][0]

    claims = "select count(distinct setup_id) from qa_gaps where p_adjusted < 0.05"
    return {
        "accuracy": covered("qa_accuracy", "en", rates[0]),
        "gap": covered("qa_gaps", "en", rates[1] - rates[0], model="n"),
        "verdict": covered("qa_gaps", "de", rates[1] - rates[0]),
        "corrected": covered("qa_corrected_accuracy", "fr", rates[1]),
        "false_claims": level.query(claims)[0][0] / n_trials,
    }
