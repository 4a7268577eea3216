"""A month as bars. Lengths are percentages, so that the picture fits any width."""

from dataclasses import dataclass
from datetime import date

from loomweb.chat.usage.money import dollars
from loomweb.chat.usage.months import Month
from loomweb.chat.usage.report import Total

FILLED = 0.7  # of a day's width
LOWEST = 1.0  # so that a day with any use shows


@dataclass(frozen=True)
class Bar:
    day: date
    total: Total | None
    left: float
    width: float
    height: float

    @property
    def top(self) -> float:
        return round(100 - self.height, 2)

    @property
    def middle(self) -> float:
        return round(self.left + self.width / 2, 2)


@dataclass(frozen=True)
class Chart:
    measure: str  # "cost" or "tokens"
    bars: list[Bar]
    marks: list[str]  # on the axis, from the top


def round_above(value: int) -> int:
    """Its half is round too."""
    unit: int = 10 ** (len(str(value)) - 1)
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= max(value, 2))


def short(tokens: int) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "K")):
        if tokens >= size:
            return f"{tokens / size:g}{letter}"
    return str(tokens)


def chart_of(month: Month, days: list[Total], measure: str) -> Chart:
    totals = {total.of[0]: total for total in days}
    values = {day: getattr(total, measure) for day, total in totals.items()}
    top, room = round_above(max(values.values(), default=0)), 100 / len(month.days)
    bars = [
        Bar(
            day,
            totals.get(day),
            left=round((place + (1 - FILLED) / 2) * room, 2),
            width=round(room * FILLED, 2),
            height=round(max(values[day] * 100 / top, LOWEST), 2) if values.get(day) else 0,
        )
        for place, day in enumerate(month.days)
    ]
    label = dollars if measure == "cost" else short
    return Chart(measure, bars, [label(top), label(top // 2), "0"])
