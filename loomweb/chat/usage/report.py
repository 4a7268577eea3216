"""A month's usage, summed in the ways that the page, the export and the API show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet, Sum

from loomweb.audit.export import as_csv
from loomweb.chat.models import DailyUsage
from loomweb.chat.usage.ledger import SUMMED
from loomweb.chat.usage.money import cost_in_words, in_dollars
from loomweb.chat.usage.months import Month

SUMS = {f"sum_{name}": Sum(name, default=0) for name in SUMMED}
COLUMNS = [
    *("day", "user", "project", "model", "key", "requests", "input", "output", "cached"),
    *("cost_usd", "unpriced_requests", "estimated_requests"),
]


@dataclass(frozen=True)
class Total:
    of: tuple[Any, ...]  # the values that its rows share
    requests: int
    input: int
    output: int
    cached: int
    cost: int
    unpriced: int
    estimated: int

    @classmethod
    def from_sums(cls, sums: dict[str, Any], *columns: str) -> "Total":
        return cls(tuple(sums[column] for column in columns), *(sums[name] for name in SUMS))

    @property
    def tokens(self) -> int:
        return self.input + self.output

    @property
    def cost_in_words(self) -> str:
        return cost_in_words(self.cost, self.unpriced > 0)


def visible_to(user: User) -> QuerySet[DailyUsage]:
    return DailyUsage.objects.all() if user.is_superuser else DailyUsage.objects.filter(user=user)


def within(rows: QuerySet[DailyUsage], month: Month) -> QuerySet[DailyUsage]:
    return rows.filter(day__range=month.bounds)


def total_of(rows: QuerySet[DailyUsage]) -> Total:
    return Total.from_sums(rows.aggregate(**SUMS))


def totals_by(rows: QuerySet[DailyUsage], *columns: str, most: int | None = None) -> list[Total]:
    """The dearest first."""
    groups = rows.values(*columns).annotate(**SUMS).order_by("-sum_cost", "-sum_input", *columns)
    return [Total.from_sums(sums, *columns) for sums in groups[:most]]


def exported(rows: QuerySet[DailyUsage]) -> Iterator[str]:
    yield "\ufeff" + as_csv([COLUMNS])  # without the mark, Excel misreads names outside ASCII
    columns = ("day", "user__username", "project", "model", "key")
    for *start, cost, unpriced, estimated in (
        rows.order_by(*columns).values_list(*columns, *SUMMED).iterator()
    ):
        yield as_csv([[*start, f"{in_dollars(cost):f}" if cost else "", unpriced, estimated]])
