"""Try each language's options, cheapest first, until one is within the margin."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, filterfalse, takewhile
from math import inf
from statistics import fmean

from langgap.core.advise.options import AdviseOptions
from langgap.core.advise.study import AdviceStudy
from langgap.core.calls.money import Usage
from langgap.core.qa.answerers.answerer import usual_reply
from langgap.core.qa.conditions import Condition
from langgap.core.qa.verdicts.samplers import AutoSampler
from langgap.core.qa.verdicts.stopping import RACING, SETTLING
from langgap.core.settings import CONFIG_NAME
from langgap.core.text.languages import ENGLISH

MONTHS = 12  # Translating the documents is set against so many months of answers.
FAR = 0.1  # An option that lies so far beyond the margin needs few more questions for a verdict.
_BYTES_PER_TOKEN = 4
_BYTES_PER_LETTER = 1.25  # With the spaces and punctuation.
_INSTRUCTION_TOKENS = 60
_GROWTH = 2  # Of a text's tokens in translation: tokenizers are made for English first.
_NEXT_TO_NOTHING = 1e-12


class Race:
    def __init__(
        self, study: AdviceStudy, options: AdviseOptions, write: Callable[[int], None] | None = None
    ) -> None:
        self._study, self._options = study, options
        self.sampler = AutoSampler(study, write)
        given = study.options_by_language()
        self._costing = costing = Costing(study, options.volume, self.sampler.reply_sizes)
        costs = {option: costing.of(option) for own in given.values() for option in own}
        self._unpriced = list(costing.unpriced)
        self._is_by_cost = not self._unpriced and any(costs.values())
        self._today = list(filter(study.is_today, costs))
        self._ranked = {
            language: [each for each in own if each in study.offered]
            for language, own in given.items()
        }
        if any(costs.values()) and costing.unpriced.keys().isdisjoint(study.answerers):
            for own in self._ranked.values():
                own.sort(key=lambda each: inf if each.translator in self._unpriced else costs[each])
        self._tried: set[Condition] = set()
        if self._unpriced:
            study.run.note(
                f"{CONFIG_NAME} has no price for {', '.join(self._unpriced)}, so options without "
                "one are tried in the order given."
            )

    def heats(self) -> Iterator[AutoSampler]:
        """Yield the sampler each time that it has been given the next options to ask."""
        every = [*chain(*self._ranked.values()), *self._today]
        if self._options.all_options:
            yield self._heat(every)
            return
        # The reference is asked even where it is the first option, and so has no rival.
        while (heat := [*filter(None, map(self._next_option, self._ranked))]) or not self._tried:
            if self._study.run.plan:
                yield self._heat([*heat, *self._today])
                yield self._heat([each for each in every if each not in self._tried])
                return
            yield self._heat(heat, is_racing=True)
            look = self.sampler.last_look(self._study.reference)
            if look and look.is_hopelessly_unscored:
                break  # No further option could get a verdict.
        # An option leaves the race as soon as it cannot win, and mostly without a verdict. More
        # questions may then put the best of them behind another.
        settled: set[Condition] = set()
        while heat := [each for each in self._to_settle() if each not in settled]:
            settled.update(heat)
            yield self._heat(heat)

    def _to_settle(self) -> list[Condition]:
        """Return the options that are worth a verdict: the best, today's, and any far behind."""

        def is_far_behind(option: Condition) -> bool:
            look = self.sampler.last_look(option)
            if not look or any(claim.standing == "below" for claim in look.claims):
                return False
            return any(claim.distance <= -FAR for claim in look.claims)

        losers = filter(is_far_behind, chain(*self._ranked.values()))
        wanted = [*map(self._pick, self._ranked), *self._today, *losers]
        return list(filterfalse(self._passes, wanted))

    def store(self) -> None:
        study, records = self._study, []
        shared = {
            "reference_condition_id": study.condition_id(study.reference),
            "is_by_cost": self._is_by_cost,
            "volume": self._options.volume,
            "n_months": MONTHS,
            "unpriced": self._unpriced,
            "documents": str(folder) if (folder := self._options.folder) else None,
        }
        for language, own in self._ranked.items():
            pick = self._pick(language)
            today = (each for each in self._today if each.language == language)
            for rank, option in enumerate(dict.fromkeys([*own, *today]), 1):
                estimate = self._costing.of(option) / MONTHS if self._is_by_cost else None
                if option not in (pick, study.reference):
                    study.run.tally.forget(option)  # A failing option has lost. The run has not.
                record = {
                    "condition_id": study.condition_id(option),
                    "language": language,
                    "model": option.model,
                    "translation": option.translation,
                    "translator": option.translator,
                    "rank": rank,
                    "is_best": option == pick,
                    "is_today": option in self._today,
                    "is_offered": option in own,
                    "estimated_monthly_cost": estimate,
                    "translated_share": self._translated_share(option),
                }
                records.append(shared | record)
        study.run.writer.add("serving_options", records)

    def _translated_share(self, option: Condition) -> float:
        """Return the share of passages translated: a question's own is only once it is asked."""
        look = self.sampler.last_look(option)
        if not (look and option.route.translates_documents):
            return 1
        passages = {item.id: item.context or "" for item in self._study.items(option)}
        drawn = [passages[each] for each in self._study.dataset.drawn_ids if each in passages]
        n_asked, n_all = (sum(map(len, set(texts))) for texts in (drawn[: look.n_asked], drawn))
        return n_asked / n_all if n_asked else 1

    def _heat(self, options: list[Condition], *, is_racing: bool = False) -> AutoSampler:
        reference = self._study.reference
        for option in self._tried - {reference}:
            look = self.sampler.last_look(option)
            if look and look.is_hopelessly_unscored and option != self._pick(option.language):
                self._study.run.tally.forget(option)  # Or one that is down could stop the race.
        entrants = list(dict.fromkeys([reference, *options]))
        self._tried.update(entrants)
        self.sampler.enter(entrants, RACING if is_racing else SETTLING)
        return self.sampler

    def _next_option(self, language: str) -> Condition | None:
        ranked, reference = self._ranked[language], self._study.reference
        own = [each for each in ranked if each != reference]
        if any(map(self.sampler.lacks_test, own)):
            return None  # All of a language's options share its test.
        if self._is_by_cost:
            cost, tried = self._costing.of, self._tried - {reference}
            ranked.sort(key=lambda each: -inf if each in tried else cost(each))
            # Only the measured costs can tell two options apart whose estimates overlap.
            most = min(
                (cost(each, at_most=True) for each in ranked if self._passes(each)), default=inf
            )
            rivals = [each for each in ranked if cost(each) < most]
        else:
            rivals = list(takewhile(lambda each: not self._passes(each), ranked))
        for option in rivals:
            # A grader that has failed its audit would leave the next option undecided too.
            is_worth_it = self._tried.isdisjoint(own) or not self.sampler.is_untrusted(option)
            if is_worth_it and option not in self._tried:
                return option
        return None

    def _passes(self, option: Condition) -> bool:
        look = self.sampler.last_look(option)
        if not look:
            return option == self._study.reference
        is_above = all(claim.standing == "above" for claim in look.claims)
        return is_above and (
            option == self._study.reference or not self.sampler.is_untrusted(option)
        )

    def _pick(self, language: str) -> Condition:
        """Return the cheapest option that passes, or else the best of those that have a score."""

        def merit(option: Condition) -> tuple[bool, bool, float]:
            look = self.sampler.last_look(option)
            if not (look and look.claims):
                return False, False, -inf
            is_scored = all(claim.standing != "too_many_failed" for claim in look.claims)
            is_trusted = not self.sampler.is_untrusted(option)
            return is_scored, is_trusted, min(claim.distance for claim in look.claims)

        ranked = self._ranked[language]
        tried = [each for each in ranked if each in self._tried]
        if passing := list(filter(self._passes, ranked)):
            return min(passing, key=self._costing.of) if self._is_by_cost else passing[0]
        return max(tried, key=merit)


class Costing:
    """Estimates what each option would cost, which decides whether and when it is tried.

    Only replies tell how long a model reasons, or what an app charges. Until then, the estimate is
    low, so that no option is passed over on a guess.
    """

    def __init__(self, study: AdviceStudy, volume: int, seen: Mapping[str, list[int]]) -> None:
        self._answerers, self._seen_replies = study.answerers, seen
        self._providers = study.run.providers
        self._meter = study.run.journal.meter
        self._n_questions = MONTHS * volume
        self._has_documents = bool(study.library.documents)
        self.unpriced: dict[str, None] = {}
        items = study.items(study.reference)
        passages = study.library.texts() or {item.context for item in items if item.context}
        self._n_passages = len(passages)
        self._to_translate = cache(study.library.to_translate)
        n_read = min(study.options.passages, len(passages)) if self._has_documents else 1
        # Mean sizes, in UTF-8 bytes.
        self._passage = _mean_size(passages)
        self._context = n_read * self._passage
        answer = _mean_size(gold for item in items for gold in item.answers[:1])
        choices = [answer] * round(fmean(len(item.choices) for item in items))
        self._asked = [_mean_size(item.question for item in items), *choices]
        self._answer = 1 if choices else answer
        self._whole_reply = _mean_size(usual_reply(item, ENGLISH) for item in items)

    def of(self, option: Condition, *, at_most: bool = False) -> float:
        """Return a year's cost. What has no price counts as free, and is put in `unpriced`.

        Translated documents are taken to have as many tokens as the originals, unless `at_most`.
        """
        route, translator = option.route, option.translator
        has_grown = at_most and route.translates_documents
        asked = self._context * (_GROWTH if has_grown else 1) + sum(self._asked)
        if has_grown:
            longest = self._meter["answer", option.model].longest_prompt.get(option.language, 0)
            asked = max(asked, (longest - _INSTRUCTION_TOKENS) * _BYTES_PER_TOKEN)
        reply = self._reply(option)
        each, once = self._call("answer", option.model, asked, reply), 0.0
        if translator and route.translates_documents:
            # Passages that belong to a question are translated with it.
            stage, n_passages, size = "translate", self._n_passages, self._passage
            if self._has_documents:  # The team may have translated some.
                texts = [text for text, _ in self._to_translate(option.language)]
                stage, n_passages, size = "translate-documents", len(texts), _mean_size(texts)
            once = n_passages * self._call(stage, translator, size, size) if n_passages else 0.0
        elif translator:
            each += sum(self._call("translate", translator, n, n) for n in self._asked)
            if option.translates_answer:
                each += self._call("translate-answer", translator, reply, reply)
        return once + self._n_questions * each

    def _reply(self, option: Condition) -> float:
        """Return the size of a reply: that of its answerer's so far, once there are any."""
        if not self._answerers[option.model].writes_at_length(option):
            return self._answer
        seen = self._seen_replies.get(option.model)
        return _BYTES_PER_LETTER * fmean(seen) if seen else self._whole_reply

    def _call(self, stage: str, name: str, n_bytes_in: float, n_bytes_out: float) -> float:
        seen = self._meter[stage, name]
        if self._providers.config.is_app(name):
            stated = self._providers.app(name).settings.cost
            cost = seen.list_price.value_or(_NEXT_TO_NOTHING) if isinstance(stated, str) else stated
        else:
            n_in = _INSTRUCTION_TOKENS + round(n_bytes_in / _BYTES_PER_TOKEN)
            n_out = round(seen.output_tokens.value_or(1 + n_bytes_out / _BYTES_PER_TOKEN))
            cost = self._providers.list_price(name).of_usage(Usage(n_in, n_out, round(n_bytes_in)))
        if cost is None:
            self.unpriced[name] = None
        return cost or 0


def _mean_size(texts: Iterable[str]) -> float:
    return fmean([len(text.encode()) for text in texts] or [0])
