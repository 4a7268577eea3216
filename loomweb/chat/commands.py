"""The built-in slash commands. A new one is a function with `@command`."""

import asyncio
from collections.abc import Callable

from loomweb.agent import undoing
from loomweb.agent.context.compaction import compact
from loomweb.agent.context.history import request_tokens
from loomweb.agent.context.requests import described, request_for
from loomweb.agent.events import Cleared, Event, Notice, Reason, Usage
from loomweb.agent.mcp.menu import menu_of
from loomweb.base.errors import BadInput, NotAllowed
from loomweb.base.text import shortened
from loomweb.chat import actions, model_survey
from loomweb.chat.access import chats_of
from loomweb.chat.turns import snapshots
from loomweb.chat.turns.messages import RETRY, SKILL, usual_spelling
from loomweb.chat.turns.setup import require_checkout
from loomweb.chat.turns.slash import COMMANDS as COMMANDS
from loomweb.chat.turns.slash import Handler as Handler
from loomweb.chat.turns.slash import SlashCommand as SlashCommand
from loomweb.chat.turns.slash import command as command
from loomweb.chat.turns.slash import run as run
from loomweb.chat.turns.slash import why_not_loaded as why_not_loaded
from loomweb.chat.turns.turn import Turn
from loomweb.instructions.notices import context_line, warnings_for
from loomweb.providers.protocol import Abilities, ModelError
from loomweb.sandbox.stopping import Stopped
from loomweb.sandbox.workspace import ToolError, Workspace
from loomweb.server.database import in_database
from loomweb.trust.access import role_of
from loomweb.trust.models import Role

ASSUMED = Abilities(context=32768)  # for /context while the model is down
RESUMABLE = 20  # chats that /resume lists
MODELS = 100  # that /model lists of each server


def output(*lines: str) -> list[Event]:
    return [Notice(text="\n".join(lines), kind="output")]


@command("/help", "list the commands and skills")
async def show_help(turn: Turn, argument: str) -> list[Event]:
    skills = [skill for skill in turn.host.narrowed.skills.values() if skill.user_invocable]
    rows = [(f"{c.name} {c.hint}".strip(), c.description) for c in COMMANDS.values()]
    width = max(len(usage) for usage, _ in rows)
    if any(skill.source != "commands" for skill in skills):
        rows.append(("/NAME", f"short for {SKILL}NAME, unless the name is one of those above"))
    for skill in sorted(skills, key=lambda skill: skill.source != "commands"):
        usage = f"{usual_spelling(skill)} {skill.argument_hint}".strip()
        rows.append((usage, shortened(skill.description, 200)))
    overflow = "\n" + " " * width
    lines = [f"{usage:<{width}}{overflow if usage[width:] else ''}  {does}" for usage, does in rows]
    return [Notice(text="\n".join(lines), kind="output", rows=tuple(rows))]


@command("/clear", "have the model forget this chat so far")
async def clear(turn: Turn, argument: str) -> list[Event]:
    return [Cleared(), Notice(text="Cleared: the model no longer sees what came before.")]


@command("/compact", "replace the history with a summary")
async def compact_history(turn: Turn, argument: str) -> list[Event]:
    said: list[Event] = []

    async def work() -> Reason:
        model, before = await turn.host.model(), len(turn.host.events)
        if await compact(turn.host, model, recent=None):
            context = (await model.abilities()).context
            request = request_for(turn.host.events, turn.host.narrowed, turn.host.tools, context)
            said.append(Usage(tokens=request_tokens(request), context=context))
            said.append(Notice(text=f"Compacted to ~{request_tokens(request):,} tokens."))
        elif len(turn.host.events) == before:
            said.append(Notice(text="There is nothing to compact yet."))
        return "done"

    await turn.watch.stoppable(work)
    return said


@command("/context", "show what the model will be sent")
async def show_context(turn: Turn, argument: str) -> list[Event]:
    instructions = await turn.host.instructions()
    lines = [context_line(instructions), *warnings_for(instructions)]
    try:
        abilities = await (await turn.host.model()).abilities()
    except ModelError as error:
        abilities = ASSUMED
        lines.append(f"The context's size is assumed. {error}")
    tools = turn.host.tools if abilities.tools else {}
    events, context, files = turn.host.events, abilities.context, turn.host.reach.attachments
    menu = await menu_of(turn.host.mcp if tools else None, events, context)
    return output(*lines, described(events, instructions, tools, context, menu, files))


@command(RETRY, "try again a turn that did not finish")
async def retry(turn: Turn, argument: str) -> list[Event]:
    """Runs only if no turn is unfinished. Otherwise `events_for` sends that turn's message."""
    return [Notice(text="There is no unfinished turn to try again.")]


@command("/undo", "take back the last turn's changes to files")
async def undo(turn: Turn, argument: str) -> list[Event]:
    return await take_back(turn, undoing.undo, argument, "undone")


@command("/redo", "bring back what the last undo replaced")
async def redo(turn: Turn, argument: str) -> list[Event]:
    return await take_back(turn, undoing.redo, argument, "redone")


async def take_back(
    turn: Turn, action: Callable[..., list[Event]], name: str, done: str
) -> list[Event]:
    if await turn.read_only():
        raise NotAllowed(f"Nothing was {done}: this chat is read-only. Switch that off first.")
    require_checkout(turn.chat)
    is_approver = await in_database(role_of, turn.chat.author, turn.chat.project) == Role.APPROVER
    events = await in_database(snapshots.turn_events, turn.chat)
    workspace = Workspace(turn.host.reach, turn.host.narrowed, room=0)

    async def act() -> list[Event]:
        async with turn.host.command_running():  # what comes back may be a command's writing
            return await asyncio.to_thread(action, name, events, workspace, is_approver)

    try:  # after a stop too, the log must say what was done by then
        return await turn.watch.telling_of_a_stop(act(), workspace.stopped)
    except Stopped:
        return [Notice(text=f"Stopped before anything was {done}.")]
    except (ToolError, OSError) as error:
        raise BadInput(f"It could not be {done}: {error}.") from error


@command("/fork", "go on in a copy of this chat")
async def fork(turn: Turn, argument: str) -> list[Event]:
    copy = await in_database(actions.fork, turn.chat.author, turn.chat.id, turn.chat.last_seq)
    return [Notice(text=f"Forked to chat {copy.id}", link=copy.get_absolute_url())]


@command("/resume", "find an earlier chat", "[words]")
async def resume(turn: Turn, words: str) -> list[Event]:
    others = chats_of(turn.chat.author_id, words).exclude(id=turn.chat.id).exclude(title="")
    found = await in_database(lambda: list(others[: RESUMABLE + 1]))
    lines = [f"{chat.updated:%Y-%m-%d}  {chat.title}  {chat.get_absolute_url()}" for chat in found]
    if lines[RESUMABLE:]:
        lines[RESUMABLE] = "There are more: add words to narrow the search."
    return [Notice(text="\n".join(lines) or "No other chat was found.", kind="private")]


@command("/add-dir", "let the tools read another folder", "PATH")
async def add_dir(turn: Turn, path: str) -> list[Event]:
    if not path:
        return output(*turn.chat.added_dirs or ["No folder is added. Type /add-dir PATH."])
    folder = await in_database(actions.add_dir, turn.chat, path)
    text = f"The tools may now read {folder}. It adds no instructions and no skills."
    return [Notice(text=f"{text} The chat's settings can remove it.")]


@command("/model", "show the models, or change this chat's", "[provider:name]")
async def choose_model(turn: Turn, name: str) -> list[Event]:
    if name:
        chat = await in_database(actions.configure, turn.chat.author, turn.chat.id, model=name)
        state = await model_survey.state_of(chat.model, chat.author_id)
        text = f"This chat now uses {state.name}{state.on_key}. {state.trouble}".strip()
        return [Notice(text=text, kind="warning" if state.trouble else "info")]
    state = await model_survey.state_of(turn.opening.model, turn.chat.author_id)
    lines = [f"This chat uses {state.name or 'no model'}{state.on_key}. {state.trouble}".strip()]
    for source in await model_survey.sources(turn.chat.author_id):
        lines += [f"/model {name}" for name in list(source.sizes)[:MODELS]]
        if len(source.sizes) > MODELS:
            lines.append(f"The Models page has the rest of {source.title}.")
    return output(*lines)


@command("/effort", "show or set how much the model reasons", "[level]")
async def set_effort(turn: Turn, level: str) -> list[Event]:
    if not level:
        now = turn.host.effort or actions.DEFAULT_EFFORT
        return [Notice(text=f"The reasoning effort is {now}. The levels are {actions.LEVELS}.")]
    chat = await in_database(actions.configure, turn.chat.author, turn.chat.id, effort=level)
    return [Notice(text=f"The reasoning effort is now {chat.effort or actions.DEFAULT_EFFORT}.")]
