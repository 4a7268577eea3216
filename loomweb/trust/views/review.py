"""The review page, and the decisions made on it."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.errors import BadInput, Conflict, Refusal
from loomweb.rendering.raw import download
from loomweb.trust import shown
from loomweb.trust.access import project_for, role_of
from loomweb.trust.actions import decisions
from loomweb.trust.choices import WORDING, choices_for
from loomweb.trust.forms import DecisionForm
from loomweb.trust.mirror import Sight, look
from loomweb.trust.models import Choice, Role, State
from loomweb.trust.review import Reviewed, review_of
from loomweb.trust.views.projects import about

# What is rendered with the page. The rest is fetched as the reader reaches it.
INLINE_ITEMS = 20
INLINE_BYTES = 200_000


def sight_for(request: HttpRequest, project_id: int) -> Sight:
    return look(project_for(person(request), project_id).pk)


def chat_in(request: HttpRequest) -> str:
    """The chat that the reviewer came from."""
    try:
        return str(UUID(request.POST.get("chat") or request.GET.get("chat", "")))
    except ValueError:
        return ""


def ticks_for(user: User, sight: Sight, reviewed: list[Reviewed]) -> dict[str, str]:
    """While something waits, what already loads has no tick: it is not being read."""
    if role_of(user, sight.project) != Role.APPROVER:
        return {}
    all_in_view = sight.project.follower_id or not sight.project.waiting
    wanted = [entry for entry in reviewed if all_in_view or entry.status != "approved"]
    return {entry.item.path: "off" if entry.withdrawn else "on" for entry in wanted}


@never_cache
def review_page(
    request: HttpRequest, project_id: int, refusal: Refusal | None = None
) -> HttpResponse:
    user, sight = person(request), sight_for(request, project_id)
    reviewed = sorted(review_of(sight), key=lambda entry: entry.status == "approved")
    before = shown.recall(request.POST.get("digest", ""), sight.offer)
    ticks = ticks_for(user, sight, reviewed)
    if refusal:  # a tick stays only on bytes that were on the page
        sent = set(request.POST.getlist("item"))
        kept = {
            e.item.path for e in reviewed if e.item.path in sent and e.item.digest in before.digests
        }
        ticks = {path: "on" if path in kept else "off" for path in ticks}
    room, rows = INLINE_BYTES, list[tuple[Reviewed, str, bool]]()
    for entry in reviewed:
        room -= sum(len(file.content) for file in entry.item.files)
        inline = room > 0 and len(rows) < INLINE_ITEMS
        rows.append((entry, ticks.get(entry.item.path, "absent"), inline))
    shown.remember(sight.offer)
    context = {
        "rows": rows,
        "chat": chat_in(request),
        "choices": choices_for(sight.tally.policy, bool(rows), has_chat=bool(chat_in(request))),
        "refusal": refusal,
        "meanwhile": before.diff,
        "comment": request.POST.get("comment", ""),
        "requests": sight.project.requests.select_related("user"),
    }
    status = refusal.status if refusal else 200
    return render(request, "trust/review.html", about(user, sight) | context, status=status)


def offered(request: HttpRequest, project_id: int, digest: str) -> tuple[Sight, Reviewed]:
    sight = sight_for(request, project_id)
    for entry in review_of(sight):
        if entry.item.digest == digest:
            return sight, entry
    raise Conflict("this item has changed since the page was loaded: reload the review")


def item_text(request: HttpRequest, project_id: int, digest: str) -> HttpResponse:
    sight, entry = offered(request, project_id, digest)
    return render(request, "trust/item_text.html", {"entry": entry, "project": sight.project})


def item_file(request: HttpRequest, project_id: int, digest: str) -> HttpResponse:
    return download(offered(request, project_id, digest)[1].item.files, request.GET.get("file", ""))


@require_POST
def decide(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), DecisionForm(request.POST)
    project_for(user, project_id, Role.APPROVER)
    if not form.is_valid():
        return review_page(request, project_id, BadInput("choose one of the decisions"))
    choice = Choice(form.cleaned_data.pop("decision"))
    try:
        sight = decisions.decide(
            user, project_id, choice, paths=request.POST.getlist("item"), **form.cleaned_data
        )
    except Refusal as refusal:
        return review_page(request, project_id, refusal)
    if choice == Choice.ALWAYS and sight.project.state == State.PENDING:
        messages.success(request, "Your approval is recorded. Another approver is still needed.")
    else:
        messages.success(request, WORDING[choice].outcome)
    warn_about_the_store(request, sight)
    return redirect(f"/chats/{chat}" if (chat := chat_in(request)) else sight.project)


def warn_about_the_store(request: HttpRequest, sight: Sight) -> None:
    if sight.unmirrored:
        messages.warning(request, f"The decision is recorded, but {sight.unmirrored}.")


@require_POST
def withdraw(request: HttpRequest, project_id: int) -> HttpResponse:
    digest, comment = request.POST.get("digest", ""), request.POST.get("comment", "")
    sight = decisions.withdraw(person(request), project_id, digest, comment)
    messages.success(request, "Withdrawn. That version no longer loads, in running chats either.")
    warn_about_the_store(request, sight)
    return redirect("history", project_id)


@require_POST
def request_review(request: HttpRequest, project_id: int) -> HttpResponse:
    decisions.request_review(person(request), project_id, request.POST.get("comment", ""))
    messages.success(request, "The approvers have your request in their inbox.")
    return (
        redirect(f"/chats/{chat}") if (chat := chat_in(request)) else redirect("review", project_id)
    )
