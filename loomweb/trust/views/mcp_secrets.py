"""A project's MCP secrets page. Each person sees only their own, and never a value."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.base.errors import NotFound, Refusal
from loomweb.base.wording import counted
from loomweb.server.way_back import fresh_page
from loomweb.trust.access import project_for, refuse_library
from loomweb.trust.actions import mcp_secrets
from loomweb.trust.mcp_review import launch_of
from loomweb.trust.mirror import assess
from loomweb.trust.models import Role
from loomweb.trust.views.projects import about
from loomweb.trust.views.review import chat_in, own_chat_in


def secrets_page(request: HttpRequest, project_id: int) -> HttpResponse:
    user = person(request)
    project = project_for(user, project_id, Role.MEMBER)
    refuse_library(project, "give it secrets")
    chat = own_chat_in(request, project)
    servers = mcp_secrets.servers_for(user, project, chat)
    earlier = mcp_secrets.agreements_of(user, project).exclude(
        digest__in=[server.digest for server in servers]
    )
    context = {
        "servers": [(s, launch_of(s), mcp_secrets.wanted_by(user, project, s)) for s in servers],
        "earlier": earlier,
        "chat": chat,
    }
    return fresh_page(request, "trust/mcp_secrets.html", about(user, assess(project_id)) | context)


def back_to_the_page(request: HttpRequest, project_id: int) -> HttpResponse:
    chat = chat_in(request)
    return redirect(reverse("mcp-secrets", args=[project_id], query={"chat": chat} if chat else {}))


@require_POST
@sensitive_post_parameters("value")
def give(request: HttpRequest, project_id: int) -> HttpResponse:
    user = person(request)
    chat = own_chat_in(request, project_for(user, project_id, Role.MEMBER))
    digest, name, value = (request.POST.get(field, "") for field in ("digest", "name", "value"))
    try:
        ended = mcp_secrets.give(user, project_id, digest, name, value, chat)
    except Refusal as refusal:
        messages.error(request, f"Nothing was saved: {refusal}.")
    else:
        messages.success(request, f"The server gets your `{name}` from your next message on.")
        if ended:
            others = counted(ended, "other server")
            messages.warning(request, f"The value is new, so it is no longer given to {others}.")
    return back_to_the_page(request, project_id)


@require_POST
def take_back(request: HttpRequest, project_id: int) -> HttpResponse:
    user = person(request)
    project_for(user, project_id, Role.MEMBER)
    try:
        mcp_secrets.take_back(
            user, project_id, request.POST.get("digest", ""), request.POST.get("name", "")
        )
    except NotFound:
        messages.info(request, "It was taken back already.")
    else:
        messages.success(request, "Taken back. If the server may have kept it, revoke it too.")
    return back_to_the_page(request, project_id)
