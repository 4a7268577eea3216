"""The Usage page, its export, the budgets, and usage over JSON."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from ninja import Field, Router, Schema

from loomweb.accounts.credentials import person, require_admin, user_named
from loomweb.audit.export import FORMATS
from loomweb.base.errors import BadInput, NotFound
from loomweb.chat.models import DailyUsage
from loomweb.chat.usage import budgets, report
from loomweb.chat.usage.chart import chart_of
from loomweb.chat.usage.money import DOLLAR, dollars
from loomweb.chat.usage.months import Month
from loomweb.server.way_back import fresh_page

LISTED = 50

router = Router(tags=["usage"])


class PersonsUsage(Schema):
    user: str
    input: int
    output: int
    cached: int = Field(description="a part of `input`")
    cost: float | None = Field(description="in US dollars; null if no request had a known price")
    requests: int
    unpriced: int = Field(description="how many requests `cost` leaves out")
    estimated: int = Field(description="how many requests have tokens that Loomweb estimated")


@router.get("/usage", response=list[PersonsUsage])
def usage(request: HttpRequest, month: str = "") -> list[dict[str, object]]:
    """For this month, or one such as `2026-01`: one's own, or everyone's for an admin."""
    rows = report.within(report.visible_to(person(request)), Month.typed(month))
    return [
        vars(total) | {"user": total.of[0], "cost": total.cost / DOLLAR or None}
        for total in report.totals_by(rows, "user__username")
    ]


def chosen(request: HttpRequest) -> tuple[User | None, QuerySet[DailyUsage]]:
    """Whose usage is asked for, or None for everyone's, and its rows of all months."""
    user, name = person(request), request.GET.get("user", "").strip()
    rows = report.visible_to(user)
    if not user.is_superuser:
        if name not in ("", user.username):
            require_admin(user, "see another person's usage")
        return user, rows
    return (whose := user_named(name), rows.filter(user=whose)) if name else (None, rows)


def usage_page(request: HttpRequest, **typed: str) -> HttpResponse:
    user, month = person(request), Month.typed(request.GET.get("month", ""))
    whose, all_rows = chosen(request)
    rows = report.within(all_rows, month)
    total = report.total_of(rows)
    measure = "cost" if total.cost and request.GET.get("show") != "tokens" else "tokens"
    groups = {"Model": ("model", "key"), "Project": ("project",)}
    if whose is None:
        groups = {"Person": ("user__username",)} | groups
    months = {month, Month.now(), *map(Month, all_rows.dates("day", "month"))}
    standings = budgets.all_standings() if user.is_superuser else []
    context = {
        "month": month,
        "months": sorted(months, reverse=True),
        "whose": whose,
        "total": total,
        "chart": chart_of(month, report.totals_by(rows, "day"), measure),
        "tables": {by: report.totals_by(rows, *groups[by], most=LISTED + 1) for by in groups},
        "listed": LISTED,
        "standing": budgets.standing_of((whose or user).pk) if month == Month.now() else None,
        "standings": [each for each in standings if whose is None or each[0] == whose.username],
        "warning_percent": budgets.WARNING_PERCENT,
        "typed": typed,
    }
    return fresh_page(request, "usage/usage.html", context)


@never_cache
@require_GET
def export(request: HttpRequest) -> HttpResponse:
    month, (_, rows) = Month.typed(request.GET.get("month", "")), chosen(request)
    saved_as = content_disposition_header(True, f"loomweb-usage-{month.code}.csv")
    return HttpResponse(
        report.exported(report.within(rows, month)),
        content_type=FORMATS["csv"],
        headers={"Content-Disposition": saved_as},
    )


def back(request: HttpRequest) -> HttpResponse:
    return redirect(reverse("usage", query=request.GET))


@require_POST
def set_budget(request: HttpRequest) -> HttpResponse:
    name, amount = request.POST.get("name", ""), request.POST.get("amount", "")
    try:
        budget = budgets.set_budget(person(request), name, amount)
    except (BadInput, NotFound) as refusal:
        messages.error(request, f"The budget was not saved: {refusal}.")
        return usage_page(request, name=name, amount=amount)
    messages.success(request, f"{budget.user} may spend {dollars(budget.amount)} a month.")
    return back(request)


@require_POST
def remove_budget(request: HttpRequest) -> HttpResponse:
    try:
        budgets.remove_budget(person(request), request.POST.get("name", ""))
    except NotFound:
        messages.info(request, "That budget was removed already.")
    else:
        messages.success(request, "The budget is removed.")
    return back(request)
