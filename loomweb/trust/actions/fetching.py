"""Gets a library's files from its source, into a scratch folder."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User

from loomweb.base.errors import BadInput, NotAllowed
from loomweb.base.git_addresses import GitAddress, git_address
from loomweb.changes.remotes import exporting
from loomweb.changes.remotes.relay import Relay
from loomweb.changes.remotes.running import Report
from loomweb.trust.actions.libraries import skill_dirs_in
from loomweb.trust.actions.remote_access import local_route
from loomweb.trust.coverage import all_rules, most_specific
from loomweb.trust.models import PathRule

HISTORY_BYTES = 1024 * 1024 * 1024


@dataclass(frozen=True)
class Source:
    address: str  # a URL, or a folder's real path
    ref: str = ""  # empty for the remote's default branch
    folder: str = ""  # within the repository

    @property
    def is_folder(self) -> bool:
        return self.address.startswith("/")

    @property
    def local_path(self) -> str:
        """Empty for a remote on another machine."""
        if self.is_folder:
            return self.address
        return git_address(self.address).path if self.address.startswith("file:") else ""


def rule_over(source: Source) -> PathRule | None:
    path = source.local_path
    return most_specific(all_rules(), os.path.realpath(path)) if path else None


def require_unbarred(source: Source) -> None:
    """Or copying a folder would lead round the rule that bars it."""
    if (rule := rule_over(source)) and rule.bars:
        raise NotAllowed(f"an admin's rule bars what is there ({rule})")


def refreshed(relay: Relay, report: Report) -> str:
    """Gives the remote's default branch."""

    def require_room() -> None:
        size = 0
        for file in (relay.folder / "objects").rglob("*"):
            with suppress(OSError):  # git renames its files meanwhile
                size += file.stat().st_size
        if size > HISTORY_BYTES:
            raise BadInput(
                f"the repository's history is over {HISTORY_BYTES >> 30} GiB: "
                "clone it in a terminal, and add the folder that has the skills"
            )

    def watched(step: str, percent: int) -> None:
        require_room()
        report(step, percent)

    default = relay.refresh(watched)
    require_room()
    branches = relay.branches()
    return next((name for name in (default, "main", "master", *branches) if name in branches), "")


def commit_of(relay: Relay, ref: str) -> str:
    if not ref:
        raise BadInput("the repository has no branch yet: push a commit to it")
    if commit := exporting.commit_at(relay, ref):
        return commit
    raise BadInput(f"the repository has no branch, tag or commit {ref}: check the spelling")


def exported(relay: Relay, commit: str, source: Source, scratch: Path) -> Path:
    (tree := scratch / "tree").mkdir()
    exporting.export(relay, commit, source.folder, tree, scratch)
    return with_skills_inside(tree, source)


def copied(user: User, source: Source, scratch: Path) -> Path:
    route = local_route(user, GitAddress(source.address, "file", source.address))
    assert route.local
    (tree := scratch / "tree").mkdir()
    try:
        exporting.copy(route.local, tree, route.hidden)
    except OSError as error:
        raise BadInput(f"{source.address} could not be copied: {error.strerror}") from error
    return with_skills_inside(tree, source)


def with_skills_inside(tree: Path, source: Source) -> Path:
    """A tree that is itself one skill gets a folder around it."""
    if not skill_dirs_in(tree):  # as an update, an unmounted disk would take every skill away
        raise BadInput("there is no SKILL.md there: check the address, and the branch")
    if not any(entry.name.lower() == "skill.md" for entry in tree.iterdir()):
        return tree
    (around := tree.with_name("around")).mkdir()
    tree.rename(around / last_name(source.folder or source.address))
    return around


def last_name(path: str) -> str:
    return GitAddress("", "", path.replace(":", "/")).folder_name
