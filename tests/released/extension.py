"""A tool, a provider and commands, as another package wrote them against release 0.1.0.

It runs as the `loomweb` command does. Change it only in ways that the release could run too.
"""
# ruff: noqa: E402

import json
import os
from dataclasses import replace

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "loomweb.settings"
django.setup()

from loomweb.agent.workspace import Workspace

from loomweb.agent.events import Notice
from loomweb.agent.tool import Input, Output, Preview, Tool
from loomweb.agent.toolbox import STANDARD
from loomweb.chat.commands import command
from loomweb.cli import main
from loomweb.providers.catalog import PROVIDERS
from loomweb.providers.protocol import Abilities, Call, Finished, Text


class CountLines(Input):
    path: str


async def count_lines(arguments, workspace):
    assert workspace.readable(arguments.path).parent == workspace.reach.root == workspace.root
    assert workspace.room and not workspace.instructions.cause and not workspace.stopped.is_set()
    workspace.show("counting")
    served = workspace.read(arguments.path)
    return Output(text=str(served.file.content.count(b"\n")), digests=served.digests)


def preview(arguments, workspace):
    return Preview(f"Count {workspace.shown(workspace.absolute(arguments.path))}")


STANDARD.append(Tool("count_lines", "Count lines.", CountLines, count_lines, preview=preview))


class Counter:
    name = "counter:one"

    async def abilities(self, fresh=False):
        return Abilities(32768)

    async def stream(self, request):
        if request.messages and request.messages[-1].role == "tool":
            can_submit = any(tool.name == "submit_result" for tool in request.tools)
            yield Text(f"lines: {request.messages[-1].text}, can submit: {can_submit}")
            yield Finished()
        else:
            yield Finished((Call("1", "count_lines", {"path": "notes.txt"}),))


PROVIDERS["counter"] = lambda model, context, folder: Counter()


@command("/facts", "show what a turn gives")
async def facts(turn, argument):
    async def work():
        turn.stream("text", "working")
        await turn.emit(Notice(text="worked"))
        return "done"

    workspace = Workspace(turn.reach, turn.narrowed, room=0)
    found = {
        "argument": argument,
        "reason": await turn.stoppable(work),
        "ending": turn.ending,
        "last": turn.events[-1].text,
        "first": turn.opening.history.events[0].text,
        "author": turn.chat.author.username,
        "model": (await turn.model()).name,
        "skills": list((await turn.instructions()).skills),
        "read_only": await turn.read_only(),
        "granted": await turn.granted("bash"),
        "schema": turn.output_schema,
        "notes": workspace.read("notes.txt").file.content.decode(),
    }
    return [Notice(text=json.dumps(found))]


@command("/agent", "run the agent on other terms")
async def agent(turn, argument):
    turn.output_schema = {"type": "object"}
    turn.reach = replace(turn.reach, root=turn.reach.root / argument)
    await turn.stoppable(turn.with_the_agent)
    return []


main()
