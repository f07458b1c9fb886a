"""What a call costs."""

from dataclasses import dataclass

from langgap.core.models.backend import Reply


@dataclass(frozen=True)
class Price:
    """Money per million tokens or billed characters, in the currency that the user wrote."""

    input: float | None
    output: float | None
    character: float | None = None

    def of(self, reply: Reply) -> float | None:
        """Return a reply's price, or None without a price list or a token count."""
        if self.character is not None:
            return float(reply.sent["billed_characters"]) * self.character / 1e6
        if self.input is None or self.output is None:
            return None
        if reply.input_tokens is None or reply.output_tokens is None:
            was_turned_away = reply.finish in ("filtered", "too_long", "error")
            return 0.0 if was_turned_away else None
        return (reply.input_tokens * self.input + reply.output_tokens * self.output) / 1e6
