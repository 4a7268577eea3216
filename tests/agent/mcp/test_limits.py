import asyncio
import threading
from contextlib import suppress

import pytest

from loomweb.agent.mcp import connection, listing, running, session
from loomweb.agent.repairs.values import MOST_CHOICES, choices
from loomweb.instructions.approved import Instructions
from loomweb.instructions.mcp_entry import server_from
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import ToolError, Workspace
from tests.support.files import lay_out
from tests.support.mcp import Crier


@pytest.mark.parametrize(
    ("module", "limit", "why"),
    [
        (session, "START_SECONDS", "of its start"),
        (listing, "LIST_SECONDS", "did not list its tools"),
        (connection, "CALL_SECONDS", "did not answer a call"),
    ],
)
async def test_a_server_that_hangs_is_ended(sandboxed, root, monkeypatch, module, limit, why):
    monkeypatch.setattr(module, limit, 0.5)
    crier = Crier(listing="hang" if module is listing else "")
    lay_out(root, crier.files | ({"server.py": "input(); input()"} if module is session else {}))
    workspace = Workspace(Reach(root, root.parent / "snapshots"), Instructions(root), room=0)
    server = server_from("crier", crier.entry, ".mcp.json#crier", "")
    run = asyncio.create_task(running.run(held := connection.Connection(server, {}, workspace)))
    await held.settled.wait()
    with suppress(ToolError):
        if held.said:
            await held.call("shout", {"how": "hang"}, threading.Event())
    await run
    assert held.failed and why in held.why and not crier.lives()


def test_a_schema_that_refers_to_itself_many_times_has_a_bounded_reading():
    schema = {"anyOf": [{"$ref": "#"}] * 1000}
    assert len(choices(schema, schema)) == MOST_CHOICES
