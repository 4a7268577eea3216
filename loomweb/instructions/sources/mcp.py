"""Each server of `.mcp.json`, or of the user's own `mcp.json`."""

from collections.abc import Iterator

from loomweb.instructions.disk import Unusable
from loomweb.instructions.items import McpServer
from loomweb.instructions.mcp_entry import FILE_BYTES, entries_in, server_from
from loomweb.instructions.mcp_pins import with_pins
from loomweb.instructions.reading import Reading, Source


def read(reading: Reading) -> Iterator[McpServer]:
    file = "mcp.json" if reading.choices.is_own else ".mcp.json"
    with reading.noting_problems(file):
        if (place := reading.locate(file)) is None:
            return
        if (found := reading.disk.read(place.real, FILE_BYTES)) is None:
            raise Unusable(f"it may hold {FILE_BYTES >> 20} MiB")
        for name, entry in entries_in(found[0]).items():
            with reading.noting_problems(path := f"{file}#{name[:80]}"):
                server = server_from(name, entry, path, str(place.real))
                yield server if server.is_own else with_pins(reading, server)


SOURCE = Source(
    "mcp", "MCP server", "started in the sandbox or connected to; its tools are reviewed next", read
)
