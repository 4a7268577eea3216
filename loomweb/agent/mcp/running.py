"""Runs a connection from its start to its end. Only here is the SDK first imported."""

import asyncio
import logging
from importlib import import_module

from loomweb.agent.mcp.connection import Connection
from loomweb.agent.mcp.limits import Fault
from loomweb.base.errors import Refusal
from loomweb.instructions.mcp_entry import filled

logger = logging.getLogger(__name__)


async def run(connection: Connection) -> None:
    """Whatever ends it, `connection.why` says so afterwards."""
    try:
        server = filled(connection.server, connection.values)
        # In a thread, since it takes a second or more.
        await asyncio.to_thread(import_module, "loomweb.agent.mcp.session")
        from loomweb.agent.mcp.session import converse

        if not connection.why:
            await converse(server, connection)
    except (Fault, Refusal) as error:
        connection.stop(str(error).rstrip("."), failed=True)
    except OSError as error:
        connection.stop(f"it could not start ({error.strerror})", failed=True)
    except Exception:
        if not connection.why:  # or it only follows from that
            logger.exception("an MCP connection failed")
        connection.stop("the connection failed, and Loomweb's log has the details", failed=True)
