"""Pushing to a project's remote, and what every transfer shares."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

from django.conf import settings
from django.contrib.auth.models import User

from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Refusal
from loomweb.base.git_addresses import git_address
from loomweb.changes.confined_git import ConfinedGit
from loomweb.changes.remotes import pushing
from loomweb.changes.remotes.relay import Relay, scratch_in
from loomweb.sandbox.stopping import Stopped, stoppable
from loomweb.trust.access import project_for
from loomweb.trust.actions.remote_access import relay_folder, route_for
from loomweb.trust.exposure import projects_touching
from loomweb.trust.models import Project, Role
from loomweb.trust.watching import commands_may_write


class PushStopped(Refusal):
    pass


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with scratch_in(settings.DATA / "remotes", "scratch-") as scratch:
            yield scratch
    except OSError as error:
        raise BadInput(f"cannot write {error.filename or 'a file'}: {error.strerror}") from error


@contextmanager
def transfer(act: str, user: User, project: str, **details: object) -> Iterator[Path]:
    """Gives a scratch folder. The start is audited first, since a push cannot be taken back."""
    record(f"git.{act}", actor=user.username, project=project, digests=(), **details)
    try:
        with scratch_folder() as scratch:
            yield scratch
    except Refusal as refusal:
        failed = details | {"error": str(refusal)}
        record(f"git.{act}.failed", actor=user.username, project=project, digests=(), **failed)
        raise


def require_remote(project: Project) -> None:
    if not project.remote:
        raise BadInput(f"{project.name} has no remote: an approver can set one on its page")


def relay_for(user: User, project: Project) -> Relay:
    return Relay(relay_folder(project), route_for(user, git_address(project.remote)))


def push(
    user: User,
    project: Project,
    source: ConfinedGit,
    commit: str,
    branch: str,
    known: Sequence[str],
    chat: str,
    stopped: Event | None = None,
) -> str:
    """Never forced. `known` are commits that the remote probably has. Gives a sentence."""
    project = project_for(user, project.pk, Role.MEMBER)
    require_remote(project)
    details = {"url": project.remote, "branch": branch, "commit": commit, "chat": chat}
    with transfer("push", user, project.path, **details) as scratch, ExitStack() as watches:
        relay = relay_for(user, project)
        # A local remote's configuration or hooks can put what is pushed among a project's files.
        for touched in projects_touching(str(relay.route.local)) if relay.route.local else ():
            watches.enter_context(commands_may_write(touched))
        try:
            with stoppable(stopped):
                pushed = pushing.push(relay, source, commit, branch, known, scratch)
        except Stopped:
            raise PushStopped(
                "The push was stopped, and may or may not have arrived. Push again to be sure."
            ) from None
    if not pushed.is_news:
        return f"{project.remote} already has {branch} at {commit[:8]}."
    done = f"Pushed {branch} ({commit[:8]}) to {project.remote}"
    return f"{done}; its pull request is at {pushed.link}" if pushed.link else f"{done}."
