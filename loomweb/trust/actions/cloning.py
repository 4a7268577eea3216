"""Adding a project by its URL."""

import hashlib
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from filelock import FileLock

from loomweb.base.environment import real_path
from loomweb.base.errors import BadInput
from loomweb.base.git_addresses import GitAddress, git_address
from loomweb.changes.remotes import cloning
from loomweb.changes.remotes.relay import Relay, clear_abandoned, scratch_in
from loomweb.changes.remotes.running import Report
from loomweb.sandbox import launching
from loomweb.trust import store
from loomweb.trust.access import refuse_auditor
from loomweb.trust.actions.projects import added, require_free
from loomweb.trust.actions.remote_access import relay_folder, route_for
from loomweb.trust.actions.remotes import transfer
from loomweb.trust.models import Project
from loomweb.trust.places import UNFINISHED


def clones_folder() -> Path:
    if settings.PROJECT_ROOTS:
        return Path(settings.PROJECT_ROOTS[0])
    if settings.TEAM_SERVER or not os.environ.get("HOME"):
        raise BadInput("there is no folder to clone into: set LOOMWEB_PROJECT_ROOTS")
    return real_path("~/loom-projects")


def key_of(user: User, address: GitAddress) -> str:
    return hashlib.sha256(f"{user.pk} {address.url}".encode()).hexdigest()[:32]


def checked(user: User, typed: str) -> GitAddress:
    refuse_auditor(user, "add a project")
    address = git_address(typed)
    if error := launching.why_unavailable():
        raise BadInput(
            f"cloning needs a sandbox, and none works here ({error}): "
            "clone in a terminal, and add the folder"
        )
    return address


def clone(user: User, typed: str, report: Report = lambda step, percent: None) -> Project:
    """Asking twice gives one project. Nobody is given a clone that someone else's token made."""
    address = checked(user, typed)
    (locks := settings.DATA / "remotes/locks").mkdir(parents=True, exist_ok=True)
    with FileLock(locks / key_of(user, address)):
        bare = address.url.removesuffix(".git")
        spellings = [address.url] if address.scheme == "file" else [bare, f"{bare}.git"]
        own = Project.objects.filter(remote__in=spellings, memberships__user=user)
        there = next((project for project in own if not project.missing), None)
        return there or cloned(user, address, report)


def cloned(user: User, address: GitAddress, report: Report) -> Project:
    with transfer("clone", user, str(free_path(user, address)), url=address.url) as scratch:
        relay = Relay(scratch / "relay.git", route_for(user, address))
        own = f"{UNFINISHED}{key_of(user, address)}-"
        for interrupted in clones_folder().glob(f"{own}*"):
            shutil.rmtree(interrupted, ignore_errors=True)
        clear_abandoned(clones_folder(), UNFINISHED)
        with scratch_in(clones_folder(), own) as beside:
            (draft := beside / "clone").mkdir()
            cloning.clone(relay, draft, scratch, report)
            project = put_in_place(user, address, draft)
        with suppress(OSError):  # the next transfer would fetch it all again
            relay_folder(project).parent.mkdir(exist_ok=True)
            relay.folder.rename(relay_folder(project))
    return project


def free_path(user: User, address: GitAddress) -> Path:
    name = address.folder_name
    paths = (clones_folder() / (name if n == 1 else f"{name}-{n}") for n in count(1))
    taken = Project.with_removed.filter
    path = next(p for p in paths if not (os.path.lexists(p) or taken(path=str(p)).exists()))
    require_free(user, path)
    return path


def put_in_place(user: User, address: GitAddress, draft: Path) -> Project:
    # Under the lock, nobody else can add the folder before it is this person's.
    with store.locked():
        path = free_path(user, address)
        draft.rename(path)
        try:
            with transaction.atomic():
                return added(user, path, address.url)
        except BaseException:
            shutil.rmtree(path, ignore_errors=True)
            raise
