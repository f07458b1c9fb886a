"""The wrong and unscored rows of a setup, packed for the page's script."""

from collections import defaultdict
from itertools import count
from urllib.parse import urlencode

from markupsafe import Markup

from langgap.core.report.qa.comparisons import STATUSES
from langgap.core.report.qa.diagnosis import CAUSES
from langgap.core.summary import ViewRow
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.engine import Snapshot

_LONGEST = 1_500  # Characters of any one text.
_PASSAGE_BUDGET = 20_000_000  # Characters of all of a setup's passages.


def _clipped(column: str) -> str:
    return f"if(length({column}) > {_LONGEST}, left({column}, {_LONGEST}) || ' …', {column})"


_FAILURES = rf"""
with pairs as (
    select
        split_part(line, '/', 1) as run_id,
        split_part(line, '/', 2) as condition_id,
        split_part(line, '/', 3) as baseline_run_id,
        split_part(line, '/', 4) as baseline_id
    from unnest(string_split($1, ' ')) as given(line)
),

-- A long passage is clipped around the gold answer, or else the model's. A number must stand alone.
failures as (
    select
        *,
        case when length(context) <= {_LONGEST} then 1 else greatest(1, least(
            length(context) - {_LONGEST} + 1,
            coalesce(
                list_filter(
                    list_transform(
                        list_append(gold_answers, model_answer),
                        lambda text: case
                            when regexp_full_match(text, '\d+') then instr(
                                ' ' || regexp_replace(context, '\D', ' ', 'g') || ' ',
                                ' ' || text || ' '
                            )
                            else instr(context, text)
                        end
                    ),
                    lambda place: place > 0
                )[1],
                1
            ) - {_LONGEST // 2}
        )) end as start
    from qa_results
    join pairs using (run_id, condition_id)
    where score is distinct from 1
),

-- A cap takes from the conditions in turn, so that none is left out.
chosen as (
    select
        run_id,
        condition_id,
        baseline_run_id,
        baseline_id,
        repeat,
        status,
        item_id,
        case when start > 1 then '… ' else '' end || substr(context, start, {_LONGEST})
        || case when length(context) >= start + {_LONGEST} then ' …' else '' end as passage,
        {_clipped("question")} as question,
        {_clipped("answer")} as answer,
        if(choice is null, {_clipped("model_answer")}, null) as model_answer,
        {_clipped("detail")} as detail,
        document,
        array_to_string(
            list_transform(choices, lambda each: replace({_clipped("each")}, chr(10), ' ')), chr(10)
        ) as choices,
        list_transform(gold_answers, lambda gold: {_clipped("gold")}) as gold_answers,
        row_number() over (partition by condition_id order by item_id, repeat) as turn,
        count(*) over () as n_failures
    from failures
    order by turn, condition_id
    limit $2
)

select
    n_failures,
    own.condition_id,
    own.repeat,
    coalesce(cause, own.status),
    case
        when other.score = 1 then 'right'
        when other.score = 0 then 'wrong'
        when other.item_id is not null then 'unscored'
    end,
    {_clipped("other.question")},
    {_clipped("other.answer")},
    {_clipped("other.gold_answers[1]")},
    own.item_id,
    passage,
    own.question,
    own.answer,
    own.model_answer,
    own.detail,
    own.document,
    own.choices,
    own.gold_answers
from chosen as own
left join qa_failures using (run_id, condition_id, item_id, repeat)
left join qa_results as other
    on (other.run_id, other.condition_id) = (baseline_run_id, baseline_id)
    and other.item_id = own.item_id and other.repeat = own.repeat
order by turn, own.condition_id
"""


def name_filters(conditions: list[ViewRow]) -> None:
    """Give each of a setup's conditions the values of the list's filters that single it out."""
    tests = {(each["language"], each["test_translator"]) for each in conditions}
    has_tests = len(tests) > len({language for language, _ in tests})
    for each in conditions:
        route = Markup(each["mode"]).striptags() or "directly"
        if has_tests and each["test_translator"]:
            route += f", on a test translated by {each['test_translator']}"
        model = each["who"].striptags()
        each["filters"] = {"language": each["language_name"], "model": model, "route": route}
        each["query"] = urlencode({"section": "failures"} | each["filters"])


def read_failures(
    db: Snapshot, scores: list[ViewRow], verdicts: list[ViewRow], most: int
) -> ViewRow | None:
    """Return up to `most` rows. A row holds places in `texts`, where each text stands once.

    It also holds a place in `twins`: the same question under the baseline of its verdict.
    """
    numbers = {score["condition_id"]: number for number, score in enumerate(scores)}
    baselines = {row["condition_id"]: row["baseline"] for row in verdicts if "margin" in row}
    sides = [(score["condition"], baselines.get(score["condition_id"])) for score in scores]
    keys = " ".join(
        "/".join(f"{each['run_id']}/{each['condition_id']}" for each in pair if each)
        for pair in sides
    )
    texts: dict[str | None, int] = defaultdict(count().__next__)
    twins: dict[tuple[str | None, ...], int] = defaultdict(count().__next__)
    place = texts.__getitem__
    rows, n_failures, n_without_passage, budget = [], 0, 0, _PASSAGE_BUDGET
    with db.rows_of({each["run_id"] for pair in sides for each in pair if each}):
        result = db.execute(_FAILURES, [keys, most])
    while batch := result.fetchmany(2048):
        n_failures = batch[0][0]
        for row in batch:
            condition_id, repeat, cause = row[1:4]
            item_id, passage, *others, golds = row[8:]
            if passage and passage not in texts:
                budget -= len(passage)
                if budget < 0:
                    passage, n_without_passage = None, n_without_passage + 1
            own = map(place, (cause, item_id, passage, *others, *(golds or ())))
            rows.append((numbers[condition_id], repeat, twins[row[4:8]], *own))
    if not rows:
        return None
    data = {
        "conditions": [_describe(*pair) for pair in sides],
        "causes": _causes(),
        "twins": [tuple(map(place, twin)) for twin in twins],
        "texts": list(texts),
        "rows": rows,
    }
    counts = {"n_failures": n_failures, "n_without_passage": n_without_passage}
    return counts | {"longest": _LONGEST, "data": data}


def _causes() -> dict[str, tuple[str, str, bool]]:
    """Return the name and meaning of each cause or status, and whether it is a wrong answer."""
    return {key: (title, meaning, True) for key, (title, meaning, _) in CAUSES.items()} | {
        key: (f"Unscored: {key.replace('_', ' ')}", meaning, False)
        for key, (meaning, _) in STATUSES.items()
    }


def _describe(condition: ViewRow, baseline: ViewRow | None) -> ViewRow:
    route = ROUTES[condition["translation"]]
    keys = ("language", "translator", "repeats", "filters")
    described = {key: condition[key] for key in keys} | {
        "model_language": route.model_language(
            *(condition[key] for key in ("language", "source_language", "context_language"))
        )
    }
    if baseline:
        other = f", by {baseline['model']}" * (baseline["model"] != condition["model"])
        described["baseline"] = [baseline["language"], baseline["language_name"] + other]
    return described
