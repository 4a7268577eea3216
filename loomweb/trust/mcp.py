"""What the code that runs MCP servers tells the gate, and asks of it."""

from contextlib import suppress

from django.contrib.auth.models import User
from django.db import transaction

from loomweb.accounts import vault
from loomweb.accounts.models import Secret
from loomweb.base.errors import NotFound
from loomweb.base.text import storable
from loomweb.instructions.items import McpServer, McpTools
from loomweb.server.database import one_writer
from loomweb.trust import checkouts, mirror
from loomweb.trust.coverage import is_within
from loomweb.trust.mcp_reports import origin_of, reported_lists
from loomweb.trust.models import CheckoutRoot, McpAgreement, McpReport, Project
from loomweb.trust.signals import announce

KEPT_REPORTS = 200  # of one project
STATE_LENGTH = 1000
LOG_LENGTH = 16_000


def report_tools(project_id: int, server: McpServer, tools: McpTools) -> None:
    """Puts the list up for review, unless the server is the user's own. Use no transaction."""
    row = server.digest, origin_of(server), tools.digest
    if server.is_own or row in reported_lists(project_id):
        return
    save_report(project_id, server, tools_digest=tools.digest, tools=tools.body)
    with suppress(NotFound):
        found = mirror.assess(project_id)
        for checkout in checkouts_holding(found.project, server):
            checkouts.assess(found, checkout)
    announce(project_id)


def report_log(project_id: int, server: McpServer, state: str, log: str) -> None:
    """Secrets must be masked already. The end of the log is kept."""
    if not server.is_own:
        state, log = storable(state[:STATE_LENGTH]), storable(log[-LOG_LENGTH:])
        save_report(project_id, server, state=state, log=log)


def save_report(project_id: int, server: McpServer, **fields: str) -> None:
    reports = McpReport.objects.filter(project=project_id)
    with one_writer(), transaction.atomic():
        _, is_new = reports.update_or_create(
            fields, project_id=project_id, server_digest=server.digest, origin=origin_of(server)
        )
        if is_new:
            oldest = reports.order_by("-at").values_list("id", flat=True)[KEPT_REPORTS:]
            reports.filter(id__in=list(oldest)).delete()


def values_for(user: User, server: McpServer) -> dict[str, str]:
    """Raises `vault.Unreadable` for a secret that this server's key cannot decrypt."""
    if not server.secrets:
        return {}
    secrets = user.secrets.filter(kind=Secret.Kind.MCP, name__in=server.secrets)
    if server.is_own:
        return {secret.name: vault.value_of(secret) for secret in secrets}
    agreements = McpAgreement.objects.filter(secret__in=secrets, digest=server.digest)
    return {
        each.secret.name: vault.value_of(each.secret)
        for each in agreements.select_related("secret", "project")
        if is_offered_in(each.project, server)
    }


def is_offered_in(project: Project, server: McpServer) -> bool:
    """Another project can copy an entry, and have it run other code."""
    in_place = is_within(server.files[0].origin, project.path)
    return not project.removed and (in_place or bool(checkouts_holding(project, server)))


def checkouts_holding(project: Project, server: McpServer) -> list[CheckoutRoot]:
    origin = server.files[0].origin
    return [each for each in project.checkouts.all() if is_within(origin, str(each.root))]
