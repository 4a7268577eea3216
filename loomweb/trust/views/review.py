"""The review page, and the decisions made on it."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.base.errors import BadInput, Conflict, NotFound, Refusal, TooLarge
from loomweb.base.wording import counted
from loomweb.rendering.raw import download
from loomweb.trust import checkouts, shown, store
from loomweb.trust.access import history_start, project_for, projects_of, role_of
from loomweb.trust.actions import decisions
from loomweb.trust.choices import choices_for, outcome_of, wording_for
from loomweb.trust.forms import DecisionForm
from loomweb.trust.grouping import groups_of
from loomweb.trust.mirror import Assessment, assess, assess_anew, assess_in_full, stored_entry
from loomweb.trust.models import Choice, Decision, Project, Role
from loomweb.trust.precedents import precedents_for
from loomweb.trust.provenance import provenance_of
from loomweb.trust.review import Reviewed, context_wanted, remarks_on, review_of, withdrawals_in
from loomweb.trust.ticks import Tick, ticks_for
from loomweb.trust.views.projects import about


def assessment_for(request: HttpRequest, project_id: int) -> Assessment:
    return assess_anew(project_for(person(request), project_id).pk)


def under_review(request: HttpRequest, project_id: int) -> Assessment:
    """The named chat's checkout if it has one, or else the project."""
    of_project = assess_in_full(project_for(person(request), project_id).pk)
    return checkouts.as_seen_by(person(request), of_project, chat_in(request))


def chat_in(request: HttpRequest) -> str:
    """The chat that the reviewer came from."""
    try:
        return str(UUID(request.POST.get("chat") or request.GET.get("chat", "")))
    except ValueError:
        return ""


def own_chat_in(request: HttpRequest, project: Project) -> str:
    """The id of the chat that the request names, unless it is someone else's or gone."""
    with suppress(Refusal):
        return decisions.own_chat(person(request), project, chat_in(request))
    return ""


def ticks_after(
    refusal: Refusal, ticks: dict[str, Tick], sent: set[str], shown_paths: set[str]
) -> dict[str, Tick]:
    """A tick stays only on bytes that were on the page, and that nobody has refused since."""
    kept = sent & shown_paths
    if isinstance(refusal, decisions.RefusedMeanwhile):
        kept &= {path for path, tick in ticks.items() if tick.checked}
    return {path: replace(tick, checked=path in kept) for path, tick in ticks.items()}


@never_cache
def review_page(
    request: HttpRequest, project_id: int, refusal: Refusal | None = None
) -> HttpResponse:
    user, assessment = person(request), under_review(request, project_id)
    project, chat = assessment.project, own_chat_in(request, assessment.project)
    last_line = project.decisions.aggregate(last=Max("id", default=0))["last"]
    since = history_start(user, project)
    reviewed = review_of(assessment, chat, since)
    before = shown.recall(request.POST.get("digest", ""), assessment.offer)
    decides = role_of(user, project) == Role.APPROVER
    ticks = ticks_for(user, project, reviewed) if decides else {}
    if refusal:
        unchanged = {entry.item.path for entry in reviewed if entry.item.digest in before.digests}
        ticks = ticks_after(refusal, ticks, set(request.POST.getlist("item")), unchanged)
    shown.remember(assessment.offer)
    policy, checkout = assessment.tally.policy, assessment.checkout
    choices = dict(choices_for(policy, bool(ticks), bool(chat), wording_for(assessment)))
    chosen = request.POST.get("decision", next(iter(choices)))
    requests = (
        checkout.requests
        if checkout and checkout.waiting
        else project.requests.select_related("user")
    )
    own_request = None if decides else next((r for r in requests if r.user == user), None)
    provenances = provenance_of(user, assessment)
    context = {
        "rows": reviewed,
        "groups": groups_of(reviewed, ticks, provenances.by_digest),
        "no_commits": provenances.error,
        "precedents": precedents_for(user, reviewed),
        "ticks": ticks,
        "chat": chat_in(request),
        "seen": last_line,
        "choices": choices.items(),
        # A choice that is no longer offered must not turn into a wider one.
        "chosen": chosen if chosen in choices else Choice.NO,
        "refusal": refusal,
        "meanwhile": before.diff,
        "comment": request.POST.get("comment", own_request.comment if own_request else ""),
        "own_request": own_request,
        "requests": requests,
        "remarks": remarks_on(assessment, since),
        "context_wanted": context_wanted(assessment.offer),
    }
    status = refusal.status if refusal else 200
    return render(request, "trust/review.html", about(user, assessment) | context, status=status)


def offered(request: HttpRequest, project_id: int, digest: str) -> tuple[Assessment, Reviewed]:
    """A page asks this for each of its items, so it never walks the tree."""
    of_project = assess(project_for(person(request), project_id).pk)
    assessment = checkouts.as_seen_by(person(request), of_project, chat_in(request), anew=False)
    for entry in review_of(assessment, own_chat_in(request, assessment.project)):
        if entry.item.digest == digest:
            return assessment, entry
    raise Conflict("this item has changed since the page was loaded: reload the review")


def item_text(request: HttpRequest, project_id: int, digest: str) -> HttpResponse:
    assessment, entry = offered(request, project_id, digest)
    context = {"entry": entry, "project": assessment.project, "checkout": assessment.checkout}
    precedents = precedents_for(person(request), [entry])
    return render(request, "trust/item_text.html", context | {"precedents": precedents})


def item_file(request: HttpRequest, project_id: int, digest: str) -> HttpResponse:
    return download(offered(request, project_id, digest)[1].item.files, request.GET.get("file", ""))


@require_POST
def decide(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), DecisionForm(request.POST)
    _, was_on_hold = stored_entry(project_for(user, project_id, Role.APPROVER))
    if not form.is_valid():
        return review_page(request, project_id, BadInput("choose one of the decisions"))
    choice = Choice(form.cleaned_data.pop("decision"))
    try:
        assessment = decisions.decide(
            user, project_id, choice, paths=request.POST.getlist("item"), **form.cleaned_data
        )
    except Refusal as refusal:
        return review_page(request, project_id, refusal)
    own_lines = assessment.project.decisions.filter(
        actor=user.username, source=Decision.Source.PERSON
    )
    messages.success(request, outcome_of(own_lines.latest("id"), assessment))
    if was_on_hold and not assessment.error:
        messages.info(request, f"`{store.NAME}` is rebuilt, so recorded approvals hold again.")
    warn_about_the_store(request, assessment)
    if own_chat_in(request, assessment.project):
        return redirect(f"/chats/{chat_in(request)}")
    return redirect("inbox" if assessment.checkout else assessment.project)


def warn_about_the_store(request: HttpRequest, assessment: Assessment) -> None:
    if assessment.unmirrored:
        messages.warning(request, f"The decision is recorded, but {assessment.unmirrored}.")


def still_loading(user: User, digest: str) -> list[str]:
    """The names of the user's projects in which a version loads, in all chats or in one."""
    approving = projects_of(user).filter(approvals__digest=digest, approvals__voided=False)
    assessments = (assess(project.pk) for project in approving.distinct())
    return [
        assessment.project.name
        for assessment in assessments
        if digest in assessment.tally.standing | assessment.in_single_chats
        and any(item.digest == digest for item in assessment.offer.items)
    ]


@require_POST
def withdraw(request: HttpRequest, project_id: int) -> HttpResponse:
    user = person(request)
    digest, comment = request.POST.get("digest", ""), request.POST.get("comment", "")
    try:
        assessment = decisions.withdraw(user, project_id, digest, comment)
    except NotFound:
        project = project_for(user, project_id)
        if (earlier := withdrawals_in(project, history_start(user, project)).get(digest)) is None:
            raise
        unsaved = f" Your reason was not recorded: “{comment}”" if comment else ""
        messages.info(request, f"That version was withdrawn already, by {earlier.actor}.{unsaved}")
        return redirect("history", project_id)
    name = assessment.project.name
    if assessment.project.is_library:
        name = f"the projects that get it from {name}"
    messages.success(
        request, f"Withdrawn. That version no longer loads in {name}, even in running chats."
    )
    if others := still_loading(user, digest):
        messages.warning(
            request,
            f"The same version still loads in {', '.join(others)}.",
        )
    warn_about_the_store(request, assessment)
    return redirect("history", project_id)


@require_POST
def request_review(request: HttpRequest, project_id: int) -> HttpResponse:
    try:
        assessment = decisions.request_review(
            person(request), project_id, request.POST.get("comment", ""), chat_in(request)
        )
    except TooLarge as refusal:
        return review_page(request, project_id, refusal)
    if not assessment.waiting:
        messages.info(request, "Nothing waits for a review now, so no request was sent.")
    elif short := assessment.approvers_short:
        needed = counted(short, "more approver")
        messages.warning(
            request,
            f"This {assessment.project.noun} needs {needed}, so your request is "
            "in the admins’ inbox.",
        )
    else:
        messages.success(request, "The approvers have your request in their inbox.")
    return (
        redirect(f"/chats/{chat}") if (chat := chat_in(request)) else redirect("review", project_id)
    )
