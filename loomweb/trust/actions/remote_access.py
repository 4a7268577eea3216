"""Which remotes a person may reach, and with what."""

import hashlib
import os
import socket
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from loomweb.accounts import vault
from loomweb.accounts.actions import OWNER
from loomweb.accounts.git_settings import tokens_of
from loomweb.base.addresses import is_public
from loomweb.base.errors import BadInput, NotAllowed
from loomweb.base.git_addresses import GitAddress
from loomweb.base.paths import tidied
from loomweb.changes.remotes.route import Route
from loomweb.trust.access import projects_of
from loomweb.trust.actions.projects import require_free
from loomweb.trust.models import Project
from loomweb.trust.places import project_path, relays_of, server_folders


def route_for(user: User, address: GitAddress) -> Route:
    """Asked for every transfer, since memberships, links and names change."""
    if address.scheme == "file":
        return local_route(user, address)
    own_setup = not settings.TEAM_SERVER and user.username == OWNER
    if address.scheme == "ssh" and not own_setup:
        raise NotAllowed(
            "ssh would use the server's own keys, which are not yours: "
            "use the https URL, with a token on the Account page"
        )
    is_free = not settings.TEAM_SERVER or address.host in settings.GIT_HOSTS
    pinned = () if is_free else public_addresses(address)
    secret = tokens_of(user).filter(name=address.host).first()
    if secret and address.may_carry_a_token:
        return Route(address, secret.login, vault.value_of(secret), own_setup, pinned)
    return Route(address, own_setup=own_setup, pinned=pinned)


def local_route(user: User, address: GitAddress) -> Route:
    """To a folder that the person could add as a project, or that is in one of theirs."""
    path, own = project_path(address.path), projects_of(user)
    projects = list(Project.objects.all())
    if path != through_outer_links(Path(tidied(address.path)), {each.root for each in projects}):
        raise NotAllowed(
            f"{address.url} leads through a link in a project, which a command could point "
            "at another repository: give the repository's real path"
        )
    around = [project for project in projects if path.is_relative_to(project.root)]
    if not around:
        require_free(user, path)
    elif max(around, key=lambda project: len(project.path)) not in own:
        raise NotAllowed(f"{path} is in someone else's project: ask an approver to add you")
    others = [project.root for project in Project.objects.exclude(pk__in=own)]
    inside = [root for root in others if root.is_relative_to(path)]
    return Route(address, local=path, hidden=(*server_folders(), *inside))


def through_outer_links(path: Path, roots: set[Path]) -> Path:
    """Follows only the links that are in none of `roots`."""
    here = Path("/")
    for part in path.parts[1:]:
        here = Path(os.path.normpath(here / part))
        if roots.isdisjoint(here.parents) and here.is_symlink():
            here = through_outer_links(here.parent / here.readlink(), roots)
    return here


def public_addresses(address: GitAddress) -> tuple[str, ...]:
    try:
        found = socket.getaddrinfo(address.hostname, address.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        found = []
    places = tuple(dict.fromkeys(str(entry[4][0]) for entry in found))
    # One answer for both, so that nobody learns which private names exist.
    if not places or not all(map(is_public, places)):
        raise BadInput(
            f"{address.host} is not on the public internet: check the spelling, "
            "or ask an admin to add it to LOOMWEB_GIT_HOSTS"
        )
    return places


def relay_folder(project: Project) -> Path:
    """Named for the address, so that what came from one remote can never reach another."""
    return relays_of(project.pk) / f"{hashlib.sha256(project.remote.encode()).hexdigest()[:32]}.git"
