"""The home page and the chat page."""

from uuid import UUID

from asgiref.sync import async_to_sync
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.chat import actions, limits, model_choice
from loomweb.chat.access import chat_for, chats_of, shared_with
from loomweb.chat.eventlog import log
from loomweb.chat.global_folders import on_offer
from loomweb.chat.model_survey import state_of
from loomweb.chat.models import Chat
from loomweb.chat.turns.setup import instructions_for
from loomweb.chat.turns.slash import COMMANDS
from loomweb.chat.web.overview import detail_of, loaded_from
from loomweb.chat.web.presenting import page_before, presented
from loomweb.providers.protocol import EFFORTS
from loomweb.trust.access import role_of
from loomweb.trust.forms import PathForm
from loomweb.trust.models import Project, Role

LISTED = 50
LISTED_SHARED = 20


def home(request: HttpRequest) -> HttpResponse:
    user, search = person(request), request.GET.get("search", "")
    own = chats_of(user.pk, search).exclude(last_seq=0)
    context = {
        "model": async_to_sync(state_of)(model_choice.preferred(user.pk), user.pk),
        "projects": Project.objects.filter(memberships__user=user, is_library=False),
        "search": search,
        "chats": Paginator(own, LISTED).get_page(request.GET.get("page")),
        "shared": Paginator(shared_with(user.pk), LISTED_SHARED).get_page(
            request.GET.get("shared")
        ),
        "form": PathForm(),
    }
    return render(request, "chat/home.html", context)


@require_POST
def new_chat(request: HttpRequest, project_id: int) -> HttpResponse:
    return redirect(actions.create_chat(person(request), project_id, "checkout" in request.POST))


def page_of(chat: Chat, before: int, is_author: bool) -> list[dict[str, object]]:
    page = page_before(chat.id, before)
    return presented(page if is_author else [logged.for_reader() for logged in page], chat.id)


def standing_plan(chat: Chat) -> dict[str, object] | None:
    """/clear ends a plan, and so does a message after its last step."""
    if not (plan := log.latest(chat.id, "plan")):
        return None
    [shown] = presented([plan])
    endings = ["cleared"] if shown["left"] else ["cleared", "user_message"]
    return None if chat.entries.filter(seq__gt=plan.seq, type__in=endings).exists() else shown


@never_cache
def chat_page(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    user = person(request)
    chat = chat_for(user, chat_id)
    is_author, is_approver = chat.author_id == user.pk, role_of(user, chat.project) == Role.APPROVER
    usage = log.latest(chat.id, "usage")
    start = {
        "state": detail_of(chat, is_author).model_dump(mode="json"),
        "loaded": loaded_from(instructions_for(chat)).model_dump(),
        "events": page_of(chat, chat.last_seq + 1, is_author),
        "usage": presented([usage])[0] if usage else None,
        "plan": standing_plan(chat),
        "commands": [
            {"name": c.name, "hint": c.hint, "description": c.description}
            for c in COMMANDS.values()
        ],
        "isAuthor": is_author,
    }
    context = {
        "chat": chat,
        "is_author": is_author,
        "is_approver": is_approver,
        "start": start,
        "limits": {"attachments": limits.ATTACHMENTS, "mib": limits.ATTACHMENT_BYTES >> 20},
        "efforts": EFFORTS,
        "offered_folders": on_offer(user),
    }
    return render(request, "chat/chat.html", context)


def older_events(request: HttpRequest, chat_id: UUID, before: int) -> HttpResponse:
    chat = chat_for(person(request), chat_id)
    return JsonResponse({"events": page_of(chat, before, chat.author_id == request.user.pk)})
