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
# The names of Loomweb's commands and other packages', which slash.py adds as they register.
BUILT_IN: set[str] = set()


class Command(NamedTuple):
    name: str
    argument: str


def command_in(text: str) -> Command | None:
    match = COMMAND.fullmatch(text)
    return Command(match[1], (match[2] or "").strip()) if match else None


def skill_named_by(command: Command) -> str:
    """`/NAME` is short for `/skill:NAME`, unless a built-in has that name."""
    typed = command.name.lower()
    return "" if typed in BUILT_IN else skill_name(typed.removeprefix(SKILL).removeprefix("/"))


def usual_spelling(skill: Skill) -> str:
    """How it is listed. A skill answers to the short form too."""
    is_short = skill.source == "commands" and f"/{skill.name}" not in BUILT_IN
    return f"{'/' if is_short else SKILL}{skill.name}"


def skill_for(command: Command, instructions: Instructions) -> Skill | None:
    skill = instructions.skills.get(skill_named_by(command))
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
        again = {} if message.command else {"retry": True, "attachments": failed.attachments}
        return message.model_copy(update=again), []
    if (skill := skill_for(command, instructions)) is None:
        return UserMessage(text=text, command=True), []
    expanded = skill_message(skill, command.argument, instructions.root)
    digests = tuple(instructions.digests & {skill.digest})
    notices: list[Event] = [
        Notice(text=f"skill {skill.name} loaded into context (~{tokens(expanded)} tok)")
    ]
    if skill.cut:
        notices.append(Notice(text=f"its text was cut at {BODY_BYTES // 1024} KiB", kind="warning"))
    own = instructions.global_contents([skill])
    message = UserMessage(
        text=text, skill=skill.name, expanded=expanded, digests=digests, global_contents=own
    )
    return message, notices


def title_from(message: UserMessage) -> str:
    text = one_line(message.text[:1000]) or ", ".join(each.name for each in message.attachments)
    if message.skill:
        text = text.removeprefix(SKILL).removeprefix("/")
    return shortened(text, TITLE_LENGTH)
