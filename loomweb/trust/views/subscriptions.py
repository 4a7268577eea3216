"""Subscribing one project, or many, to a library or to one of its skills."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.base.errors import BadInput, NotAllowed, Refusal
from loomweb.base.text import storable
from loomweb.base.wording import counted
from loomweb.server.way_back import fresh_page, page_of_form
from loomweb.trust.access import managed_by
from loomweb.trust.actions import subscriptions
from loomweb.trust.actions.library_sources import library_of
from loomweb.trust.actions.subscriptions import Wanted
from loomweb.trust.catalog.deliveries import deliveries_to
from loomweb.trust.mirror import assess
from loomweb.trust.models import Subscription

EVERY_PROJECT = "all"


def named(wanted: Wanted) -> str:
    library = library_of(wanted.library).project.name
    return f"{wanted.skill} from {library}" if wanted.skill else f"all of {library}"


@require_POST
def subscribe(request: HttpRequest, project_id: int, library_id: int) -> HttpResponse:
    """The button names the skill and the outcome, so a second press undoes nothing."""
    user, is_adding = person(request), "add" in request.POST
    subscriptions.subscriber(user, project_id)
    if not is_adding and "drop" not in request.POST:
        raise BadInput("say what to add or to drop")
    wanted = Wanted(library_id, storable(request.POST["add" if is_adding else "drop"]))
    try:
        subscriptions.set_subscribers(user, wanted, {project_id: is_adding})
        messages.success(request, outcome_of(project_id, wanted, is_adding))
    except Refusal as refusal:
        messages.error(request, f"Nothing was changed: {refusal}.")
    return redirect(page_of_form(request) or reverse("project", args=[project_id]))


def outcome_of(project_id: int, wanted: Wanted, is_adding: bool) -> str:
    what, assessment = named(wanted), assess(project_id)
    [delivery] = [d for d in deliveries_to(assessment) if d.library.pk == wanted.library]
    gets = [name for name in delivery.gets if wanted.skill in ("", name)]
    project, skills = assessment.project.name, counted(len(gets), "skill")
    if not is_adding:
        rest = f" It still gets {skills} by other subscriptions." if gets else ""
        return f"{project} no longer subscribes to {what}.{rest}"
    if wanted.skill and gets:
        return f"{project} now gets {what}."
    if wanted.skill:
        return f"{project} subscribes to {what}, but does not get it. Its page says why."
    return f"{project} subscribes to {what}, and gets {skills}."


def subscribers_page(request: HttpRequest, library_id: int) -> HttpResponse:
    user = person(request)
    projects = list(managed_by(user))
    if not (projects or user.is_superuser):
        raise NotAllowed("only a project’s approvers and admins can subscribe it")
    library = library_of(library_id).project
    wanted = Wanted(library_id, storable(request.GET.get("skill", "")))
    if request.method == "POST":
        save_ticks(request, wanted)
        query = f"?{urlencode({'skill': wanted.skill})}" if wanted.skill else ""
        return redirect(request.path + query)
    rows = Subscription.objects.filter(library=library_id).values_list("project", flat=True)
    ticked = set(rows.filter(skill=wanted.skill))
    if not ticked:
        subscriptions.require_approved(wanted)
    whole = set(rows.filter(skill="")) if wanted.skill else set()
    context = {
        "library": library,
        "skill": wanted.skill,
        "projects": projects,
        "ticked": ticked,
        "whole": whole,
        "all_ticked": None in ticked,
        "all_have_the_whole": None in whole,
    }
    return fresh_page(request, "skills/subscribers.html", context)


def save_ticks(request: HttpRequest, wanted: Wanted) -> None:
    """Only the boxes that the person changed, so that what others did meanwhile stays."""
    now, before = ticks_in(request, "project"), ticks_in(request, "was")
    changes = {project_id: project_id in now for project_id in now ^ before}
    try:
        subscriptions.set_subscribers(person(request), wanted, changes)
    except Refusal as refusal:
        messages.error(request, f"Nothing was changed: {refusal}.")
        return
    if changes:
        messages.success(request, f"The subscriptions to {named(wanted)} are saved.")
    else:
        messages.info(request, "You changed no tick, so nothing was saved.")


def ticks_in(request: HttpRequest, name: str) -> set[int | None]:
    try:
        return {None if v == EVERY_PROJECT else int(v) for v in request.POST.getlist(name)}
    except ValueError:
        raise BadInput(f"a project is given by its id, or as {EVERY_PROJECT}") from None
