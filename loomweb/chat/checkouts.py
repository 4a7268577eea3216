"""Gives a chat its own checkout, and takes it away again."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.utils.text import slugify

from loomweb.base.errors import BadInput, Conflict
from loomweb.base.programs import program
from loomweb.changes import checkouts
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.chat.models import Chat, Checkout
from loomweb.chat.turns.setup import private_paths, repository_of
from loomweb.sandbox import launching
from loomweb.sandbox.git_files import main_repository
from loomweb.sandbox.removing import remove_scratch

UNSETTLED = ".unsettled"
LONGEST_MAKING_SECONDS = 3600


def why_no_checkout(chat: Chat) -> str:
    """Empty if this chat, which need not be saved, can be given one."""
    if error := launching.why_unavailable():
        return f"it needs a sandbox, and none works here ({error})"
    if (top := repository_of(chat)) is None:
        return "the project is not in a git repository that you may read whole"
    if any(path.is_relative_to(top) for path in private_paths(chat)):
        return "the repository holds folders that are not yours to read"
    return ""


def project_git(chat: Chat) -> ConfinedGit:
    """Reads the project's repository, and writes nothing."""
    if chat.project.missing:
        raise BadInput("The project's directory has been moved or deleted: see the project's page.")
    if (top := repository_of(chat)) is None:
        raise BadInput("The project is not in a git repository that you may read whole.")
    shared = [] if settings.TEAM_SERVER else main_repository(top)
    return ConfinedGit(top, read=(top, *shared), hidden=private_paths(chat))


@contextmanager
def new_checkout(chat: Chat, source: Checkout | None = None) -> Iterator[Checkout]:
    """A clone of the project, or a copy of `source` if that is there. A failed block removes it."""
    source = source if source and source.top.is_dir() else None
    if source is None and (reason := why_no_checkout(chat)):
        raise BadInput(f"This chat cannot have a checkout: {reason}.")
    require_room(chat.project_id)
    checkout = Checkout(
        folder=f"checkouts/{chat.project_id}/{chat.id}",
        branch=f"loom/{slugify(chat.author.username) or 'chat'}-{chat.id.hex[:8]}",
    )
    with unsettled(checkout):
        checkout.top.mkdir()
        fill(checkout, chat, source)
        yield checkout


@contextmanager
def unsettled(checkout: Checkout) -> Iterator[None]:
    """For making or deleting its record. A folder that ends with no record is removed.

    The mark tells what a crash left from a checkout that a restored database does not know.
    """
    mark = checkout.top.with_suffix(UNSETTLED)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    try:
        yield
    finally:
        settle(mark)


def settle(mark: Path) -> None:
    top = mark.with_suffix("")
    if not Checkout.objects.filter(folder=str(top.relative_to(settings.DATA))).exists():
        remove_scratch(top)
    mark.unlink(missing_ok=True)


def fill(checkout: Checkout, chat: Chat, source: Checkout | None) -> None:
    try:
        if source:
            checkouts.copy(source.top, checkout.top, checkout.branch)
            checkout.package = source.package
            checkout.fetched, checkout.project_branch = source.fetched, source.project_branch
        else:
            git = project_git(chat)
            start = checkouts.make(git, checkout.top, checkout.branch)
            checkout.fetched, checkout.project_branch = start
            checkout.package = "/".join(chat.project.root.relative_to(git.folder).parts)
    except GitFailed as error:
        raise BadInput(f"The checkout could not be made: {error}") from error
    if not source and not checkout.root.is_dir():
        raise BadInput(f"The checkout could not be made: no commit holds {checkout.package}.")


def require_room(project_id: int) -> None:
    folder = Path(settings.DATA, "checkouts", str(project_id))
    for mark in folder.glob(f"*{UNSETTLED}"):
        with suppress(FileNotFoundError):
            if mark.stat().st_mtime < time.time() - LONGEST_MAKING_SECONDS:
                settle(mark)
    measured = subprocess.run([program("du"), "-sk", folder], capture_output=True)
    kibibytes = measured.stdout.split()[:1]
    if kibibytes and int(kibibytes[0]) >= settings.CHECKOUTS_MIB * 1024:
        raise Conflict(
            f"This project's checkouts have used their {settings.CHECKOUTS_MIB:,} MiB. "
            "Delete a chat that has one, or work in place."
        )


def work_only_in(checkout: Checkout) -> str:
    """What deleting it would lose, in words; empty if nothing."""
    if not checkout.top.exists():
        return ""
    elsewhere = list(filter(None, (checkout.fetched, checkout.delivered, checkout.pushed)))
    try:
        return " and ".join(checkouts.work_only_in(checkout.top, elsewhere))
    except GitFailed:
        return "files that git can no longer account for"
