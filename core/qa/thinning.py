"""Have a plan count a few rows in the place of many.

One row may stand for others if they take as many calls, none of which is cached, or shared with
another row. Any row of which that is not certain is counted for itself.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

from more_itertools import map_reduce

from langgap.core.calls.plan import PLACEHOLDER, stand_ins
from langgap.core.files.digest import fingerprint
from langgap.core.qa.auditing import SPARE_SEEDS, Audit
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.study import QaStudy

_LONGEST_QUESTION = 600  # In bytes, with its choices. A longer one might fill a model's window.


class Thinning:
    def __init__(self, study: QaStudy, audit: Audit) -> None:
        self._study, self._audit = study, audit
        self._rank = cache(fingerprint)  # The audit takes its seeds in this order of their ids.
        if plan := study.run.plan:
            routes = (each.route for each in study.conditions if not each.context_language)
            plan.needs_search = any(route.translates_input for route in routes)

    def __call__(self, shard: QaShard, stage: str) -> Iterator[QaShard]:
        """Yield what a stage is to count in the place of a shard."""
        study, condition = self._study, shard.condition
        if shard.n_alike > 1 or stage not in ("translate-test", "retrieve", "translate", "answer"):
            yield shard
            return
        is_late = self._has_only_own_calls(condition, stage)
        has_seeds = not is_late or self._audit.needs_seeds(condition)
        shape = self._shaper(shard, is_late)
        groups = map_reduce(shard.rows, shape)
        apart, weighted = groups.pop(None, []), []
        for alike in groups.values():
            n_seeds = study.options.audit * has_seeds
            n_seeds += SPARE_SEEDS if n_seeds and not _is_unwritten(alike[0]) else 0
            # One at least goes first, for itself, so a call that all rows share is counted once.
            n_apart = max(1, n_seeds)
            alike.sort(key=lambda row: self._rank(row.item.id))
            apart += alike[:n_apart]
            for row, n_alike in stand_ins(alike[n_apart:], _size):
                if n_alike > 1:
                    weighted.append(replace(shard, rows=[row], n_alike=n_alike))
                else:
                    apart.append(row)
        size = study.rows_per_shard if stage == "answer" else len(apart)
        yield from study.cut(condition, apart, size)
        yield from weighted

    def _has_only_own_calls(self, condition: Condition, stage: str) -> bool:
        """Return whether all is done that rows may share: translating, and embedding questions."""
        study, route = self._study, condition.route
        translates_golds = condition.translates_answer and not route.serves_user_input
        is_given = condition.model == study.options.file_answerer  # Its replies are all unlike.
        if is_given or translates_golds or study.library.searcher.is_paid:
            return False
        return stage == "answer" or (stage == "retrieve" and not route.translates_input)

    def _shaper(self, shard: QaShard, is_late: bool) -> Callable[[Row], Hashable]:
        plan, repeated = self._study.run.plan, self._repeated
        assert plan
        # Conditions share their translations, so until then they must all group rows alike.
        grader = self._study.grader_of(shard.condition) if is_late else None
        # Two questions may also have one translation.
        n_asked = Counter((row.question, row.repeat) for row in shard.rows)

        def shape(row: Row) -> Hashable:
            """Return all that the number of a row's calls follows from. None if it is unsure."""
            item, is_unwritten = row.item, _is_unwritten(row)
            if row.status != "ok" or not (is_unwritten or (is_late and plan.is_new(row.question))):
                return None
            n_bytes = len("".join([row.question, *row.choices]).encode())
            is_repeated = item.id in repeated or n_asked[row.question, row.repeat] > 1
            if row.history or is_repeated or n_bytes > _LONGEST_QUESTION:
                return None
            has = item.has_gold, bool(row.passages), bool(item.evidence), item.document
            unread = grader and grader.unreadable_share(" ".join(row.gold_answers))
            return is_unwritten, row.repeat, len(row.choices), len(row.gold_answers), has, unread

        return shape

    @cached_property
    def _repeated(self) -> set[str]:
        """The ids of the questions that are there twice, and so may share their calls."""
        items = chain(*self._study.dataset.items.values())
        distinct = {(item.language, item.id, item.question) for item in items}
        counts = Counter(question for _, _, question in distinct)
        return {item_id for _, item_id, question in distinct if counts[question] > 1}


def _is_unwritten(row: Row) -> bool:
    """Return whether all of its question is a placeholder, so that no stage finds any of it."""
    return row.item.question.startswith(PLACEHOLDER)


def _size(row: Row) -> int:
    own = () if row.item.document else (each.text for each in row.passages)
    texts = [row.question, *own, *row.choices, *row.gold_answers]
    return len("".join(texts).encode())
