"""What a typed message is: words for the model, a skill to load, or a command."""

import re
from typing import NamedTuple

from loomweb.agent.events import Event, Notice, UserMessage
from loomweb.instructions.approved import Instructions
from loomweb.instructions.items import Skill
from loomweb.instructions.prompt import skill_message
from loomweb.instructions.reading import BODY_BYTES
from loomweb.instructions.skill_file import skill_name
from loomweb.instructions.text import one_line, tokens

# A first word with a second slash is a path.
COMMAND = re.compile(r"\s*(/[^\s/]*)(?:\s+(.*))?", re.S)
SKILL = "/skill:"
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


def events_for(text: str, instructions: Instructions) -> tuple[UserMessage, list[Event]]:
    """The message, and what the user is told of it."""
    if (command := command_in(text)) is None:
        return UserMessage(text=text), []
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
    return text if len(text) <= TITLE_LENGTH else text[: TITLE_LENGTH - 1].rstrip() + "…"
