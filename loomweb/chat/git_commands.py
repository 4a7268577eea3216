"""The slash commands that show a chat's changes, commit them and send them on."""

import threading
from collections.abc import Callable

from loomweb.agent.events import Event, Notice
from loomweb.base.wording import counted
from loomweb.changes.differences import Row
from loomweb.chat import git_actions
from loomweb.chat.access import chat_for
from loomweb.chat.models import Chat
from loomweb.chat.turns.slash import command
from loomweb.chat.turns.turn import Turn
from loomweb.chat.workplace import Workplace
from loomweb.instructions.diffs import heading_lines
from loomweb.sandbox.stopping import Stopped
from loomweb.server.database import in_database
from loomweb.trust.actions.remotes import PushStopped

Action = Callable[[Chat, threading.Event], list[Event]]


async def on_the_chat(turn: Turn, action: Action) -> list[Event]:
    stopped, chat = threading.Event(), turn.chat
    work = in_database(lambda: action(chat_for(chat.author, chat.id, write=True), stopped))
    try:
        return await turn.watch.telling_of_a_stop(work, stopped)
    except PushStopped as stop:
        return [Notice(text=str(stop), kind="warning")]
    except Stopped:
        return []


def line_for(row: Row) -> str:
    count = f"  ({counted(row.files, 'file')})" if row.files else ""
    return f"  {row.status:<8}  {row.path}{count}"


def headed(row: Row) -> str:
    """A note in place of a diff would otherwise seem to be about the file before it."""
    if not row.diff.startswith("\\ "):
        return row.diff
    old = None if row.status == "added" else row.path
    new = None if row.status == "deleted" else row.path
    return "\n".join([*heading_lines(old, new), row.diff])


def differences(chat: Chat, stopped: threading.Event) -> list[Event]:
    changed = Workplace(chat, stopped).changed()
    if not changed.files:
        return [Notice(text="Nothing differs from where this chat began.")]
    lines = [
        line for heading, rows in changed.groups.items() for line in (heading, *map(line_for, rows))
    ]
    said: list[Event] = [Notice(text="\n".join([*lines, *changed.remarks]), kind="output")]
    if diff := "".join(headed(row) for rows in changed.groups.values() for row in rows):
        said.append(Notice(text=diff, kind="diff"))
    return said


def updated(chat: Chat, stopped: threading.Event) -> list[Event]:
    text, has_conflicts = git_actions.update(chat, stopped)
    return [Notice(text=text, kind="warning" if has_conflicts else "info")]


@command("/diff", "show all that differs from where this chat began")
async def show_diff(turn: Turn, argument: str) -> list[Event]:
    return await on_the_chat(turn, differences)


@command("/commit", "commit this chat's changes", "MESSAGE")
async def commit(turn: Turn, message: str) -> list[Event]:
    return await on_the_chat(
        turn, lambda chat, stopped: [Notice(text=git_actions.commit(chat, message, stopped))]
    )


@command("/update", "bring the project's new commits into this chat's checkout")
async def update(turn: Turn, argument: str) -> list[Event]:
    return await on_the_chat(turn, updated)


@command("/deliver", "put this chat's branch into the project's repository")
async def deliver(turn: Turn, argument: str) -> list[Event]:
    return await on_the_chat(
        turn, lambda chat, stopped: [Notice(text=git_actions.deliver(chat, stopped))]
    )


@command("/push", "send this chat's branch to the project's remote")
async def push(turn: Turn, argument: str) -> list[Event]:
    return await on_the_chat(
        turn, lambda chat, stopped: [Notice(text=git_actions.push(chat, stopped))]
    )
