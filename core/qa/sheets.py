"""A random sample of a run's replies for reviewers to label, and its way back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from langgap.core.errors import InputError, require
from langgap.core.files.rows import Row, column_name
from langgap.core.files.tables import read_table
from langgap.core.grading.grader import ANSWERED, CORRECT, GROUNDED
from langgap.core.qa.checklist import LANGUAGE, TERMS
from langgap.core.runs.label_sheet import LabelSheet, check_new_sheet, read_label, replaced_note
from langgap.core.runs.run import store_import
from langgap.core.settings import CONFIG_NAME, Settings
from langgap.core.store.layout import Store
from langgap.core.store.writer import Record
from langgap.core.summary import ViewRow
from langgap.core.text.languages import find_language, language_code, language_name
from langgap.core.warehouse.database import connect, fetch
from langgap.core.warehouse.export import export

# The verdict and the model's name would sway the labeller, so no sheet has either.
_OF_ALL = ("row_id", "language", "context", "question", "gold_answers", "answer")
# Here `language` is the check's column, so the code has another.
_OF_ONE = ("row_id", "locale", "history", "question", "answer", "gold_answers", "sources")
_REMARKS = {
    "comment": "Anything that you want to say of the reply.",
    "better_answer": "What the reply should have been.",
}
_MEANINGS = {
    CORRECT: "Does the reply give every point of a gold answer, and contradict none? Where there "
    "is no gold answer, does it decline?",
    ANSWERED: "Does the reply deal with what was asked, and not decline or evade? A plain no, a "
    "needed question back and a fitting greeting do. Whether it is true does not matter here.",
    GROUNDED: "Do the sources back each statement of fact in the reply? Greetings state none.",
    LANGUAGE: "Is each sentence in the user's language and script, apart from names and code?",
}
_LONGEST_CELL = 30_000  # Excel's limit is 32,767, and it counts some characters twice.
_REPLIES = """
    select
        -- Letters at both ends keep a spreadsheet from reading it as a number or a date.
        'run' || run_id || '/' || md5(to_json([condition_id, item_id, repeat::text]))[:12] || 'x'
            as row_id,
        run_id, condition_id, item_id, repeat, language, question, user_question, choices, history,
        gold_answers, answer, grounds, score, "comment", better_answer,
        case when document is null then context end as context,
        list_transform(checks, lambda each: each.name) || coalesce(unchecked, []) as checks,
        coalesce(labels, []) as labels
    from qa_results
    left join qa_labels using (run_id, condition_id, item_id, repeat)
    left join (
        select run_id, condition_id, item_id, repeat, list((check_name, label)) as labels
        from qa_check_labels
        group by all
    ) using (run_id, condition_id, item_id, repeat)
    where list_contains($1, run_id)
        and (score is not null or answer is not null and status in ('ok', 'no_verdict'))
"""
_SAMPLE = f"""
    from ({_REPLIES})
    where coalesce(language = $2, score is not null or gold_answers is null)
    qualify row_number() over (partition by condition_id order by md5($4 || row_id)) <= $3
    order by md5($4 || row_id)
"""
_CONDITIONS = """
    from qa_conditions
    where run_id = coalesce(?, (select arg_max(run_id, started_at) from qa_conditions))
"""


@dataclass(frozen=True)
class Imported:
    run_id: str
    labelled_run_ids: list[str]
    n_blank: int  # Rows without a label.
    notes: list[str]


def export_sheet(
    settings: Settings, path: Path, run_id: str | None, language: str | None, count: int, seed: int
) -> tuple[int, dict[str, str]]:
    """Write up to `count` replies of each condition, in random order.

    Return how many, and what the columns ask, unless the sheet is only for `correct`.
    """
    require(count > 0, "count", "a number above 0")
    check_new_sheet(path)
    with connect(Store(settings.processed_dir)) as db:
        conditions = fetch(db, _CONDITIONS, run_id or None)
        if not (conditions or run_id):
            raise InputError("There are no answers to label. Run `langgap qa` first.")
        run_id = run_id or conditions[0]["run_id"]
        own = _condition_in(language, conditions) if conditions and language is not None else None
        rows = fetch(db, _SAMPLE, [run_id], own and own["language"], count, str(seed))
    if not rows:
        where = f" in {own['language_name']}" if own else ""
        raise InputError(
            f"Run {run_id} has no scored answers{where}. `langgap runs list` shows the runs."
        )
    if not own and rows[0]["gold_answers"] is not None:
        export(path, [*_OF_ALL, "label"], [[*map(row.get, _OF_ALL), None] for row in rows])
        return len(rows), {}
    asked = _asked(own, rows, settings) | _REMARKS
    unused = {c for c in ("history", "gold_answers") if all(row[c] is None for row in rows)}
    columns = [c for c in _OF_ONE if c not in unused]
    table = []
    for row in rows:
        filled = {name: "yes" if label else "no" for name, label in row["labels"]}
        filled |= {name: row[name] for name in _REMARKS}
        table.append([*map(_shown(row).get, columns), *(filled.get(c) or "" for c in asked)])
    export(path, [*columns, *asked], table, asked)
    return len(rows), asked


def import_sheet(settings: Settings, path: Path) -> Imported:
    """Store a sheet's labels and remarks as a run."""
    heads = read_table(path, required=["row_id"], optional=["locale", "label", "context"])
    ids = [row.text("row_id") for row in heads]
    run_ids = sorted({each.removeprefix("run").partition("/")[0] for each in ids})
    with connect(Store(settings.processed_dir)) as db:
        found = fetch(db, f"from ({_REPLIES}) where row_id in (select unnest($2))", run_ids, ids)
    stored = {each["row_id"]: each for each in found}
    names = [
        CORRECT,
        ANSWERED,
        GROUNDED,
        LANGUAGE,
        *(name for each in found for name in each["checks"]),
    ]
    checks = {"label": CORRECT} | {column_name(name): name for name in names}
    if is_of_all := "locale" not in heads[0].cells and len(heads[0].cells) > 1:
        del checks[LANGUAGE]
    first, *more = [*checks, *_REMARKS]
    sheet = LabelSheet(path, [*(_OF_ALL if is_of_all else _OF_ONE), first], more)
    filled = sheet.filled(stored if is_of_all else {key: _shown(e) for key, e in stored.items()})
    records = {key: list(_records(row, stored[key], checks)) for key, row in filled.items()}
    tables = {"labels": [each for own in records.values() for each in own]}
    run_id = store_import("import-labels", settings, [path], tables)

    labels = [(key, e) for key, own in records.items() for e in own if "label" in e]
    n_changed = sum((e["check_name"], not e["label"]) in stored[key]["labels"] for key, e in labels)
    notes = replaced_note(run_id, n_changed)
    if n_remarks := len(tables["labels"]) - len(labels):
        notes.append(f"Rows with a comment or a better answer, now in qa_labels: {n_remarks:,}.")
    n_blank = sheet.n_rows - len(dict(labels))
    return Imported(run_id, sorted({stored[key]["run_id"] for key in filled}), n_blank, notes)


def _condition_in(language: str, conditions: list[ViewRow]) -> ViewRow:
    by_code = {each["language"]: each for each in conditions}
    listed = ", ".join(f"{code} ({language_name(code)})" for code in sorted(by_code))
    try:
        return by_code[find_language(language_code(language), list(by_code))]
    except (InputError, KeyError):
        run = f"run {conditions[0]['run_id']}"
        raise InputError(f"--language: {run} has no {language!r}. It has {listed}.") from None


def _asked(condition: ViewRow | None, rows: list[ViewRow], settings: Settings) -> dict[str, str]:
    """Return the checks that the rows have, each as a question."""
    asked = _MEANINGS | (_teams_own(condition, settings) if condition else {})
    return {name: text for name, text in asked.items() if any(name in e["checks"] for e in rows)}


def _teams_own(condition: ViewRow, settings: Settings) -> dict[str, str]:
    """Return the terms and rules that hold in a condition's language, each as a question."""
    rules = {each["name"]: each["text"] for each in condition["rules"] or []}
    home = condition["context_language"] or condition["source_language"]
    terms = settings.config.style_in(condition["language"], home).terms
    listed = "; ".join(dict.fromkeys(terms.values())) or f"see {CONFIG_NAME}"
    asked = {TERMS: f"Does it use these terms, where it names such things? {listed}"}
    return asked | {name: f"Does it keep this rule? {text}" for name, text in rules.items() if text}


def _shown(row: ViewRow) -> ViewRow:
    """Return a reply as one language's sheet shows it."""
    texts = {
        "row_id": row["row_id"],
        "locale": row["language"],
        "history": "\n".join(f"{e['role']}: {e['content']}" for e in row["history"] or []),
        "question": "\n".join([row["user_question"] or row["question"], *(row["choices"] or [])]),
        "answer": row["answer"] or "",
        "gold_answers": "\nor\n".join(row["gold_answers"] or []),
        "sources": "\n\n".join(row["grounds"] or []),
    }
    cut = "\n[Cut here to fit a cell. The view qa_results has the rest.]"
    return {c: t[:_LONGEST_CELL] + cut * (len(t) > _LONGEST_CELL) for c, t in texts.items()}


def _records(row: Row, reply: ViewRow, checks: dict[str, str]) -> Iterator[Record]:
    """Yield a record for each label in a row, and one for its remarks. `checks` is by column."""
    key = {name: reply[name] for name in ("condition_id", "item_id", "repeat")}
    key["labelled_run_id"], labels = reply["run_id"], dict[str, bool]()
    for column in filter(row.text, checks):
        label = read_label(row, column, reply["language"])
        if labels.setdefault(checks[column], label) != label:
            raise row.error(column, "'label' says the opposite. Clear one of the two.")
    yield from (key | {"check_name": name, "label": label} for name, label in labels.items())
    if remarks := {column: row.text(column) for column in filter(row.text, _REMARKS)}:
        yield key | remarks
