from datetime import date
from decimal import Decimal

import pytest

from loomweb.chat.usage.chart import chart_of
from loomweb.chat.usage.money import cost_in_words
from loomweb.chat.usage.months import Month
from loomweb.chat.usage.report import Total
from loomweb.providers import anthropic
from loomweb.providers.prices import Tokens, price_of
from tests.support.model_formats import anthropic_event
from tests.support.usage import PRICED

OPENAI, GATEWAY = "https://api.openai.com/v1", "https://gateway.invalid/v1"


@pytest.mark.parametrize(
    ("model", "address", "price"),
    [
        (PRICED, OPENAI, Decimal("0.003")),
        (PRICED, GATEWAY, Decimal("0.003")),
        (f"openai/{PRICED}", GATEWAY, None),
        (PRICED, "https://api.deepseek.com", None),
        ("unheard-of", OPENAI, None),
    ],
)
def test_a_price_is_that_of_the_service_or_unknown(model, address, price):
    assert price_of(Tokens(1000, 100, cached=400), model, address) == price


def test_claudes_cache_is_priced_for_reads_and_for_writes():
    usage = {"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 40}
    reader = anthropic.Reader()
    stream = anthropic_event("message_start", message={"usage": usage})
    list(reader.read((stream + anthropic_event("message_stop")).encode()))
    end = reader.finish()
    tokens = Tokens(end.input_tokens, 0, end.cached_tokens, end.cache_written_tokens)
    millionths = 10 * 3 + 200 * Decimal("0.3") + 40 * Decimal("3.75")
    assert price_of(tokens, "claude-sonnet-4-5", anthropic.HOSTED) == millionths / 10**6


def test_a_cost_never_reads_as_nothing():
    costs = [0, 42_000, 12_345_678, 50_000_000, 1_234_567_000_000]
    said = ["", "$0.000042", "$0.012", "$0.05", "$1,234.57"]
    assert [cost_in_words(cost, False) for cost in costs] == said
    assert [cost_in_words(cost, True) for cost in (0, 10**9)] == ["", "at least $1.00"]


def test_bars_are_to_scale_and_a_small_day_shows():
    days = [Total((date(2028, 2, day),), 1, n, 0, 0, 0, 1, 0) for day, n in ((1, 3000), (29, 1))]
    chart = chart_of(Month.typed("2028-02"), days, "tokens")
    assert chart.marks == ["4K", "2K", "0"]
    assert [bar.height for bar in chart.bars] == [75, *[0] * 27, 1]
