"""A calendar month, in UTC."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from django.utils import timezone

from loomweb.base.errors import BadInput


@dataclass(frozen=True, order=True)
class Month:
    first: date

    @classmethod
    def now(cls) -> "Month":
        return cls(timezone.localdate().replace(day=1))

    @classmethod
    def typed(cls, text: str) -> "Month":
        """The present one if nothing is typed."""
        if not text:
            return cls.now()
        if not re.fullmatch(r"2[0-9]{3}-(0[1-9]|1[0-2])", text):
            raise BadInput(f"{text[:20]!r} is not a month: write it as {cls.now().code}")
        return cls(date.fromisoformat(f"{text}-01"))

    @property
    def days(self) -> list[date]:
        _, length = calendar.monthrange(self.first.year, self.first.month)
        return [self.first + timedelta(days) for days in range(length)]

    @property
    def bounds(self) -> tuple[date, date]:
        return self.first, self.days[-1]

    @property
    def next(self) -> "Month":
        return Month(self.days[-1] + timedelta(1))

    @property
    def code(self) -> str:
        return f"{self.first:%Y-%m}"

    def __str__(self) -> str:
        return f"{self.first:%B %Y}"
