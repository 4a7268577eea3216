"""The slash commands that show a chat's changes, commit them and send them on."""

import threading
from collections.abc import Callable
from typing import TypeVar

from loomweb.agent.events import Event, Notice
from loomweb.base.wording import counted
from loomweb.changes.differences import Row
from loomweb.chat import git_actions
from loomweb.chat.access import chat_for
from loomweb.chat.models import Chat
from loomweb.chat.turns.slash import command
from loomweb.chat.turns.turn import Turn
from loomweb.chat.workplace import Workplace
from loomweb.server.database import in_database
from loomweb.trust.actions.remotes import PushStopped

T = TypeVar("T")


async def on_the_chat(turn: Turn, action: Callable[[Chat], T]) -> T:
    return await in_database(lambda: action(chat_for(turn.chat.author, turn.chat.id, write=True)))


def line_for(row: Row) -> str:
    count = f"  ({counted(row.files, 'file')})" if row.files else ""
    return f"  {row.status:<8}  {row.path}{count}"


@command("/diff", "show all that differs from where this chat began")
async def show_diff(turn: Turn, argument: str) -> list[Event]:
    changed = await on_the_chat(turn, lambda chat: Workplace(chat).changed())
    if not changed.files:
        return [Notice(text="Nothing differs from where this chat began.")]
    lines = [
        line for heading, rows in changed.groups.items() for line in (heading, *map(line_for, rows))
    ]
    said: list[Event] = [Notice(text="\n".join([*lines, *changed.remarks]), kind="output")]
    if diff := "".join(row.diff for rows in changed.groups.values() for row in rows):
        said.append(Notice(text=diff, kind="diff"))
    return said


@command("/commit", "commit this chat's changes", "MESSAGE")
async def commit(turn: Turn, message: str) -> list[Event]:
    return [Notice(text=await on_the_chat(turn, lambda chat: git_actions.commit(chat, message)))]


@command("/update", "bring the project's new commits into this chat's checkout")
async def update(turn: Turn, argument: str) -> list[Event]:
    text, has_conflicts = await on_the_chat(turn, git_actions.update)
    return [Notice(text=text, kind="warning" if has_conflicts else "info")]


@command("/deliver", "put this chat's branch into the project's repository")
async def deliver(turn: Turn, argument: str) -> list[Event]:
    return [Notice(text=await on_the_chat(turn, git_actions.deliver))]


@command("/push", "send this chat's branch to the project's remote")
async def push(turn: Turn, argument: str) -> list[Event]:
    stopped = threading.Event()
    pushing = on_the_chat(turn, lambda chat: git_actions.push(chat, stopped))
    try:
        return [Notice(text=await turn.watch.telling_of_a_stop(pushing, stopped))]
    except PushStopped as stop:
        return [Notice(text=str(stop), kind="warning")]
