"""How much a person may spend in a month, other than on their own keys."""

import re
from dataclasses import dataclass
from decimal import Decimal

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet, Sum

from loomweb.accounts.credentials import require_admin, user_named
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, NotFound
from loomweb.chat.models import Budget, DailyUsage
from loomweb.chat.usage.money import DOLLAR, dollars
from loomweb.chat.usage.months import Month
from loomweb.server.prepared import prepared

WARNING_PERCENT = 80
AMOUNT = re.compile(r"\$?\s*(([0-9]{1,7}|[1-9][0-9]{0,2},[0-9]{3})(\.[0-9]{1,2})?)")


@dataclass(frozen=True)
class Standing:
    month: Month
    budget: int
    spent: int

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.budget

    @property
    def is_low(self) -> bool:
        return self.spent * 100 >= self.budget * WARNING_PERCENT

    @property
    def percent(self) -> int:
        return 100 if self.is_spent else self.spent * 100 // self.budget

    @property
    def in_words(self) -> str:
        return f"{dollars(self.spent)} of {dollars(self.budget)}"


@prepared
def budget_of(user_id: int) -> QuerySet[Budget, int]:
    return Budget.objects.filter(user=user_id).values_list("amount", flat=True)


def counted(month: Month) -> QuerySet[DailyUsage]:
    return DailyUsage.objects.filter(day__range=month.bounds).exclude(key="own")


def standing_of(user_id: int) -> Standing | None:
    """None for a person who has no budget."""
    for budget in budget_of(user_id):
        month = Month.now()
        spent = counted(month).filter(user=user_id).aggregate(sum=Sum("cost", default=0))["sum"]
        return Standing(month, budget, spent)
    return None


def all_standings() -> list[tuple[str, Standing]]:
    """By name, and the fullest first."""
    month = Month.now()
    spent = dict(counted(month).values_list("user").annotate(Sum("cost")))
    budgets = Budget.objects.values_list("user", "user__username", "amount")
    found = [(name, Standing(month, amount, spent.get(id, 0))) for id, name, amount in budgets]
    return sorted(found, key=lambda each: (-each[1].percent, each[0]))


@transaction.atomic
def set_budget(admin: User, username: str, typed: str) -> Budget:
    require_admin(admin, "set a budget")
    user = user_named(username)
    if not (found := AMOUNT.fullmatch(typed.strip())):
        raise BadInput(
            f"{typed[:20]!r} is not an amount: write dollars as 50 or 12.50, to 7 digits"
        )
    amount = int(Decimal(found[1].replace(",", "")) * DOLLAR)
    budget, _ = Budget.objects.update_or_create(user=user, defaults={"amount": amount})
    record("budget.set", actor=admin.username, user=user.username, label=dollars(amount))
    return budget


@transaction.atomic
def remove_budget(admin: User, username: str) -> None:
    require_admin(admin, "remove a budget")
    user = user_named(username)
    if not Budget.objects.filter(user=user).delete()[0]:
        raise NotFound(f"{user.username} has no budget")
    record("budget.removed", actor=admin.username, user=user.username)
