"""What the review shows of an MCP server and of its tool list."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from loomweb.base.caching import cached_property
from loomweb.base.errors import BadInput
from loomweb.instructions.findings import Finding
from loomweb.instructions.items import McpServer, McpTools
from loomweb.instructions.mcp_entry import outline_of, with_defaults
from loomweb.instructions.mcp_findings import fetcher_in
from loomweb.sandbox import hosts
from loomweb.trust.mcp_reports import origin_of
from loomweb.trust.mirror import Assessment
from loomweb.trust.models import McpReport

ESCAPE = re.compile(r"\\(?:u....|.)")


def launch_of(server: McpServer) -> str:
    """Nobody has published a global server's entry, and each member sees the Secrets page."""
    server = outline_of(server) if server.is_own else server
    return server.url or shlex.join(server.command)


def host_of(server: McpServer) -> str:
    """As the allowed hosts would list it. Empty if the address names none that is fixed."""
    try:
        address = urlsplit(with_defaults(server.url))
        port = address.port or (80 if address.scheme == "http" else 443)
        name = address.hostname or ""
        return hosts.checked(f"[{name}]:{port}" if ":" in name else f"{name}:{port}")
    except (ValueError, BadInput):
        return ""


@dataclass(frozen=True)
class ServerReview:
    server: McpServer
    assessment: Assessment
    standing: frozenset[str]  # the digests that load where the reviewer came from

    @property
    def launch(self) -> str:
        return launch_of(self.server)

    @property
    def settings(self) -> list[tuple[str, str]]:
        return [*self.server.environment.items(), *self.server.headers.items()]

    @property
    def pinned(self) -> list[str]:
        return [f.path for f in self.server.files if not f.path.startswith(self.server.path)]

    def findings(self) -> Iterator[Finding]:
        host, path = host_of(self.server), self.server.path
        allowed = self.assessment.project.allowed_hosts
        if self.server.url and not host:
            yield Finding("asks", "its address names no fixed host; only allowed hosts work", path)
        elif host and not hosts.covers(allowed, host):
            yield Finding("asks", f"{host} is not an allowed host yet: see Commands", path)
        elif not allowed and (fetcher := fetcher_in(self.server)):
            message = f"{fetcher} can fetch nothing until a host is allowed: see Commands"
            yield Finding("asks", message, path)

    @cached_property
    def report(self) -> McpReport | None:
        """Its last state and log, for as long as no tool list of it is approved."""
        if self.has_approved_tools:
            return None
        project, digest = self.assessment.project, self.server.digest
        reports = project.mcp_reports.filter(server_digest=digest, origin=origin_of(self.server))
        return reports.exclude(state="", log="").defer("tools").first()

    @cached_property
    def has_approved_tools(self) -> bool:
        lists = (item for item in self.assessment.offer.items if isinstance(item, McpTools))
        return any(t.name == self.server.name and t.digest in self.standing for t in lists)


def tools_shown(item: McpTools) -> Iterator[tuple[str, str, str]]:
    """Each one's name, description and schema. A control character is no longer an escape."""
    for tool in item.tools:
        schema = json.dumps(tool.parameters, indent=2, ensure_ascii=False)
        yield tool.name, tool.description, ESCAPE.sub(unescaped, schema)


def unescaped(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if escape[0][1] in "ubfr" else escape[0]
