"""Context sizes of hosted models, from the table that the genai-prices package keeps."""

import asyncio
from contextlib import suppress

# For models that the table lacks. A guess that is too high costs one overflow, and a summary.
FAMILIES = {"gemini-": 1_000_000, "claude-": 200_000}
USUAL_WHEN_HOSTED = 128_000


async def tabled_context(model: str, url: str) -> int:
    """In tokens; 0 if neither the model nor its server is known."""
    return await asyncio.to_thread(look_up, model, url)


def is_a_copy(model: str) -> bool:
    """`name:tag` and `owner/name` are copies of open weights, which anyone may serve."""
    return ":" in model or "/" in model


def look_up(model: str, url: str) -> int:
    # Late, since it takes a quarter of a second and most local servers report their own size.
    from genai_prices.data_snapshot import get_snapshot

    # At an unknown address a hosted model's name means a gateway to it. But a copy is served
    # with whatever context fits.
    for address in (url,) if is_a_copy(model) else (url, None):
        with suppress(LookupError):
            _, facts = get_snapshot().find_provider_model(model, None, None, address)
            if facts.context_window:
                return facts.context_window
    for family, context in FAMILIES.items():
        if model.startswith(family):
            return context
    with suppress(LookupError):
        get_snapshot().find_provider(None, None, url)
        return USUAL_WHEN_HOSTED
    return 0
