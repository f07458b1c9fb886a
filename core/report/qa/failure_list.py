"""The rows whose users were not served, or that have no score, packed for the page's script."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from more_itertools import batched, map_reduce

from langgap.core.grading.rubric import quoted_in
from langgap.core.report.blocks import Block, Browser, Note, Section
from langgap.core.report.figures import clipped
from langgap.core.report.qa.conditions import Condition, Key
from langgap.core.report.qa.failures import FailureLinks, cause_of
from langgap.core.report.qa.results import Results
from langgap.core.report.qa.verdicts import Verdict
from langgap.core.report.qa.wording import Words
from langgap.core.report.styled import joined, say
from langgap.core.warehouse.database import fetch

_MOST_RUNS = 20
# For each row that a list may hold: this much for passages, and as much for all other texts.
_CHARACTERS = 200
_LONGEST = 20_000  # Characters of any text but a passage.
_FILTERS = {"check": "Failed check", "cause": "Cause"}
_LEAD = (
    "Each question whose user was not served, or that has no score, step by step{}. The view "
    "`qa_results` has them all."
)


def _clipped(column: str) -> str:
    return f"if(length({column}) > $4, left({column}, $4) || ' …', {column})"


# The conditions that a report showed after each of a setup's recent runs, the latest first.
_STANDING = f"""
with recent as (
    select distinct run_id as after, started_at as until
    from qa_conditions
    where setup_id = $1
    order by until desc
    limit {_MOST_RUNS}
)

select after, run_id, condition_id, n_rows
from condition_health
semi join (from qa_conditions where setup_id = $1) using (run_id, condition_id)
join (select run_id, condition_id, n_rows from summary('qa_totals')) using (run_id, condition_id)
join recent on started_at <= until
qualify row_number() over (
    partition by after, condition_id order by standing_order(is_failed, failed_share, started_at)
) = 1
order by until desc, condition_id
"""

_CHOSEN = """
with pairs as (
    select
        split_part(line, '/', 1)::integer as number,
        split_part(line, '/', 2) as run_id,
        split_part(line, '/', 3) as condition_id,
        split_part(line, '/', 4) as twin_run_id,
        split_part(line, '/', 5) as twin_id,
        number >= $3 as is_earlier
    from unnest(string_split($1, ' ')) as given(line)
),

-- Labels follow a reply into every run that has it unchanged.
reviews as materialized (
    select
        run_id, condition_id, item_id, repeat,
        list(check_name order by check_name) filter (not label) as faults,
        max(remark) as remark, max(better) as better
    from (
        select
            own.run_id, own.condition_id, own.item_id, own.repeat, check_name,
            arg_max(checks.label, imported_at) as label,
            max(qa_labels.comment) as remark, max(better_answer) as better
        from qa_labels
        join stored('qa_results') as theirs using (run_id, condition_id, item_id, repeat)
        left join qa_check_labels as checks using (run_id, condition_id, item_id, repeat)
        join (
            select run_id, condition_id, labelled_run_ids, labelled_condition_ids
            from qa_label_sources
            union select run_id, condition_id, [run_id], [condition_id] from qa_labels
        ) as sources
            on list_contains(labelled_run_ids, theirs.run_id)
            and list_contains(labelled_condition_ids, theirs.condition_id)
        join qa_results as own
            on (own.run_id, own.condition_id) = (sources.run_id, sources.condition_id)
            and own.item_id = theirs.item_id and own.repeat = theirs.repeat
            and own.answer is not distinct from theirs.answer
            and own.user_question is not distinct from theirs.user_question
            and own.gold_answers is not distinct from theirs.gold_answers
        group by all
    )
    group by all
),

-- A cap takes from the conditions in turn, so that none is left out. Keys alone sort fast.
turns as (
    select
        pairs.*,
        item_id,
        repeat,
        faults,
        row_number() over (partition by number order by item_id, repeat) as turn,
        sum((not is_earlier)::integer) over () as n_failures
    from qa_results
    join pairs using (run_id, condition_id)
    left join reviews using (run_id, condition_id, item_id, repeat)
    where is_served is not true or faults is not null
),

chosen as materialized (
    from turns qualify row_number() over (partition by is_earlier order by turn, condition_id) <= $2
),

failures as not materialized (
    from qa_results join chosen using (run_id, condition_id, item_id, repeat)
)
"""

# Apart from the rows, since thousands of them may share one long document.
_PASSAGES = f"""
{_CHOSEN}
select hash(context), any_value(context)
from failures
where context <> ''
group by 1
order by min(turn), 1
"""

_FAILURES = f"""
{_CHOSEN},

-- A judge that is weighed by likelihood writes nothing.
judged as (
    select number, item_id, asked.repeat, list((call_id, model, reply)) as replies
    from (
        select
            number, run_id, item_id, repeat, status as status_of_row,
            unnest(judge_call_ids) as call_id
        from failures
    ) as asked
    join calls using (run_id, call_id)
    where continuation is null and reply <> ''
        -- The checks' reasons say all that its JSON does.
        and not (status_of_row = 'ok' and contains(reply, '"passed"'))
    group by all
)

select
    n_failures,
    number,
    own.repeat,
    if(own.context <> '', hash(own.context), null),
    [
        case
            when other.is_served then 'served'
            when not other.is_served then 'failed'
            when other.item_id is not null then 'unscored'
        end,
        {_clipped("other.user_question")},
        {_clipped("other.answer")},
        {_clipped("other.gold_answers[1]")}
    ],
    flatten(list_transform(
        list_filter(own.checks, lambda each: each.passed is not true),
        lambda each: [each.name, {_clipped("each.reason")}, if(each.passed is null, '', null)]
    )),
    flatten(list_transform(own.steps, lambda each: [
        each.name,
        -- What the row has elsewhere is left out, so that many rows share their steps.
        case
            when not regexp_matches(each.name, '^(answer|translate answer|judge|check)')
                then {_clipped("each.input")}
        end,
        case
            when each.name = 'translate context' and each.output is not null then ''
            when each.name in ('answer', 'translate answer') and each.output = own.answer then ''
            else {_clipped("each.output")}
        end,
        array_to_string(list_transform(
            list_filter(replies, lambda call: list_contains(each.call_ids, call[1])),
            lambda call: if(len(each.call_ids) > 1, call[2] || ': ', '') || {_clipped("call[3]")}
        ), chr(10))
    ]) || list_filter([
        ['A reviewer fails it on', null, array_to_string(own.faults, ', '), null],
        ['A reviewer says', null, {_clipped("labels.remark")}, null],
        ['A reviewer would reply', null, {_clipped("labels.better")}, null]
    ], lambda each: each[3] <> '')),
    list_transform(own.sources, lambda each: {_clipped("each")}),
    list_transform(own.choices, lambda each: {_clipped("each")}),
    list_transform(own.gold_answers, lambda each: {_clipped("each")}),
    case
        when not has_passed(own.checks, 'grounded')
            and own.grounds <> [coalesce(own.context, '')]
            and own.grounds is distinct from own.sources
            then list_transform(own.grounds, lambda each: {_clipped("each")})
    end,
    list_transform(own.history, lambda each: each.role || ': ' || {_clipped("each.content")}),
    coalesce(cause, if(own.faults is null, null, 'failed_review'), 'unscored_' || own.status),
    failed_step,
    own.item_id,
    own.document,
    {_clipped("coalesce(own.user_question, own.question)")},
    {_clipped("own.answer")},
    {_clipped("own.detail")}
from failures as own
left join judged using (number, item_id, repeat)
left join (select run_id, condition_id, item_id, repeat, cause, failed_step from qa_failures)
    using (run_id, condition_id, item_id, repeat)
left join reviews as labels using (run_id, condition_id, item_id, repeat)
left join qa_results as other
    on other.run_id = twin_run_id and other.condition_id = twin_id
    and other.item_id = own.item_id and other.repeat = own.repeat
order by turn, own.condition_id, number
"""


class _Packed:
    """Each text once, and each list of their places once. Both are numbered as they come."""

    def __init__(self) -> None:
        self.texts: dict[str | None, int] = {None: 0}
        self.lists: dict[tuple[int, ...], int] = defaultdict(count(1).__next__, {(): 0})
        self.n_characters = 0

    def place(self, text: str | None) -> int:
        if text not in self.texts:
            self.texts[text] = len(self.texts)
            self.n_characters += len(text or "")
        return self.texts[text]

    def listed(self, texts: Iterable[str | None] | None) -> int:
        return self.lists[tuple(map(self.place, texts))] if texts else 0


def failure_section(
    results: Results, verdicts: Sequence[Verdict], links: FailureLinks, most: int
) -> Section:
    """Return up to `most` rows, and those that they replaced, as failures.js reads them."""
    latest = {each.condition_id: each for each in results.conditions}
    baselines = {
        each.condition.condition_id: each.baseline
        for each in verdicts
        if each.condition.is_paired and not each.is_of_floor
    }
    numbers, runs = _standing(results, most)
    pairs = []
    for (run_id, condition_id), number in numbers.items():
        twin: tuple[str, ...] = ()
        if other := baselines.get(condition_id):
            is_beside = other.run_id == latest[condition_id].run_id
            twin = run_id if is_beside else other.run_id, other.condition_id
        pairs.append((str(number), run_id, condition_id, *twin))
    parameters = [" ".join(map("/".join, pairs)), most, len(latest)]
    packed, room, words = _Packed(), most * _CHARACTERS, results.words
    passages, rows, causes, n_failures = {None: 0}, [], set(), 0
    listed = {run_id for pair in pairs for run_id in pair[1::2]}
    drawn = fetch(results.db, "select unnest(labelled_run_ids) as id from qa_label_sources")
    listed |= {*results.db.runs_with("labels"), *(row["id"] for row in drawn)}
    with results.db.rows_of(listed):
        found = results.db.execute(_PASSAGES, parameters)
        while packed.n_characters < room and (row := found.fetchone()):
            # What a search retrieves for one question, it often retrieves in part for another.
            passages[row[0]] = packed.listed(row[1].split("\n\n"))
        room += packed.n_characters
        # A log's texts are clipped only once they are masked.
        found = results.db.execute(
            _FAILURES, [*parameters, None if results.is_of_logs else _LONGEST]
        )
    # One at a time, the rows' lists are gone before the garbage collector has to go through them.
    while packed.n_characters < room and (row := found.fetchone()):
        n_failures, number, repeat, passage = row[:4]
        quotes = _quotes(*results.shown([row[5], row[-2]]))
        lists = map(packed.listed, [*row[4:12], quotes])
        texts = map(packed.place, row[12:])
        causes.add(row[12])
        rows.append((number, repeat, passages.get(passage, -1), *lists, *texts))
    lead = [say(_LEAD, f" and beside {words.counterpart}" * results.latest.is_paired), words.masked]
    if (n_held := sum(row[0] < len(latest) for row in rows)) < n_failures:
        text = "**This list holds {:,} of {:,}**, taken evenly from each language and model."
        lead.append(say(text, n_held, n_failures))
    shown = list(packed.texts)
    if results.is_of_logs:
        shown = [text and clipped(text, _LONGEST) for text in results.shown(shown)]
    data = {
        "conditions": [_describe(latest[key], baselines.get(key), links) for _, key in numbers],
        "causes": {cause: _heading(cause, words) for cause in sorted(causes)},
        "runs": runs,
        "texts": shown,
        "lists": list(packed.lists),
        "rows": rows,
    }
    filters = links.titles | _FILTERS | {"baseline": words.counterpart_filter}
    blocks: list[Block] = [Note(joined(lead, " ")), Browser(filters, data, list(runs))]
    return Section("Failures", blocks * bool(rows), nav="Failures", style="failures", only="page")


def _quotes(checks: list[str | None] | None, reply: str | None) -> list[str]:
    """Return the words of a reply that its failed checks quote. Each check has three entries."""
    failed = (reason for _, reason, undecided in batched(checks or [], 3) if undecided is None)
    return [words for reason in failed if reason and reply for words in quoted_in(reply, reason)]


def _standing(results: Results, most: int) -> tuple[dict[Key, int], dict[str, list[int]]]:
    """Number the conditions to list, and say which of them a report showed after each run.

    Those of earlier runs come last, and have at most `most` rows between them.
    """
    numbers = {each.key: number for number, each in enumerate(results.conditions)}
    runs = {results.latest.run_id: list(numbers.values())}
    shown = {each.condition_id for each in results.conditions}
    standing = fetch(results.db, _STANDING, results.latest.setup_id)
    for run_id, rows in map_reduce(standing, lambda row: row["after"]).items():
        sizes = {(row["run_id"], row["condition_id"]): row["n_rows"] for row in rows}
        n_new = sum(sizes[key] for key in sizes.keys() - numbers.keys())
        if run_id not in runs and n_new <= most and all(key in shown for _, key in sizes):
            most -= n_new
            runs[run_id] = [numbers.setdefault(key, len(numbers)) for key in sizes]
    return numbers, runs


def _heading(cause: str, words: Words) -> tuple[str, str, bool]:
    """Return the name and meaning of a cause or a status, and whether the user was failed."""
    status = cause.removeprefix("unscored_")
    if status == "ok":
        return "Unscored: check undecided", "A check could not be decided.", False
    title, meaning, _ = cause_of(status, words)
    return title if status == cause else f"Unscored: {title.lower()}", meaning, status == cause


def _describe(own: Condition, baseline: Condition | None, links: FailureLinks) -> dict[str, object]:
    reads, is_users = own.model_language, own.route.serves_user_input
    described: dict[str, object] = {
        "language": own.language,
        "model_language": reads,
        "user_language": own.language if is_users else reads,
        "gold_language": own.language if is_users and not own.test_translator else "",
        "who": str(own.who),
        "repeats": own.repeats,
        "is_of_logs": own.is_of_logs,
        "is_twin": own.has_only_twins,
        "rules": list(own.rule_texts.items()),
        "filters": links.filters(own),
    }
    if baseline:
        other = f", by {baseline.model}" * (baseline.model != own.model)
        described["baseline"] = [baseline.language, baseline.row["language_name"] + other]
    return described
