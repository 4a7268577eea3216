"""Which items an approver can tick at a review, and which start ticked."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Q

from loomweb.trust.models import Choice, Project
from loomweb.trust.review import Reviewed


@dataclass(frozen=True)
class Tick:
    checked: bool
    why_not: str = ""  # why it starts unticked


def ticks_for(user: User, project: Project, reviewed: list[Reviewed]) -> dict[str, Tick]:
    """By path. What one has approved has no tick, since unticking would not withdraw it."""
    # One approver's "Not now" says nothing about an item to the others.
    relevant = project.omissions.filter(Q(user=user) | ~Q(choice=Choice.NO))
    left_out_by = dict(relevant.order_by("id").values_list("path", "user__username"))
    ticks = {}
    for entry in reviewed:
        if not entry.barred and user.username not in entry.read_by:
            reason = reason_to_pause(entry, left_out_by.get(entry.item.path, ""))
            ticks[entry.item.path] = Tick(checked=not reason, why_not=reason)
    return ticks


def reason_to_pause(entry: Reviewed, left_out_by: str) -> str:
    if entry.settled:
        return "it needs no more approvals, though you can add your own"
    if entry.withdrawn:
        return "this version was withdrawn"
    if left_out_by:
        return f"{left_out_by} left it out at an earlier review"
    if entry.conceals:
        return "it has hidden characters"
    return ""
