"""What is known of a model without asking anyone: its price and its limits."""

from typing import TYPE_CHECKING

from longrein import ai
from longrein._core.values import Usage
from longrein.agents._adapters.builtin.models import Model

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Larger windows exist, but often need an opt-in and cost more for each token.
_LARGEST_WINDOW = 200_000


def output_limit(model: Model) -> int:
    return 8192 if model.self_hosted else 16_384


def context_window(model: Model) -> int:
    listed = _look_up(model, ai.Usage())
    known = listed.model.context_window if listed else None
    return min(known or (32_768 if model.self_hosted else 128_000), _LARGEST_WINDOW)


def priced(model: Model, spent: ai.Usage) -> Usage:
    listed = None if spent.input_tokens is None else _look_up(model, spent)
    cost = float(listed.total_price) if listed else None
    return Usage(input_tokens=spent.input_tokens, output_tokens=spent.output_tokens, cost_usd=cost)


def _look_up(model: Model, spent: ai.Usage) -> "PriceCalculation | None":
    if model.self_hosted:
        return None
    import genai_prices

    vendor, _, name = (model.name if model.provider == "gateway" else str(model)).partition("/")
    try:
        counts = genai_prices.Usage(
            input_tokens=spent.input_tokens or 0,
            output_tokens=spent.output_tokens or 0,
            cache_read_tokens=spent.cached_input_tokens or 0,
            cache_write_tokens=spent.cache_write_tokens or 0,
        )
        return genai_prices.calc_price(counts, name, provider_id=vendor)
    except (LookupError, ValueError):
        return None
