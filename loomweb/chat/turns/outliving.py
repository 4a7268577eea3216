"""What ends a process that outlives its turn: a job or an MCP server. Each gives why, or ""."""

from datetime import timedelta

from django.utils import timezone

from loomweb.base.wording import counted
from loomweb.chat.access import may_see
from loomweb.chat.models import Chat, TurnState
from loomweb.chat.turns.permission import hosts_of
from loomweb.chat.turns.setup import has_lost_a_folder
from loomweb.sandbox import hosts
from loomweb.sandbox.reach import Reach


def why_withdrawn(chat: Chat, reach: Reach) -> str:
    if not may_see(chat.author, chat):
        return "its owner lost access to the project"
    if chat.read_only:
        return "the chat turned read-only"
    allowed = hosts_of(chat)
    has_hosts = all(host in allowed or hosts.covers(allowed, host) for host in reach.hosts)
    if not has_hosts or has_lost_a_folder(chat, reach):
        return "a folder or host that it could reach was withdrawn"
    return ""


def why_idle(chat: Chat, seconds: int) -> str:
    is_idle = timezone.now() - chat.updated > timedelta(seconds=seconds)
    if is_idle and chat.state != TurnState.RUNNING:
        time = counted(seconds, "second") if seconds % 60 else counted(seconds // 60, "minute")
        return f"the chat was idle for {time}"
    return ""
