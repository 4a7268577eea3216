"""Adds to an offer the tool lists that its MCP servers have reported."""

from collections import OrderedDict
from threading import Lock
from typing import Any

from django.db.models import QuerySet

from loomweb.instructions.assembly import holding
from loomweb.instructions.items import McpServer, McpTools, Offer
from loomweb.instructions.mcp_tools import tools_from
from loomweb.instructions.reading import digest_of
from loomweb.server.prepared import prepared
from loomweb.trust.models import McpReport

CACHED_LISTS = 64

parsed: OrderedDict[tuple[str, str], McpTools] = OrderedDict()
lock = Lock()


@prepared
def reported_lists(project_id: int) -> QuerySet[Any, tuple[str, str, str]]:
    reports = McpReport.objects.filter(project=project_id).exclude(tools_digest="")
    return reports.order_by("id").values_list("server_digest", "origin", "tools_digest")


def origin_of(server: McpServer) -> str:
    return digest_of(server.files[0].origin.encode(errors="surrogateescape"))


def with_reported_tools(project_id: int, offer: Offer) -> Offer:
    """What a server said in this very directory counts before what it said in a copy."""
    servers = [item for item in offer.items if isinstance(item, McpServer)]
    rows, lists = reported_lists(project_id) if servers else [], []
    for server in servers:
        if said := {origin: tools for digest, origin, tools in rows if digest == server.digest}:
            lists.append(list_of(server, said.get(origin_of(server)) or next(iter(said.values()))))
    return holding(offer, [*offer.items, *filter(None, lists)]) if lists else offer


def list_of(server: McpServer, digest: str) -> McpTools | None:
    """None if a newer report has just replaced it."""
    key = digest, server.files[0].origin
    if known := parsed.get(key):
        return known
    body = McpReport.objects.filter(tools_digest=digest).values_list("tools", flat=True).first()
    if body is None:
        return None
    with lock:
        item = parsed[key] = tools_from(server, body)
        if len(parsed) > CACHED_LISTS:
            parsed.popitem(last=False)
    return item
