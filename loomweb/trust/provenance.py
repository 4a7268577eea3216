"""Each item's last commit, for the review page. It runs git, so it has no place in a turn."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User

from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.last_commits import Files, Provenance, last_commits
from loomweb.instructions.items import Item
from loomweb.instructions.mcp_entry import FILE_BYTES
from loomweb.sandbox.git_files import main_repository
from loomweb.trust.access import projects_of
from loomweb.trust.mirror import Assessment
from loomweb.trust.models import Project
from loomweb.trust.places import server_folders, within_roots

SECONDS = 2  # for each run of git


class Provenances(NamedTuple):
    by_digest: dict[str, Provenance]
    error: str = ""  # why a repository's commits are not shown


def provenance_of(user: User, assessment: Assessment) -> Provenances:
    if assessment.project.is_library:  # its files come without their repository
        return Provenances({})
    items = [item for item in assessment.offer.items if item.kind != "mcp_tools"]
    try:
        if not items or (git := git_for(user, assessment.offer.root)) is None:
            return Provenances({})
        return Provenances(
            last_commits(git, {i.digest: files_of(i, assessment, git) for i in items})
        )
    except GitFailed as error:
        return Provenances({}, str(error))


def git_for(user: User, root: Path) -> ConfinedGit | None:
    """Reads the repository that holds `root`, if there is one."""
    top = next((path for path in (root, *root.parents) if os.path.lexists(path / ".git")), None)
    if top is None:
        return None
    others = [other.root for other in Project.objects.exclude(pk__in=projects_of(user))]
    is_checkout = top != settings.DATA and top.is_relative_to(settings.DATA)
    if top != root and not is_checkout:
        private = (*server_folders(), *others)
        if not within_roots(top) or any(map(root.is_relative_to, private)):
            raise GitFailed("the repository around the project is not yours to read")
    hidden = tuple(path for path in (*server_folders(), *others) if not root.is_relative_to(path))
    shared = [] if settings.TEAM_SERVER or is_checkout else main_repository(top)
    return ConfinedGit(top, read=(top, *shared), hidden=hidden, seconds=SECONDS)


def files_of(item: Item, assessment: Assessment, git: ConfinedGit) -> Files:
    """By their real paths, since a commit of a link says nothing of the text."""
    contents = {file.origin: file.content for file in item.files}
    if item.kind == "mcp":  # its entry is only a part of the file that git knows
        with suppress(OSError), open_file(Path(item.files[0].origin)) as file:
            contents[item.files[0].origin] = file.read(FILE_BYTES)
    folder = real(assessment.offer.root / item.path)
    is_whole = item.source == "skills" and git.folder in folder.parents
    return Files(
        tuple((origin.removeprefix(f"{git.folder}/"), text) for origin, text in contents.items()),
        str(folder.relative_to(git.folder)) if is_whole else "",
    )
