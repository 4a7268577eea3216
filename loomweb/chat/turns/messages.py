"""What a typed message is: words for the model, a skill to load, or a command."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from loomweb.agent.events import Event, Notice, TurnEnd, UserMessage
from loomweb.base.text import one_line, shortened, tokens
from loomweb.instructions.approved import Instructions
from loomweb.instructions.items import Skill
from loomweb.instructions.prompt import skill_message
from loomweb.instructions.reading import BODY_BYTES
from loomweb.instructions.skill_file import skill_name

# A first word with a second slash, such as /tmp/x, is a path and no command.
COMMAND = re.compile(r"\s*(/[^\s/]*)(?:\s+(.*))?", re.S)
SKILL = "/skill:"
RETRY = "/retry"
TITLE_LENGTH = 70


class Command(NamedTuple):
    name: str
    argument: str


def command_in(text: str) -> Command | None:
    match = COMMAND.fullmatch(text)
    return Command(match[1], (match[2] or "").strip()) if match else None


def skill_for(command: Command, instructions: Instructions) -> Skill | None:
    if not command.name.lower().startswith(SKILL):
        return None
    skill = instructions.skills.get(skill_name(command.name[len(SKILL) :]))
    return skill if skill and skill.user_invocable else None


def unfinished(earlier: Sequence[Event]) -> UserMessage | None:
    """The last message to the model, unless its turn was done. Commands since do not count."""
    reason = "done"
    for event in reversed(earlier):
        if type(event) is TurnEnd:
            reason = event.reason
        elif type(event) is UserMessage and not event.command:
            return None if reason == "done" else event
    return None


def events_for(
    text: str, instructions: Instructions, earlier: Sequence[Event] = ()
) -> tuple[UserMessage, list[Event]]:
    """The message, and what the user is told of it."""
    if (command := command_in(text)) is None:
        return UserMessage(text=text), []
    if command.name.lower() == RETRY and (failed := unfinished(earlier)):
        # From its typed text, so that a skill passes the gate again.
        message, _ = events_for(failed.text, instructions)
        return message.model_copy(update={"retry": not message.command}), []
    if (skill := skill_for(command, instructions)) is None:
        return UserMessage(text=text, command=True), []
    expanded = skill_message(skill, command.argument)
    digests = tuple(instructions.digests & {skill.digest})
    notices: list[Event] = [
        Notice(text=f"skill {skill.name} loaded into context (~{tokens(expanded)} tok)")
    ]
    if skill.cut:
        notices.append(Notice(text=f"its text was cut at {BODY_BYTES // 1024} KiB", kind="warning"))
    return UserMessage(text=text, skill=skill.name, expanded=expanded, digests=digests), notices


def title_from(message: UserMessage) -> str:
    text = one_line(message.text[:1000]).removeprefix(SKILL if message.skill else "")
    return shortened(text, TITLE_LENGTH)
