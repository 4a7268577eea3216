"""Runs a stdio server as a job runs, but with a home, caches and a network of its own."""

import asyncio
import os
import shlex
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from loomweb.agent.mcp.connection import Connection
from loomweb.agent.mcp.limits import MESSAGE_BYTES, Fault
from loomweb.agent.running import guard_for
from loomweb.base.programs import program
from loomweb.instructions.items import McpServer
from loomweb.sandbox import launching
from loomweb.sandbox.breaches import stopped_on_a_breach
from loomweb.sandbox.launching import Launch
from loomweb.sandbox.network.private import joined

# When the pipe from Loomweb closes, this kills the process group. Stdin is the protocol's.
WATCHDOG = '(read _ <&{0}; kill -KILL 0) </dev/null >/dev/null 2>&1 & exec "$@" {0}<&-'
# The entry is unpacked only inside the sandbox. Outside, a variable such as LD_PRELOAD would act
# on programs that are not confined, and a secret among the arguments would show in `ps`.
PACKED = "LOOMWEB_MCP_ENTRY"
UNPACK = f'entry=${PACKED}; unset {PACKED}; eval "$entry"'
ENDING_SECONDS = 2


@asynccontextmanager
async def sandboxed(server: McpServer, connection: Connection) -> AsyncIterator[Process]:
    """`server` has its secrets filled in."""
    workspace = connection.workspace
    if why := await asyncio.to_thread(launching.why_unavailable):
        raise Fault(f"it needs a sandbox, and none works here ({why})")
    guard = await asyncio.to_thread(guard_for, workspace)
    launch = await asyncio.to_thread(launching.launch, workspace, workspace.root, True, False)
    try:
        async with joined(workspace.reach) as link, stopped_on_a_breach(connection, guard):
            connection.ticket = link.ticket
            if link.why_none:
                connection.log.note(f"it can reach no host: {link.why_none}")
            async with started(server, link.around(launch)) as process:
                yield process
    finally:
        for note in await asyncio.to_thread(guard.put_back) if guard else ():
            connection.log.note(note)


def packed(server: McpServer) -> str:
    exports = (shlex.join(["export", "--", f"{k}={v}"]) for k, v in server.environment.items())
    return "\n".join([*exports, shlex.join(["exec", "--", *server.command])])


@asynccontextmanager
async def started(server: McpServer, launch: Launch) -> AsyncIterator[Process]:
    bash = [program("bash"), "--norc", "-c"]
    lifeline, holding = os.pipe()
    with open(holding, "wb") as held:
        try:
            process = await asyncio.create_subprocess_exec(
                *[*bash, WATCHDOG.format(lifeline), "sh", *launch.prefix, *bash, UNPACK, "sh"],
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                pass_fds=[lifeline],
                limit=MESSAGE_BYTES,
                cwd=launch.folder,
                env=launch.environment | {PACKED: packed(server)},
                start_new_session=True,
            )
        finally:
            os.close(lifeline)
        # The watchdog may hold copies of the pipes, which must close when the server exits.
        exited = asyncio.ensure_future(process.wait())
        exited.add_done_callback(lambda _: held.close())
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                if not exited.done():
                    os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):
                # Its pipes close only once the last process in the sandbox is gone.
                await asyncio.wait_for(process.communicate(b""), ENDING_SECONDS)
