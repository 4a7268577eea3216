"""The secrets that a person gives to MCP servers, over JSON. No answer holds a value."""

from typing import Literal

from django.http import HttpRequest
from ninja import Router, Schema, Status

from loomweb.accounts.credentials import person
from loomweb.trust.access import project_for
from loomweb.trust.actions import mcp_secrets
from loomweb.trust.actions.decisions import own_chat
from loomweb.trust.models import Role

router = Router(tags=["trust"])
SECRETS = "/projects/{int:project_id}/mcp-secrets"


class WantedOut(Schema):
    server: str
    digest: str
    name: str
    required: bool
    state: Literal["unset", "unreadable", "kept", "given"]


class GivenIn(Schema):
    value: str = ""
    chat: str = ""


@router.get(SECRETS, response=list[WantedOut])
def list_wanted(request: HttpRequest, project_id: int, chat: str = "") -> list[WantedOut]:
    """What the approved servers ask of you. With a `chat`, the servers of that chat."""
    user = person(request)
    project = project_for(user, project_id, Role.MEMBER)
    return [
        WantedOut(server=server.path, digest=server.digest, **vars(wanted))
        for server in mcp_secrets.servers_for(user, project, chat and own_chat(user, project, chat))
        for wanted in mcp_secrets.wanted_by(user, project, server)
    ]


@router.put(SECRETS + "/{digest}/{name}", response={204: None})
def give(
    request: HttpRequest, project_id: int, digest: str, name: str, body: GivenIn
) -> Status[None]:
    """With no `value`, gives the one that you keep. A new one ends its other agreements."""
    user = person(request)
    chat = body.chat and own_chat(user, project_for(user, project_id, Role.MEMBER), body.chat)
    mcp_secrets.give(user, project_id, digest, name, body.value, chat)
    return Status(204, None)


@router.delete(SECRETS + "/{digest}/{name}", response={204: None})
def take_back(request: HttpRequest, project_id: int, digest: str, name: str) -> Status[None]:
    mcp_secrets.take_back(person(request), project_id, digest, name)
    return Status(204, None)
