"""Split texts, have each piece translated and checked, redo the faulty ones, and rejoin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from langgap.core.calls.progress import Job
from langgap.core.models.model import Generation
from langgap.core.text.scripts import has_letters, length, scripts_of
from langgap.core.text.segments import sentences, split_text
from langgap.core.translation.chatter import canned_replies, is_chatter, strip_chatter
from langgap.core.translation.checks import Fault, Flaw, find_flaw
from langgap.core.translation.engine import Direction, Engine, Source

__all__ = ["Source", "Translation", "Translator"]

_HALVINGS = 2  # After these, a chopped piece goes sentence by sentence.
_LONGEST_SENTENCE = 300  # Characters. Anything longer is more likely a table or a list.


@dataclass(frozen=True, slots=True)
class Translation:
    text: str | None  # None if it failed for good.
    call_ids: tuple[str, ...] = ()
    faults: frozenset[Fault] = frozenset()  # All that were seen, mended or not.
    detail: str | None = None  # Why it failed.
    chopped_share: float = 0.0  # The estimated share of the source that `text` lacks.


class Translator:
    """Checked translation by one engine. Several threads use one instance at once."""

    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name
        self._engine = engine

    def check(self, source: str, target: str) -> None:
        """Raise InputError if the pair is not offered. This costs nothing."""
        self._engine.check(source, target)

    def unreadable_share(self, text: str) -> float | None:
        return self._engine.unreadable_share(text)

    def translate(
        self,
        sources: Sequence[Source],
        source: str,
        target: str,
        job: Job,
        *,
        single_call: bool = False,
    ) -> list[Translation]:
        """Return one translation per source. With `single_call`, nothing is split or redone."""
        split = {
            whole: [whole.text] if single_call else self._engine.split(whole.text)
            for whole in dict.fromkeys(sources)
        }
        done = self._in_pieces(split, Direction(source, target, job, single_call), n_redone=0)
        return [done[whole] for whole in sources]

    def _in_pieces(
        self, split: Mapping[Source, list[str]], direction: Direction, n_redone: int
    ) -> dict[Source, Translation]:
        pieces = (Source(text.strip(), whole.hint) for whole in split for text in split[whole])
        done = self._checked(
            [p for p in dict.fromkeys(pieces) if has_letters(p.text)], direction, n_redone
        )
        joined = {}
        for whole, texts in split.items():
            parts = [done.get(Source(t.strip(), whole.hint), Translation(t.strip())) for t in texts]
            joined[whole] = _join(texts, parts, direction.target)
        return joined

    def _checked(
        self, pieces: list[Source], direction: Direction, n_redone: int
    ) -> dict[Source, Translation]:
        if not pieces:
            return {}
        done, faulty = {}, {}
        replies = list(zip(pieces, self._engine.send(pieces, direction), strict=True))
        canned = canned_replies({piece.text: reply.text for piece, reply in replies})
        for piece, reply in replies:
            done[piece] = result = self._read(piece, reply, direction, reply.text in canned)
            may_mend = "call_failed" not in result.faults or reply.status == "too_long"
            if result.text is None and may_mend and not direction.single_call:
                was_too_long = "chopped" in result.faults or reply.status == "too_long"
                if len(smaller := _smaller(piece.text, was_too_long, n_redone)) > 1:
                    faulty[piece] = smaller
        for piece, again in self._in_pieces(faulty, direction, n_redone + 1).items():
            # Short parts get the benefit of the doubt, so the whole must pass as well.
            flaw = (
                find_flaw(piece.text, again.text, direction.source, direction.target)
                if again.text
                else None
            )
            done[piece] = Translation(
                None if flaw else again.text,
                done[piece].call_ids + again.call_ids,
                done[piece].faults | again.faults | ({flaw.fault} if flaw else set()),
                flaw.detail if flaw else again.detail,
            )
        return done

    def _read(
        self, piece: Source, reply: Generation, direction: Direction, is_canned: bool
    ) -> Translation:
        ids = (reply.call_id,) if reply.call_id else ()
        if reply.is_planned:
            # As long as a translation, and unlike any text whose later calls may be cached.
            return Translation(f"{piece.text} {reply.call_id[:4]}", ids)
        if reply.status not in ("ok", "empty", "cut_off"):
            detail = f"The call ended as {reply.status}. {reply.detail or ''}".strip()
            return Translation(None, ids, frozenset({"call_failed"}), detail)
        text = (
            strip_chatter(piece.text, reply.text, direction.target)
            if self._engine.chats
            else reply.text
        )
        faults: frozenset[Fault] = frozenset({"chatter"} if text != reply.text else ())
        flaw: Flaw | None
        if reply.is_chopped:
            flaw = Flaw("chopped", "The translation stopped at the token limit.")
        elif self._engine.chats and (is_canned or is_chatter(piece, text)):
            flaw = Flaw("chatter", f"The reply is not a translation: {text[:100]!r}")
        else:
            flaw = find_flaw(piece.text, text, direction.source, direction.target)
        if flaw is None:
            return Translation(text, ids, faults)
        if direction.single_call and flaw.fault == "chopped" and text:
            share = max(0.0, 1 - length(text) / length(piece.text))
            return Translation(text, ids, faults | {flaw.fault}, chopped_share=share)
        return Translation(None, ids, faults | {flaw.fault}, flaw.detail)


def _smaller(text: str, was_too_long: bool, n_redone: int) -> list[str]:
    """Return the parts in which to redo a faulty piece: the piece alone if it is not redone."""
    if n_redone > (_HALVINGS if was_too_long else 0):
        return [text]
    parts = sentences(text)
    if was_too_long and len(parts) == 1:
        return split_text(text, len(text) * 3 // 5) if len(text) > _LONGEST_SENTENCE else parts
    if was_too_long and n_redone < _HALVINGS:
        return split_text(text, max(len(text) * 3 // 5, *map(len, parts)))
    return parts


def _join(originals: list[str], parts: list[Translation], target: str) -> Translation:
    ids = tuple(dict.fromkeys(call_id for part in parts for call_id in part.call_ids))
    faults = frozenset(fault for part in parts for fault in part.faults)
    is_unspaced = "Hani" in scripts_of(target) and "Hang" not in scripts_of(target)
    text = gap = ""
    for original, part in zip(originals, parts, strict=True):
        if part.text is None:
            return Translation(None, ids, faults, part.detail)
        gap += original[: len(original) - len(original.lstrip())]
        if not part.text:
            continue
        if text and gap.strip(" \t\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"):
            text += gap.strip(" ")
        elif text and (not is_unspaced or (text[-1] + part.text[0]).isascii()):
            text += " "
        text += part.text
        gap = original[len(original.rstrip()) :]
    # Only a text that went in one piece is ever kept chopped.
    return Translation(text, ids, faults, None, sum(part.chopped_share for part in parts))
