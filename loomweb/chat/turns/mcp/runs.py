"""Runs of MCP servers in the database, through which any process shows and stops them."""

import time
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from loomweb.accounts import vault
from loomweb.agent.mcp.connection import Connection
from loomweb.audit import kinds
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Changed
from loomweb.chat.models import Chat, McpRun, TurnState
from loomweb.chat.turns import audited, presence
from loomweb.chat.turns.outliving import why_idle, why_withdrawn
from loomweb.instructions.approved import Instructions
from loomweb.instructions.items import McpServer
from loomweb.server.database import one_writer
from loomweb.trust import mcp as review

ENDING_SECONDS = 5
SWITCHED_OFF = "it was switched off"


@dataclass(eq=False)
class Run:
    """What this process knows of a server that it holds."""

    connection: Connection
    token: str = field(default_factory=presence.new_token)
    has_begun: bool = False  # its row exists
    has_ended: bool = False
    approved: str = ""  # the digest of its tools, while that is approved
    saved: dict[str, Any] = field(default_factory=dict)
    reported: str = ""  # the digest of the tools that the review has

    @property
    def name(self) -> str:
        return self.connection.server.name

    @property
    def is_own(self) -> bool:
        """The user's, which needs no review."""
        return self.connection.server.is_own

    @property
    def digests(self) -> tuple[str, ...]:
        return (
            ()
            if self.is_own
            else tuple(filter(None, [self.connection.server.digest, self.approved]))
        )

    @property
    def awaits_review(self) -> bool:
        said = self.connection.said
        return bool(said and said.digest != self.approved and not self.connection.why)


def secrets_for(chat: Chat, server: McpServer) -> dict[str, str]:
    """What can no longer be decrypted counts as not given, and is given again in the same way."""
    try:
        return review.values_for(chat.author, server)
    except vault.Unreadable:
        return {}


def begin(chat: Chat, run: Run) -> str:
    """Audits the start, and takes the server from any other holder. Gives what ended it last."""
    rows, server = McpRun.objects.filter(chat=chat.id, name=run.name), run.connection.server
    with one_writer(), transaction.atomic():
        last = rows.filter(digest=server.digest).values_list("why", flat=True).first()
        rows.delete()
        rows.create(chat_id=chat.id, name=run.name, digest=server.digest, holder=run.token)
        audited.in_chat(kinds.MCP_STARTED, chat, run.digests, server=run.name, path=server.path)
    return last or ""


def why_to_end(run: Run, chat: Chat, instructions: Instructions) -> str:
    """Empty while the server may go on."""
    server, wishes = run.connection.server, McpRun.objects.filter(chat=chat.id, holder=run.token)
    if (wish := wishes.values_list("why", flat=True).first()) != "":
        return wish or "a later turn ran in another worker"
    if why := why_withdrawn(chat, run.connection.workspace.reach):
        return why
    if run.name in chat.mcp_off:
        return SWITCHED_OFF
    now = instructions.mcp_servers.get(run.name)
    if now is None or now.digest != server.digest:
        return "its entry or its files changed, or its approval was withdrawn"
    if run.approved and not (run.is_own or run.approved in instructions.approved):
        return "the approval of its tools was withdrawn"
    if secrets_for(chat, server) != run.connection.values:
        return "a secret that it had was changed or taken back"
    is_asking = chat.state == TurnState.WAITING
    return why_idle(chat, settings.JOB_IDLE_SECONDS if is_asking else settings.MCP_IDLE_SECONDS)


def save(run: Run, chat: Chat) -> None:
    """For the sidebar and, unless the server is the user's own, for the review."""
    connection, said, has_ended = run.connection, run.connection.said, run.has_ended
    is_settled = connection.settled.is_set() and not connection.why
    if said and is_settled and said.digest != run.reported:
        review.report_tools(chat.project_id, connection.server, said)
        run.reported = said.digest
    now = {
        "running": not has_ended,
        "tools_digest": said.digest if said else "",
        "tools": len(said.tools) if said else 0,
        "log": connection.whole_log(),
    }
    if has_ended:
        now |= {"why": connection.why, "failed": connection.failed}
    if now == run.saved:
        return
    if not connection.was_called:  # later, the log may quote a private chat
        state = f"ended: {connection.why}" if has_ended else "running" if said else "starting"
        review.report_log(chat.project_id, connection.server, state, str(now["log"]))
    with one_writer():
        McpRun.objects.filter(chat=chat.id, holder=run.token).update(**now)
    run.saved = now


def audit_end(run: Run, chat: Chat) -> None:
    connection, ticket = run.connection, run.connection.ticket
    met = audited.hosts_met(list(ticket.reached.copy()), ticket.refused) if ticket else {}
    about = connection.mask.json(met)
    with one_writer():
        audited.in_chat(kinds.MCP_ENDED, chat, server=run.name, why=connection.why, **about)


def is_alive(row: McpRun) -> bool:
    return row.running and (presence.is_ours(row.holder) or presence.lives(row.holder))


def end_all_of(chat_id: UUID, why: str) -> None:
    """Waits a moment, so that no server still writes in folders that are about to be removed."""
    rows = McpRun.objects.filter(chat=chat_id, running=True).defer("log")
    with one_writer():
        if not rows.update(why=why):
            return
        bus.publish_on_commit(chat_topic(chat_id), Changed("chat"))
    give_up = time.monotonic() + ENDING_SECONDS
    while any(map(is_alive, rows.all())) and time.monotonic() < give_up:
        time.sleep(0.05)
