"""Hosted models' prices and windows, from the table that comes with genai-prices."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from langgap.core.calls.money import BATCH_DISCOUNT, Price, Usage
from langgap.core.calls.reply import Reply

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

# Nobody else can run these, so at any address the name means the maker's model.
_MAKERS = {
    "gpt-(?!oss)|chatgpt|o[1-9]|ft:|text-embedding-(3|ada)": "openai",
    "claude": "anthropic",
    "gemini": "google",
}
_EDITION = re.compile(r"(-(latest|preview|\d{8}|(\d{4}-)?\d\d-\d\d|00\d))+$")


@dataclass(frozen=True)
class Listing:
    """A model's entry in the table."""

    provider: "Provider"
    model: "ModelInfo"

    def price(self, tier: str | None = None, *, is_encoder: bool = False) -> Price | None:
        """Return its price, unless it is billed for other things than tokens."""
        import genai_prices

        context = {"service_tier": tier} if tier else {}
        direct, batch = (self._rates(context | more) for more in ({}, {"processing": "batch"}))
        has_fees = direct.requests_kcount or re.search(r"(?<!re)search|sonar", self.model.id)
        if has_fees or not (direct.input_mtok and (direct.output_mtok or is_encoder)):
            return None
        return _ListedPrice(
            input=_cost(direct, Usage(1, 0)) * 1e6,
            output=_cost(direct, Usage(0, 1)) * 1e6,
            source=f"genai-prices {genai_prices.__version__}",
            listed_as=f"{self.provider.id}/{self.model.id}",
            rates=direct,
            batch_rates=None if batch == direct else batch,
        )

    def _rates(self, context: dict[str, str]) -> "ModelPrice":
        """Return the rates of today's dearest hour: users do not wait for the cheap ones."""
        now = datetime.now(UTC)
        hourly = (self.model.get_prices(now.replace(hour=hour), context) for hour in range(24))
        return max(hourly, key=lambda rates: _cost(rates, Usage(1, 1)))


@dataclass(frozen=True, kw_only=True)
class _ListedPrice(Price):
    """In US dollars. `input` and `output` are those of a short prompt."""

    rates: "ModelPrice" = field(hash=False)
    batch_rates: "ModelPrice | None" = field(hash=False)

    def of(self, reply: Reply, *, at_list_price: bool = False) -> float | None:
        """An Azure deployment may be named after one model and serve another."""
        served_by = reply.sent.get("served_by")
        is_azure = served_by and str(self.listed_as).startswith("azure/")
        served = _on_azure(served_by) if is_azure else None
        own = served if served and served.listed_as != self.listed_as else self
        return Price.of(own, reply, at_list_price=at_list_price)

    @lru_cache(maxsize=4096)  # noqa: B019  A run has few prices, and many calls of one size.
    def _of(self, usage: Usage, is_batch: bool) -> float | None:
        if usage.input_tokens is None or usage.output_tokens is None:
            return None
        if is_batch and self.batch_rates:
            return _cost(self.batch_rates, usage)
        return _cost(self.rates, usage) * (BATCH_DISCOUNT if is_batch else 1)


def look_up(endpoint: str, address: str, name: str) -> Listing | None:
    """Find a model under the service at this address, the endpoint's name, or else its maker.

    An open model costs what its host asks, so its name alone finds nothing.
    """
    from genai_prices.data import providers

    name = name.lower().removeprefix("models/")
    by_id = {each.id: each for each in providers}
    maker = next((by_id[each] for start, each in _MAKERS.items() if re.match(start, name)), None)
    host = next((each for each in providers if re.match(each.api_pattern, address)), None)
    # `openai` also names the protocol, and so is no sign of who is behind a proxy.
    provider = host or (endpoint != "openai" and by_id.get(endpoint)) or maker
    model = provider and provider.find_model(name, all_providers=providers)
    if not (provider and model):
        return None
    # Some entries match any ending, and so would also take a variant with a price of its own.
    is_loose = model.is_match(f"{name}~") and not name.startswith("ft:")
    if is_loose and _EDITION.sub("", name) != _EDITION.sub("", model.id.lower()):
        return None
    return Listing(provider, model)


@cache
def _on_azure(name: str) -> Price | None:
    listing = look_up("azure", "", name)
    return listing.price() if listing else None


def _cost(rates: "ModelPrice", usage: Usage) -> float:
    import genai_prices

    used = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens or 0,
    )
    return float(rates.calc_price(used)["total_price"])
