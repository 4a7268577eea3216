"""A person gives one of their secrets to one digest of an MCP server, or takes it back."""

from dataclasses import dataclass
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import QuerySet

from loomweb.accounts import mcp_secrets, vault
from loomweb.accounts.models import Secret
from loomweb.audit import chain
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Conflict, NotFound
from loomweb.base.text import storable
from loomweb.instructions.items import McpServer
from loomweb.instructions.mcp_entry import required_secrets
from loomweb.trust import checkouts, gate
from loomweb.trust.access import project_for
from loomweb.trust.models import McpAgreement, Project, Role
from loomweb.trust.signals import announce


@dataclass(frozen=True)
class Wanted:
    name: str
    required: bool
    state: Literal["unset", "unreadable", "kept", "given"]


def servers_for(user: User, project: Project, chat: str = "") -> list[McpServer]:
    """Those that ask for secrets, among what the gate lets into that chat."""
    checkout = checkouts.checkout_for(user, project, chat)
    instructions = gate.load(project.pk, chat, checkout.root if checkout else None)
    items = (*instructions.project, *instructions.own)
    return [item for item in items if isinstance(item, McpServer) and item.secrets]


def agreements_of(user: User, project: Project) -> QuerySet[McpAgreement]:
    return project.mcp_agreements.filter(secret__user=user).select_related("secret").order_by("id")


def wanted_by(user: User, project: Project, server: McpServer) -> list[Wanted]:
    kept = {secret.name: secret for secret in mcp_secrets.secrets_of(user)}
    given = {each.secret.name for each in agreements_of(user, project).filter(digest=server.digest)}

    def state(name: str) -> Literal["unset", "unreadable", "kept", "given"]:
        if name not in kept:
            return "unset"
        if not vault.is_readable(kept[name]):
            return "unreadable"
        return "given" if server.is_own or name in given else "kept"

    required = required_secrets(server)
    return [Wanted(name, name in required, state(name)) for name in server.secrets]


def give(
    user: User, project_id: int, digest: str, name: str, value: str = "", chat: str = ""
) -> int:
    """With no `value`, the one that is kept. Gives the number of other agreements that ended."""
    project = project_for(user, project_id, Role.MEMBER)
    server = next((s for s in servers_for(user, project, chat) if s.digest == digest), None)
    if server is None:
        raise Conflict("no approved server has that digest now: it may have changed, so look again")
    if name not in server.secrets:
        raise BadInput(f"{server.name} does not ask for {name[:100]!r}")
    with chain.appending():
        secret, ended = mcp_secrets.secrets_of(user).filter(name=name).first(), 0
        if secret is None or (value and not holds(secret, value)):
            secret = mcp_secrets.keep(user, name, value)
            # Another project's API_KEY must not become this one's.
            others = secret.agreements.exclude(project=project, digest=digest)
            ended = end(user, others)
        if not server.is_own:
            agreement, is_new = project.mcp_agreements.get_or_create(
                secret=secret, digest=digest, path=server.path
            )
            if is_new:
                write_down("secret.given", user, agreement)
        announce(project_id)
    return ended


def holds(secret: Secret, value: str) -> bool:
    return vault.is_readable(secret) and vault.value_of(secret) == value.strip()


def take_back(user: User, project_id: int, digest: str, name: str) -> None:
    agreements = agreements_of(user, project_for(user, project_id, Role.MEMBER))
    with chain.appending():
        ended = end(user, agreements.filter(digest=storable(digest), secret__name=storable(name)))
    if not ended:
        raise NotFound("you have not given it that secret: it may be taken back already")


def end(user: User, agreements: QuerySet[McpAgreement]) -> int:
    ended = list(agreements)
    for agreement in ended:
        write_down("secret.taken_back", user, agreement)
        agreement.delete()
        announce(agreement.project_id)
    return len(ended)


def write_down(kind: str, user: User, agreement: McpAgreement) -> None:
    label = f"{agreement.secret.name}, for {agreement.path}"
    project, digests = agreement.project.path, [agreement.digest]
    record(kind, actor=user.username, project=project, digests=digests, label=label)
