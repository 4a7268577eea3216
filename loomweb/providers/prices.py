"""What a request costs, by the table that the genai-prices package keeps."""

from dataclasses import dataclass
from decimal import Decimal

from loomweb.providers.context_sizes import is_a_copy
from loomweb.providers.openai import plain_name


@dataclass(frozen=True)
class Tokens:
    input: int
    output: int
    cached: int = 0  # a part of the input, as is the next
    cache_written: int = 0
    is_estimate: bool = False


def price_of(tokens: Tokens, model: str, address: str) -> Decimal | None:
    """In US dollars, or None if it is not known. It blocks, so call it in a thread."""
    # Late, since it takes a quarter of a second and local models have no price.
    from genai_prices import Usage, calc_price

    cached = min(tokens.cached, tokens.input)
    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=cached,
        cache_write_tokens=min(tokens.cache_written, tokens.input - cached),
    )
    model, is_known = plain_name(model), is_in_the_table(address)
    # At an unknown address a hosted model's name means a gateway to it.
    if not is_known and is_a_copy(model):
        return None
    try:
        price = calc_price(usage, model, provider_api_url=address if is_known else None)
    except (LookupError, ValueError):
        return None
    return price.total_price or None  # the table also lists models without their prices


def is_in_the_table(address: str) -> bool:
    from genai_prices.data_snapshot import get_snapshot

    try:
        get_snapshot().find_provider(None, None, address)
    except LookupError:
        return False
    return True
