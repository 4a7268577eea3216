"""A chat's MCP servers, for its author alone: their logs are not in the shared log."""

from typing import Literal

from django.http import HttpRequest
from django.urls import reverse
from ninja import Field, Router, Schema

from loomweb.accounts.credentials import person
from loomweb.chat import actions
from loomweb.chat.access import chat_for
from loomweb.chat.models import Chat, McpRun
from loomweb.chat.turns.mcp.runs import SWITCHED_OFF, is_alive, secrets_for
from loomweb.chat.turns.setup import instructions_for
from loomweb.instructions.approved import Instructions
from loomweb.instructions.items import McpServer
from loomweb.instructions.mcp_entry import required_secrets

router = Router(tags=["chats"])

State = Literal[
    "off", "read_only", "needs_secrets", "stopped", "starting", "in_review", "ready", "failed"
]


class McpServerOut(Schema):
    name: str
    source: Literal["global", "project"]
    enabled: bool
    state: State
    why: str = Field(description="what ended its last run")
    tools: int = Field(description="how many the model can use")
    log: str | None = Field(
        description="null until it has run, and while its tools are not approved"
    )
    link: str = Field(description="the page that helps it on: the review, or its secrets")


class McpSwitchIn(Schema):
    name: str = Field(max_length=200)
    enabled: bool


@router.get("/chats/{chat_id}/mcp", response=list[McpServerOut])
def list_mcp_servers(request: HttpRequest, chat_id: str) -> list[McpServerOut]:
    """Your own servers, and those of the project whose entries are approved."""
    return servers_of(chat_for(person(request), chat_id, write=True))


@router.patch("/chats/{chat_id}/mcp", response=list[McpServerOut])
def switch_mcp_server(request: HttpRequest, chat_id: str, body: McpSwitchIn) -> list[McpServerOut]:
    """One that is switched off ends a moment later. One that is on starts with the next turn."""
    return servers_of(actions.switch_mcp_server(person(request), chat_id, body.name, body.enabled))


def servers_of(chat: Chat) -> list[McpServerOut]:
    instructions = instructions_for(chat)
    rows = {(row.name, row.digest): row for row in chat.mcp_runs.all()}
    return [
        described(
            server, rows.get((name, server.digest), McpRun(running=False)), chat, instructions
        )
        for name, server in instructions.mcp_servers.items()
    ]


def described(
    server: McpServer, row: McpRun, chat: Chat, instructions: Instructions
) -> McpServerOut:
    is_approved = instructions.vouches_for(server, row.tools_digest)
    state, link = state_of(server, row, chat, is_approved), ""
    if state == "needs_secrets":
        link = f"{reverse('mcp-secrets', args=[chat.project_id])}?chat={chat.id}"
    elif state in ("in_review", "failed") and not is_approved:
        place = f"#mcp-{server.name}" if state == "failed" else ""  # where its log is
        link = f"{reverse('review', args=[chat.project_id])}?chat={chat.id}{place}"
    return McpServerOut(
        name=server.name,
        source="global" if server.is_own else "project",
        enabled=state != "off",
        state=state,
        why=row.why if state in ("stopped", "failed") and row.why != SWITCHED_OFF else "",
        tools=row.tools if state == "ready" else 0,
        log=row.log if is_approved and row.holder else None,
        link=link,
    )


def state_of(server: McpServer, row: McpRun, chat: Chat, is_approved: bool) -> State:
    if server.name in chat.mcp_off:
        return "off"
    if chat.read_only:
        return "read_only"
    if is_alive(row):
        return "starting" if not row.tools_digest else "ready" if is_approved else "in_review"
    if set(required_secrets(server)) - set(secrets_for(chat, server)):
        return "needs_secrets"
    return "failed" if row.failed else "stopped"
