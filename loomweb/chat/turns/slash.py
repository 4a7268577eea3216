"""Finds a slash command and runs it. chat/commands.py has the built-in ones."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from loomweb.agent.events import Event, Notice, Reason
from loomweb.chat.turns.messages import BUILT_IN, command_in, skill_named_by
from loomweb.chat.turns.turn import Turn

Handler = Callable[[Turn, str], Awaitable[list[Event]]]


@dataclass(frozen=True)
class SlashCommand:
    name: str
    hint: str
    description: str
    run: Handler


COMMANDS: dict[str, SlashCommand] = {}


def command(name: str, description: str, hint: str = "") -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        COMMANDS[name] = SlashCommand(name, hint, description, handler)
        BUILT_IN.add(name)
        return handler

    return register


async def run(text: str, turn: Turn) -> tuple[Reason, list[Event]]:
    typed = command_in(text)
    assert typed
    await turn.host.instructions()  # refuses an author who lost access while this was queued
    if known := COMMANDS.get(typed.name.lower()):
        said = await known.run(turn, typed.argument)
        return ("stopped" if turn.watch.has_cut_work else "done"), said
    unknown = f'unknown command "{typed.name[:80]}" — try /help'
    why = why_not_loaded(skill_named_by(typed), turn) or unknown
    return "done", [Notice(text=why, kind="warning")]


def why_not_loaded(name: str, turn: Turn) -> str:
    """An unapproved skill gets the answer of one that does not exist."""
    if name not in turn.host.narrowed.all_skills:
        return ""
    if name not in turn.host.narrowed.skills:
        return f"skill {name} is switched off in this chat"
    return f"skill {name} is for the model alone to load"
