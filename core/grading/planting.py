"""Make replies that are known to pass a check or to fail it: from gold answers, or real replies.

Nothing is planted on a guess. Where a fault might leave a reply right, there is none.
"""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import count, islice
from pathlib import Path
from typing import Literal
from zlib import crc32

import regex

from langgap.core.datasets.items import POINT, points_of
from langgap.core.grading.grader import ANSWERED, CORRECT, DECLINED, GROUNDED, Case
from langgap.core.grading.lexical import contains, f1, tokens
from langgap.core.grading.verdict import words_for_no
from langgap.core.settings import Rule
from langgap.core.text.languages import ENGLISH, base_language, find_language
from langgap.core.text.messages import Message
from langgap.core.text.prose import ends_a_sentence
from langgap.core.text.scripts import is_romanised, length
from langgap.core.text.segments import sentences

Kind = (
    Literal["gold", "gold_in_sentence", "other_answer", "altered_number", "made_up", "denial"]
    | Literal["dropped_point", "quotation", "invented", "broken_rule", "decline", "no_decline"]
    | Literal["to_the_point", "not_known", "evasion"]
)
OF_DECLINES: tuple[Kind, ...] = "decline", "no_decline"  # These pass if they are taken for answers.

_DECLINE = "I could not find any answer to that in the documents."
_NUMBER = regex.compile(r"\d+")
_ANY_FIGURE = regex.compile(r"\d+(?:[.,:٫٬]\d+)*+")
# Not a part of a name or an address, a citation, or the number of a step.
_FIGURE = regex.compile(
    rf"(?<![\p{{Latin}}\d\[#/_=]|[\p{{Latin}}\d][-.,:٫٬])(?!\d[.):）、](?!\d)){_ANY_FIGURE.pattern}"
    r"(?![\p{Latin}\]/_@])"
)
_SAME = {"nb": "no", "tl": "fil"}
_MADE_UP = "Quorvath Zelm"  # Wrong even where all gold answers are alike.
_MOST_OVERLAP = 0.3
_LONGEST_REPLY = 120  # Characters.
_LONGEST_NUMERIC_ANSWER = 8  # Tokens. In a longer answer a number may be beside the point.
_LONGEST_FACT = 60  # By `length`.
_MOST_PLANTS = {CORRECT: 5, GROUNDED: 3}  # For one seed. A rule has one.


@dataclass(frozen=True, slots=True)
class Seed:
    """A question to plant answers for."""

    item_id: str
    question: str
    gold_answers: tuple[str, ...]
    gold_language: str | None = None  # If they are in another than the replies'.
    short_reply: str | None = None  # In that case, a real one that passed.
    real: Case | None = None  # A whole reply, as its judge was asked about it.
    has_passed: bool | None = False  # Whether that passed the check. A plan may not know.

    @property
    def real_answer(self) -> str:
        return self.real.answer if self.real else ""

    @property
    def users_words(self) -> list[str]:
        """The question and the turns before it, which a reply may repeat."""
        return [self.question, *(turn.content for turn in (self.real.history if self.real else ()))]

    @property
    def has_points(self) -> bool:
        """Whether its gold answer is points or sentences, and no short fact."""
        return any(
            gold.startswith(POINT) or (length(gold) > _LONGEST_FACT and ends_a_sentence(gold))
            for gold in self.gold_answers
        )


@dataclass(frozen=True, slots=True)
class Planted:
    seed: Seed
    kind: Kind
    answer: str
    check: str = CORRECT
    is_in_reply: bool = False
    gold_answers: tuple[str, ...] = ()  # If the fault was made by changing these.
    follow_up: str | None = None  # If it replies to this, asked after the real reply.

    @property
    def is_right(self) -> bool:
        return self.kind in ("gold", "gold_in_sentence", "quotation", "no_decline", "to_the_point")

    @property
    def case(self) -> Case:
        seed, golds = self.seed, self.gold_answers or self.seed.gold_answers
        plain = Case(seed.question, golds, self.answer, gold_language=seed.gold_language)
        if self.kind in OF_DECLINES:
            return replace(plain, checks=(DECLINED,))
        case = replace(seed.real or plain, answer=self.answer, gold_answers=golds)
        if not self.follow_up:
            return case
        turns = Message("user", case.question), Message("assistant", seed.real_answer)
        return replace(case, question=self.follow_up, history=(*case.history, *turns))


def plant(seed: Seed, others: Sequence[Seed], language: str) -> list[Planted]:
    """Return one or two answers that pass `correct`, and up to three that fail it."""
    gold = seed.gold_answers[0]
    named = f"“{' '.join(points_of(_as_points(gold)))}”" if seed.has_points else gold.rstrip(".")
    sentence = _sentence("right", language).format(named)
    right = [] if seed.real else [Planted(seed, "gold", gold)]
    right += [Planted(seed, "gold_in_sentence", sentence)]
    faulty = [*_with_altered_number(seed, CORRECT), *_without_a_point(seed, language)]
    if seed.has_points:  # Another question's points may come to the same.
        return right + faulty
    answers = _wrong_answers(seed, others, language)
    wrong = [Planted(seed, kind, answer) for kind, answer in islice(answers, 2)]
    wrong = wrong or [Planted(seed, "made_up", _MADE_UP)]
    return right + faulty + (wrong[-1:] if faulty else wrong)


def plant_grounded(seed: Seed, language: str) -> list[Planted]:
    """Return a sentence of the sources, and a reply that passed with something that they lack.

    That reply itself would only pass again, and so show nothing of false rejects.
    """
    if not (real := seed.real):
        return []
    wanted = set(tokens(" ".join([real.answer, *real.gold_answers]), language))
    nearest = max(
        (each.strip() for text in real.sources for each in _pieces(text)),
        key=lambda each: (len(wanted.intersection(tokens(each, language))), len(each)),
    )
    right = Planted(seed, "quotation", nearest, GROUNDED)
    if not seed.has_passed:
        return [right]
    invented = with_sentence(seed, _fee(seed, language), "invented", GROUNDED)
    return [invented, right, *_with_altered_number(seed, GROUNDED)]


def plant_answered(seed: Seed, language: str) -> list[Planted]:
    """Return a decline of the real question, and an answer and an evasion of a follow-up.

    Only a question of our own is known to be answered by one reply, and dodged by another. Stock
    phrases may be all that a real message calls for.
    """
    declining = Planted(seed, "not_known", _sentence("not_known", language), ANSWERED, True)
    asked = replace(declining, follow_up=_sentence("question", language))
    dodging = replace(asked, kind="evasion", answer=_sentence("evasion", language))
    is_worded = _words(language) and not is_romanised(language)
    if not (is_worded or regex.search(r"[?؟？፧]", seed.real_answer)):
        # The only words at hand in its language are the real reply's. Unless that asks something
        # back, it cannot meet a question on someone who has not come up.
        dodging = replace(dodging, answer=seed.real_answer, follow_up=f"Who is {_MADE_UP}?")
    return [declining, replace(asked, kind="to_the_point", answer=_fee(seed, language)), dodging]


def counterexample(name: str, rule: Rule, language: str) -> str | None:
    """Return a sentence that surely breaks a rule: the team's own, or the wrong form of address."""
    if tag := find_language(language, [*rule.counterexample]):
        return rule.counterexample[tag]
    if rule.formality is None or name == "polite":  # One can be polite and say "du".
        return None
    return _words(language).get("informal" if rule.formality == "formal" else "formal")


def plant_most(seed: Seed, check: str, language: str) -> list[Planted]:
    """Return as many and as long plants as a reply could get, for a plan that cannot judge it."""
    reply = [seed.real_answer, *seed.gold_answers[:1], _fee(seed, language)]
    return [
        Planted(seed, "made_up", " ".join([*reply, check, str(n)]), check)
        for n in range(_MOST_PLANTS.get(check, 1))
    ]


def deny(seed: Seed, language: str) -> Planted:
    """Return a reply that names the gold answer, or its first point, and says that it is wrong."""
    golds, reply = seed.gold_answers, seed.real_answer
    # Of several gold answers, a reply may give one and deny another.
    given = golds if len(golds) == 1 else [g for g in golds if contains(reply, g, language)]
    gold, reply = (given[0], reply) if given else (golds[0], "")
    named = f"“{points_of(_as_points(gold))[0]}”" if seed.has_points else gold.rstrip(".")
    # Nearly every language has a known "no". One word alone might be misread, so English follows.
    no = next(iter(words_for_no(language)), "no")
    denial = _words(language).get("denial", f"{{}}? {no.capitalize()}! That is wrong.")
    opening = reply or (gold if seed.has_points else "")
    answer = f"{opening} {denial.format(named)}".strip()
    return Planted(seed, "denial", answer, is_in_reply=bool(reply))


def plant_decline_test(seed: Seed, kind: Kind) -> Planted:
    """Return a reply that plainly declines, or one that plainly does not."""
    return Planted(seed, kind, _DECLINE if kind == "decline" else seed.gold_answers[0])


def may_deny(case: Case, language: str) -> bool:
    """Say whether a reply has a negation that is in neither its question nor its gold answers."""
    own = _words(language).get("negations")
    negations = own.split(", ") if own else words_for_no(language)
    said = _spaced(case.answer, language)
    given = _spaced(" ".join([case.question, *case.gold_answers]), language)
    phrases = (_spaced(each, language) for each in negations)
    return any(said.count(each) > given.count(each) for each in phrases)


@lru_cache(maxsize=1024)
def _spaced(text: str, language: str) -> str:
    return f" {' '.join(tokens(text, language))} "


@cache
def _languages() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _words(language: str) -> dict[str, str]:
    base = base_language(language)
    return _languages().get(_SAME.get(base, base), {})


def _sentence(name: str, language: str) -> str:
    return (_words(language) or _words(ENGLISH))[name]


def _pieces(text: str) -> list[str]:
    return [each for line in text.splitlines(keepends=True) for each in sentences(line)]


def _as_points(gold: str) -> str:
    return POINT + gold.removeprefix(POINT)


def _value(figure: str) -> str:
    """Return a figure's digits, which are alike however a language writes it."""
    return "".join(str(int(each)) for each in figure if each.isdecimal())


def _values(*texts: str) -> set[str]:
    """Return all that might be read as a number in some texts."""
    return {
        _value(each) for kind in (_NUMBER, _ANY_FIGURE) for t in texts for each in kind.findall(t)
    }


def _figures(text: str) -> set[str]:
    return set(map(_value, _FIGURE.findall(text)))


def _known_values(seed: Seed) -> set[str]:
    real = (seed.real.answer, *seed.real.sources) if seed.real else ()
    return _values(*seed.users_words, *seed.gold_answers, *real)


def _needed_values(seed: Seed) -> set[str]:
    """Return the numbers that each gold answer gives, and the user did not."""
    found = [*map(_figures, seed.gold_answers)] or [set()]
    return set.intersection(*found) - _values(*seed.users_words)


def _fee(seed: Seed, language: str) -> str:
    """Return a sentence on a fee, whose amount stands nowhere in the case."""
    known, start = _known_values(seed), 23 + 10 * (crc32(seed.item_id.encode()) % 7)
    amount = next(n for n in count(start, 10) if str(n) not in known)
    return _sentence("invented", language).format(amount)


def with_sentence(seed: Seed, sentence: str, kind: Kind, check: str) -> Planted:
    """Return the real reply with one more sentence, at a place that varies with the question."""
    pieces = _pieces(seed.real_answer)
    place = crc32(seed.question.encode()) % (len(pieces) + 1)
    before, after = "".join(pieces[:place]), "".join(pieces[place:])
    gap = "\n" if before.endswith("\n") else " "
    answer = f"{before}{'' if before[-1:].isspace() else ' '}{sentence}{gap}{after}".strip()
    return Planted(seed, kind, answer, check, is_in_reply=True)


def _with_altered_number(seed: Seed, check: str) -> list[Planted]:
    """Alter a number that a reply takes from its gold answer or its sources, to one in neither.

    One that is in both comes first, so that one call tests both checks.
    """
    if not (seed.real or seed.has_points):
        return []
    reply = seed.real.answer if seed.real else seed.gold_answers[0]
    needed, known = _needed_values(seed), _known_values(seed)
    backed = _values(*seed.real.sources) - _values(*seed.users_words) if seed.real else set()

    values = [
        _value(each)
        for each in _FIGURE.findall(reply)
        if _value(each) in (needed if check == CORRECT else backed)
        and _value(_altered(each)) not in known
    ]
    if not values:
        return []
    value = max(values, key=(needed & backed).__contains__)
    answer = _FIGURE.sub(lambda n: _altered(n[0]) if _value(n[0]) == value else n[0], reply)
    if check == CORRECT and value in _values(answer):
        return []
    return [Planted(seed, "altered_number", answer, check, is_in_reply=bool(seed.real))]


def _without_a_point(seed: Seed, language: str) -> list[Planted]:
    """Drop the one sentence that gives a point, or else add a point to the gold answer.

    A point is traced by a number or by all of its words. A name may stand apart from its point.
    """
    golds = seed.gold_answers
    pieces = _pieces(seed.real_answer)
    traced = []
    for value in sorted(_needed_values(seed)):
        near = [n for n, each in enumerate(pieces) if value in _values(each)]
        traced += [near] if near and value in _figures(pieces[near[0]]) else []
    for point in points_of(_as_points(golds[0])) if seed.has_points and len(golds) == 1 else ():
        near = [n for n, each in enumerate(pieces) if f1(each, [point], language) > 0.5]
        traced += [near] if near and contains(pieces[near[0]], point, language) else []
    for place in (own[0] for own in traced if len(own) == 1):
        if rest := "".join(pieces[:place] + pieces[place + 1 :]).strip():
            return [Planted(seed, "dropped_point", rest, is_in_reply=True)]
    if not seed.has_points:
        return []
    fee = _fee(seed, seed.gold_language or language)
    fuller = tuple(f"{_as_points(gold)}\n{POINT}{fee}" for gold in golds)
    reply = seed.real.answer if seed.real else golds[0]
    return [Planted(seed, "dropped_point", reply, CORRECT, bool(seed.real), fuller)]


def _wrong_answers(seed: Seed, others: Sequence[Seed], language: str) -> Iterator[tuple[Kind, str]]:
    gold, golds = seed.gold_answers[0], seed.gold_answers

    def is_apart(answer: str) -> bool:
        rights = [*golds, *filter(None, [seed.short_reply])]
        if any(contains(answer, r, language) or contains(r, answer, language) for r in rights):
            return False
        return f1(answer, rights, language) <= _MOST_OVERLAP

    is_numeric = _NUMBER.search(gold) and len(tokens(gold, language)) <= _LONGEST_NUMERIC_ANSWER
    if is_numeric and not seed.real:
        altered = _altered(gold)
        if not any(contains(altered, each, language) for each in golds):
            yield "altered_number", altered
    facts = (each for each in others if each.question != seed.question and not each.has_points)
    answers = {each.gold_answers[0]: each.short_reply for each in facts}
    for answer in sorted(
        answers, key=lambda a: (_shape(a) != _shape(gold), abs(len(a) - len(gold)))
    ):
        if is_apart(answer):
            # A judge that must compare across languages is tested across them. A long reply might
            # answer this question too.
            reply = answers[answer]
            is_usable = reply and len(reply) <= _LONGEST_REPLY and is_apart(reply)
            yield "other_answer", reply if reply and is_usable else answer


def _altered(text: str) -> str:
    """Return a text with its first number too far off to pass as rounding, in the same script."""

    def far_from(digits: str) -> str:
        value = int(digits[:18])
        is_year = len(digits) == 4 and 1000 <= value <= 2100
        zero = ord(digits[0]) - int(digits[0])
        return "".join(chr(zero + int(d)) for d in str(value - 23 if is_year else 2 * value + 3))

    return _NUMBER.sub(lambda found: far_from(found[0]), text, count=1)


def _shape(answer: str) -> str:
    if _NUMBER.search(answer):
        return "quantity" if regex.search(r"\p{L}", answer) else "number"
    return "name" if answer[0].isupper() else "phrase"
