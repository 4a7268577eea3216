"""Setting a project's remote, and bringing in that remote's new commits."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from filelock import FileLock

from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Conflict
from loomweb.base.git_addresses import git_address
from loomweb.base.nofollow import open_file
from loomweb.base.wording import counted
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.remotes import updating
from loomweb.changes.remotes.relay import Relay
from loomweb.sandbox.git_config import settings_in
from loomweb.sandbox.git_files import git_folders, is_mountable
from loomweb.sandbox.guard import Guard
from loomweb.trust.access import project_for, projects_of, refuse_library, require_manager
from loomweb.trust.actions import library_sources
from loomweb.trust.actions.remote_access import route_for
from loomweb.trust.actions.remotes import relay_for, require_remote, scratch_folder, transfer
from loomweb.trust.mirror import changing
from loomweb.trust.models import Project, Role
from loomweb.trust.own import own_offer
from loomweb.trust.places import relays_of, server_folders
from loomweb.trust.watching import commands_may_write

CONFIG_BYTES = 1024 * 1024


def origin_of(project: Project) -> str:
    """What the repository's own configuration names. It is only ever offered to a person."""
    with suppress(OSError, BadInput), open_file(project.root / ".git/config") as file:
        named = dict(settings_in(file.read(CONFIG_BYTES))).get("remote.origin.url", "")
        return git_address(f"file://{named}" if named.startswith("/") else named).url
    return ""


def require_as_seen(project: Project, seen: str | None) -> None:
    if seen is not None and seen != project.remote:
        now = f"changed to {project.remote}" if project.remote else "removed"
        raise Conflict(f"the remote was {now} while this page was open: check it, and try again")


def set_remote(user: User, project_id: int, typed: str, seen: str | None = None) -> Project:
    """Empty text removes it. `seen` is the remote that the person's page showed."""
    project = project_for(user, project_id)
    require_manager(user, project)
    refuse_library(project, "give it a remote")
    address = git_address(typed) if typed.strip() else None
    url = address.url if address else ""
    if address and url != project.remote:
        # Or a teammate's update would fetch, with their token, what this person may not read.
        with scratch_folder() as scratch:
            Relay(scratch / "relay.git", route_for(user, address)).default_branch()
    with changing(project_id) as change:
        if url == (was := change.project.remote):
            return change.project
        require_as_seen(change.project, seen)
        change.project.remote = url
        record(
            "project.changed",
            actor=user.username,
            project=project.path,
            settings={"remote": url},
            was={"remote": was},
        )
    shutil.rmtree(relays_of(project_id), ignore_errors=True)
    return change.project


def update(user: User, project_id: int, seen: str | None = None) -> str:
    """Gives a sentence. `seen` is the remote that the person's page showed."""
    if project_for(user, project_id).is_library:
        return library_sources.update(user, project_id)
    project = project_for(user, project_id, Role.MEMBER)
    require_as_seen(project, seen)
    require_remote(project)
    if project.missing:
        raise Conflict(f"{project} is missing: give the project its new path first")
    if not git_folders(project.root, settings.TEAM_SERVER):
        raise BadInput(
            f"{project} is not the top of a git repository: add the whole one, and update that"
        )
    with transfer("update", user, project.path, url=project.remote) as scratch:
        relay = relay_for(user, project)
        relay.refresh()
        origin = origin_of(project).removesuffix(".git")
        with writing_to(project, user) as (git, closed):
            fetched = updating.fetch(
                relay, git, origin == project.remote.removesuffix(".git"), scratch
            )
            if not (new := updating.fast_forward(git, fetched, closed)):
                return f"{fetched.branch} is up to date."
            record(
                "git.update.done",
                actor=user.username,
                project=project.path,
                branch=fetched.branch,
                commit=fetched.tip,
                was={"commit": fetched.head},
            )
    return f"Brought {counted(new, 'commit')} into {fetched.branch}."


@contextmanager
def writing_to(project: Project, user: User) -> Iterator[tuple[ConfinedGit, list[Path]]]:
    """With a command's limits. It also gives the paths that must stay as they are."""
    top, team = project.root, settings.TEAM_SERVER
    others = (other.root for other in Project.objects.exclude(pk__in=projects_of(user)))
    hidden = (*server_folders(), *(root for root in others if top in root.parents))
    own = offer.sources if (offer := own_offer()) else ()
    linked = [path for path in own if top in path.parents]
    with FileLock(relays_of(project.pk) / "update.lock"), commands_may_write(project.pk):
        guard = Guard(top, team, hidden, linked)
        protected = tuple(filter(is_mountable, guard.watched))
        try:
            git = ConfinedGit(top, protected, (top, *git_folders(top, team)), hidden)
            yield git, [*guard.watched, *hidden]
        except GitFailed as error:
            raise updating.explained(error) from None
        finally:
            guard.put_back()
