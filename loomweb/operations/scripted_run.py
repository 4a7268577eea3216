"""One turn with no browser, through the same gates and into the same log."""

import asyncio
import json
import signal
import sys
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from loomweb.agent import events
from loomweb.agent.progress import this_turn
from loomweb.agent.toolbox import tools_for
from loomweb.agent.tools.submit import result_in
from loomweb.base.errors import Refusal
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Appended, News
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat
from loomweb.chat.turns import course, presence, snapshots, transitions
from loomweb.chat.turns.jobs.keeping import keeper
from loomweb.chat.turns.mcp import keeping as mcp
from loomweb.chat.turns.turn import Turn
from loomweb.chat.turns.unattended import UnattendedHost
from loomweb.instructions.hidden import made_visible
from loomweb.server.database import in_database

Schema = Mapping[str, Any]


class Printer:
    """Stdout has the answer alone: the replies, the result, or the events."""

    def __init__(self, as_json: bool, has_result: bool) -> None:
        self.as_json, self.has_result = as_json, has_result
        self.failure = ""

    def hear(self, news: News) -> None:
        if not isinstance(news, Appended):
            return
        if self.as_json:
            print(json.dumps(json.loads(news.frame)), flush=True)
        match event := Logged(*news).event():
            case events.AssistantMessage() if event.text and not (self.as_json or self.has_result):
                print(for_a_terminal(event.text) if sys.stdout.isatty() else event.text, flush=True)
            case events.Notice(kind="error"):
                self.failure = event.text
            case events.Notice():
                print(for_a_terminal(event.text), file=sys.stderr)
            case events.PermissionAnswer(answer="deny"):
                print(f"denied: {event.note}", file=sys.stderr)


def for_a_terminal(text: str) -> str:
    return "\n".join(map(made_visible, text.splitlines()))


async def run_once(
    chat: Chat, prompt: str, allowed: Collection[str], schema: Schema | None, as_json: bool
) -> None:
    bus.loop = loop = asyncio.get_running_loop()
    printer = Printer(as_json, has_result=schema is not None)
    async with bus.listening(printer.hear, chat_topic(chat.id)):
        opening = await in_database(transitions.begin, chat.id, presence.new_token(), prompt)
        assert opening
        turn = Turn(opening, partial(UnattendedHost, allowed=allowed, tools=tools_for(schema)))
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, turn.watch.end_early, "stopped")
        try:
            reason = await course.run(turn)
        finally:
            why = "`loomweb run` exited"
            await asyncio.gather(keeper.close(why), mcp.close_all(why))
    if course.leaves_pruning(turn):
        await snapshots.keep_within_budget(chat.project_id)
    if schema is not None and (accepted := accepted_call(turn)):
        result = result_in(accepted.arguments, schema)
        print(json.dumps({"type": "result", "result": result} if as_json else result))
    elif reason != "done":
        raise Refusal(made_visible(printer.failure) or f"the turn ended early: {reason}")
    elif schema is not None:
        raise Refusal("the model finished without submitting a result that fits the schema")


def accepted_call(turn: Turn) -> events.ToolCall | None:
    logged = this_turn(turn.host.events)
    accepted = {e.call for e in logged if isinstance(e, events.ToolResult) and e.closes}
    return next((e for e in logged if isinstance(e, events.ToolCall) and e.call in accepted), None)
