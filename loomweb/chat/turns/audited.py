"""What the audit is told of a turn: its instructions, its skills, and each gated call."""

import hashlib
from collections.abc import Iterable, Sequence

from django.conf import settings

from loomweb.agent.changes import ChangedPaths
from loomweb.agent.events import Event, PermissionRequest, ToolResult, UserMessage
from loomweb.audit import kinds, versions
from loomweb.audit.actions import record
from loomweb.audit.models import Record, records_of_chat
from loomweb.chat.eventlog.cached import CachedLog
from loomweb.chat.models import Chat
from loomweb.instructions.approved import Instructions
from loomweb.instructions.mcp_entry import as_audited
from loomweb.server.database import one_writer

LISTED_HOSTS = 100


def in_chat(kind: str, chat: Chat, digests: Iterable[str] = (), **details: object) -> Record:
    who, where = chat.author.username, chat.project.path
    return record(kind, actor=who, project=where, digests=digests, chat=str(chat.id), **details)


def turn_began(
    chat: Chat,
    message: UserMessage | None,
    instructions: Instructions,
    earlier: CachedLog,
    model: str,
) -> None:
    own = list(map(as_audited, instructions.own if settings.TEAM_SERVER else ()))
    versions.keep_all(own)
    carried = earlier.digests & instructions.approved
    digests = instructions.digests | carried | {item.digest for item in own}
    about: dict[str, object] = {"event": chat.last_seq + 1, "model": model}
    if own:
        about["global_items"] = len(own)
    if message is None:
        about["resumed"] = True
    in_chat(kinds.TURN, chat, digests, **about)
    if message is None or message.command:
        return
    loads = {
        e.skill: e
        for e in earlier.events
        if (type(e) is UserMessage or type(e) is ToolResult) and e.skill
    }
    for name, load in loads.items():
        if name != message.skill:
            skill_used(chat, name, load, instructions, "loaded in an earlier turn")
    skill_used(chat, message.skill, message, instructions, "loaded by the message")


def skill_used(
    chat: Chat, name: str, load: UserMessage | ToolResult, instructions: Instructions, how: str
) -> None:
    """A project's skill counts in the version that `load` carries, which may be an older one."""
    if (skill := instructions.skills.get(name)) is None:
        return
    carried = frozenset(load.digests if load.skill == name else ())
    if carried <= instructions.approved:
        is_kept = settings.TEAM_SERVER or instructions.source(skill) != "global"
        digests = carried or ([skill.digest] if is_kept else [])
        in_chat(kinds.SKILL_USED, chat, digests, skill=name, how=how)


def skills_used_by(
    chat: Chat, result: ToolResult, turn: Sequence[Event], instructions: Instructions
) -> None:
    """Of many reads of a skill's files in one turn, the first is recorded."""
    read = {name for event in turn if isinstance(event, ToolResult) for name in event.quotes}
    skill_used(chat, result.skill, result, instructions, "loaded by the model")
    for name in sorted(set(result.quotes) - read - {result.skill}):
        skill_used(chat, name, result, instructions, "its files were read")


def asked_for(request: PermissionRequest) -> dict[str, object]:
    about: dict[str, object] = {"tool": request.name, "summary": request.summary}
    if request.command:
        about["command"] = request.command
    if request.diff:
        about["diff"] = hashlib.sha256(request.diff.encode(errors="replace")).hexdigest()
    return about


def call_refused(chat: Chat, request: PermissionRequest, rule: str) -> None:
    with one_writer():
        in_chat(kinds.REFUSED, chat, (), **asked_for(request), refused_by=f"the rule {rule}")


def call_started(chat: Chat, request: PermissionRequest, allowed_by: str) -> Record:
    sandboxed = request.confined or request.sandboxed
    return in_chat(
        kinds.STARTED if sandboxed else kinds.UNSANDBOXED,
        chat,
        (),
        **asked_for(request),
        allowed_by=allowed_by,
        folder=request.folder or str(chat.root),
        sandboxed=sandboxed,
        network=request.network or not sandboxed,
        hosts=request.hosts,
    )


def following(started: Record, kind: str, **outcome: object) -> None:
    """It needs no chat, since that may have been deleted meanwhile."""
    chat, tool = started.details["chat"], started.details["tool"]
    about = {"chat": chat, "started": started.id, "tool": tool, **outcome}
    with one_writer():
        record(kind, actor=started.actor, project=started.project, digests=(), **about)


def hosts_met(reached: Sequence[str], refused: Sequence[str]) -> dict[str, object]:
    lists = {"reached": reached, "refused": refused}
    met: dict[str, object] = {key: hosts[:LISTED_HOSTS] for key, hosts in lists.items() if hosts}
    more = sum(len(hosts[LISTED_HOSTS:]) for hosts in lists.values())
    return met | ({"more_hosts": more} if more else {})


def call_ended(started: Record, result: ToolResult, changed: ChangedPaths | None) -> None:
    outcome: dict[str, object] = {"failed": result.failed}
    if result.status is not None:
        outcome["status"] = result.status
    outcome |= {"changed": changed.count, "paths": changed.named} if changed else {"changed": None}
    following(started, kinds.ENDED, **outcome, **hosts_met(result.reached, result.refused))


def job_ended(
    started: Record,
    status: int | None,
    why: str = "",
    reached: Sequence[str] = (),
    refused: Sequence[str] = (),
) -> None:
    """For a process that outlived its call. It needs no turn, and no transaction.

    `started` is what `ChatHost.started` was during that call. `why` says what ended it, unless
    it ended by itself.
    """
    following(started, kinds.JOB_ENDED, status=status, why=why, **hosts_met(reached, refused))


def close_open_call(chat: Chat, may_have_run: bool) -> None:
    """For a turn that ends with a call that has no result."""
    steps = records_of_chat(str(chat.id), kinds.STARTS + kinds.OUTCOMES)
    if (last := steps.last()) and last.kind in kinds.STARTS:
        following(last, kinds.CUT_OFF if may_have_run else kinds.NOT_RUN)
