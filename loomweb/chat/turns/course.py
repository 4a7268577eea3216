"""The course of one turn: a command or the agent, and then its end, whatever happens."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import Error

from loomweb.agent.changes import changes_in
from loomweb.agent.events import AssistantMessage, Event, Notice, Reason, ToolCall
from loomweb.agent.progress import closing_results, this_turn
from loomweb.base.errors import Refusal
from loomweb.chat.delivery.bus import bus, chat_topic, project_topic, user_topic
from loomweb.chat.delivery.news import Changed, News, Recap
from loomweb.chat.turns import slash, snapshots, states, transitions
from loomweb.chat.turns.sources import find_new_notes
from loomweb.chat.turns.transitions import TurnLost
from loomweb.chat.turns.turn import Turn
from loomweb.providers.protocol import ModelError
from loomweb.sandbox.workspace import Workspace
from loomweb.server.database import in_database, not_saved
from loomweb.trust.watching import CheckoutWatch

SNAPSHOT_TOOLS = ("bash", "write_file", "edit_file")
INTERRUPTED = "The server stopped during this turn. Send a message to go on."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    reason: Reason
    unsaid: Sequence[Event] = ()  # what is still to be logged
    tool_may_have_run: bool = False  # though its result is not in the log


async def run(turn: Turn) -> Reason:
    def hear(news: News) -> None:
        if isinstance(news, Recap):
            turn.host.live.recap()
        elif isinstance(news, Changed) and news.what != "activity":
            turn.watch.check_again()
            turn.host.sources_may_differ |= news.what == "trust"

    chat = turn.chat
    topics = chat_topic(chat.id), project_topic(chat.project_id), user_topic(chat.author_id)
    async with bus.listening(hear, *topics):
        checking = asyncio.create_task(turn.watch.keep_checking())
        try:
            outcome = await outcome_of(turn)
            await end(turn, outcome)
        finally:
            checking.cancel()
    return outcome.reason


async def outcome_of(turn: Turn) -> Outcome:
    message, chat = turn.opening.message, turn.chat
    if message is None and not states.survives_its_runner(chat):
        draft = [AssistantMessage(text=chat.draft, partial=True)] if chat.draft else []
        return Outcome("interrupted", draft, tool_may_have_run=True)
    try:
        if message and message.command:
            return Outcome(*await slash.run(message.text, turn))
        return Outcome(await turn.watch.stoppable(turn.with_the_agent))
    except (ModelError, Refusal) as error:
        return Outcome("error", [Notice(text=str(error), kind="error")])
    except Error as error:
        notice = Notice(text=not_saved(error), kind="error")
        return Outcome("error", [notice], tool_may_have_run=True)
    except TurnLost:
        raise
    except Exception as error:
        logger.exception("a turn failed")
        text = f"Loomweb failed ({type(error).__name__}). The server's log has the details."
        return Outcome("error", [Notice(text=text, kind="error")], tool_may_have_run=True)


async def end(turn: Turn, outcome: Outcome) -> None:
    host, runner = turn.host, turn.opening.runner
    events = this_turn(host.events)
    last = [*closing_results(events, crashed=outcome.tool_may_have_run), *outcome.unsaid]
    if outcome.reason == "interrupted":
        if await in_database(states.leave_if_waiting, turn.chat.id, runner):
            return
        last.append(Notice(text=INTERRUPTED, kind="warning"))
    if any(getattr(event, "edits", "") for event in events):
        workspace = Workspace(host.reach, host.narrowed, room=0)
        comparing = asyncio.to_thread(changes_in, events, workspace)
        last += await turn.watch.telling_of_a_stop(comparing, workspace.stopped)
        await find_new_notes(turn.chat, events, workspace)
    if took_snapshots(turn) and not leaves_pruning(turn):
        await snapshots.keep_within_budget(turn.chat.project_id)
    if turn.chat.checkout:  # a file tool or a slash command may have changed its sources
        await in_database(CheckoutWatch(str(turn.chat.id)).look)
    host.live.supersede()
    await in_database(transitions.end, turn.chat, runner, last, outcome.reason)


def took_snapshots(turn: Turn) -> bool:
    events = this_turn(turn.host.events)
    return any(isinstance(event, ToolCall) and event.name in SNAPSHOT_TOOLS for event in events)


def leaves_pruning(turn: Turn) -> bool:
    """Pruning can take long, so after a stop it is left to whoever ran the turn."""
    return turn.watch.ending == "stopped" and took_snapshots(turn)
