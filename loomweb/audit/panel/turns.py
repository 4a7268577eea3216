"""The panel's pages on what the agent did: a turn, calls outside the sandbox, a skill's turns."""

import json
from dataclasses import dataclass
from datetime import timedelta

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from loomweb.audit import kinds, timeline
from loomweb.audit.models import Record
from loomweb.audit.panel.records import with_digest
from loomweb.base.errors import BadInput, NotFound
from loomweb.base.text import storable
from loomweb.instructions.skill_file import skill_name

STEPS_ON_A_PAGE = 200
CALLS_ON_A_PAGE = 50
USES_ON_A_PAGE = 15
FIRST_STEPS = 12
RECENT_USES = 500
PERIODS = {"7": "7 days", "30": "30 days", "365": "A year"}


@dataclass(frozen=True)
class Excerpt:
    turn: Record
    steps: list[timeline.Step]
    has_more: bool


def turn_page(request: HttpRequest, number: int) -> HttpResponse:
    """Any of the turn's records leads here."""
    if not (turn := timeline.turn_of(get_object_or_404(Record, id=number))):
        raise NotFound(f"record {number} is not part of a turn")
    page = Paginator(timeline.steps_of(turn), STEPS_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "turn": turn,
        "page": page,
        "steps": timeline.with_outcomes(list(page)),
        "earlier": timeline.turn_before(turn),
        "later": timeline.turn_after(turn),
    }
    return render(request, "audit/turn.html", context)


def unsandboxed_page(request: HttpRequest) -> HttpResponse:
    if (days := request.GET.get("days", "7")) not in PERIODS:
        raise BadInput(f"days must be one of {', '.join(PERIODS)}")
    since = timezone.now() - timedelta(days=int(days))
    since = since.replace(hour=0, minute=0, second=0, microsecond=0)
    calls = Record.objects.filter(kind=kinds.UNSANDBOXED, time__gte=since).order_by("-id")
    page = Paginator(calls, CALLS_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "tab": "unsandboxed",
        "periods": PERIODS,
        "period": days,
        "since": since,
        "page": page,
        "steps": timeline.with_outcomes(list(page)),
    }
    return render(request, "audit/unsandboxed.html", context)


def excerpt_of(turn: Record) -> Excerpt:
    steps = list(timeline.steps_of(turn)[: FIRST_STEPS + 1])
    return Excerpt(turn, timeline.with_outcomes(steps[:FIRST_STEPS]), len(steps) > FIRST_STEPS)


def skill_page(request: HttpRequest) -> HttpResponse:
    """It has no count and no page numbers, since those would read every use of every skill."""
    uses = Record.objects.filter(kind=kinds.SKILL_USED).order_by("-id")
    name = skill_name(storable(request.GET.get("name", "")).strip())
    context: dict[str, object] = {"tab": "skill", "name": name}
    if not name:
        context["recent"] = sorted({str(use.details.get("skill")) for use in uses[:RECENT_USES]})
        return render(request, "audit/skill.html", context)
    uses = uses.filter(details_json__contains=f'"skill": {json.dumps(name)}')
    if digest := storable(request.GET.get("digest", "")):
        uses = with_digest(uses, digest)
    if before := request.GET.get("before", ""):
        if not (before.isdecimal() and len(before) < 19):
            raise BadInput("before must be the number of a record")
        uses = uses.filter(id__lt=int(before))
    found = list(uses[: USES_ON_A_PAGE + 1])
    turns = dict.fromkeys(filter(None, map(timeline.turn_of, found[:USES_ON_A_PAGE])))
    context |= {
        "digest": digest,
        "excerpts": list(map(excerpt_of, turns)),
        "is_first_page": not before,
        "older": found[-2].id if len(found) > USES_ON_A_PAGE else None,
    }
    return render(request, "audit/skill.html", context)
