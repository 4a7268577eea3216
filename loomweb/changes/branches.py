"""Commits a chat's work, and carries commits between its checkout and its project, as bundles.

A git that writes to a repository runs to its end: killed, it would leave its locks behind.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loomweb.base.paths import real
from loomweb.changes.checkouts import head_of
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.git import joined, split
from loomweb.changes.records import is_within, places_above
from loomweb.sandbox.stopping import to_the_end

FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
UNTRACKED = "??"


class Merged(NamedTuple):
    commits: int
    conflicts: list[str]


def uncommitted(git: ConfinedGit) -> dict[str, str]:
    """By path, the two letters that `git status` gives it."""
    entries = split(git.run("status", "--porcelain", "-z", "--no-renames", "-uall"))
    return {entry[3:]: entry[:2] for entry in entries}


def is_merging(git: ConfinedGit) -> bool:
    return bool(git.answer("rev-parse", "--verify", "--quiet", "MERGE_HEAD"))


def is_rebasing(checkout: Path) -> bool:
    return any(os.path.lexists(checkout / f".git/rebase-{kind}") for kind in ("merge", "apply"))


def unmerged(git: ConfinedGit) -> list[str]:
    return sorted({line.partition("\t")[2] for line in split(git.run("ls-files", "-z", "-u"))})


def unresolved(git: ConfinedGit) -> list[str]:
    """The files of a merge or a stash that still hold conflict markers, staged or not."""
    if not (is_merging(git) or unmerged(git)):
        return []
    options = "--name-only", "-z", "--no-renames", "--no-textconv", "--diff-filter=d"
    return split(git.run("diff", *options, "-G^<<<<<<< ", "HEAD", "--"))


def commit(git: ConfinedGit, message: str, new: Collection[str], only: Collection[str] = ()) -> str:
    """The `new` files and all tracked ones, or else `only` those named. Gives the commit's id."""
    which = ("--only", *FROM_STDIN) if only else ("--all",)
    with to_the_end():
        if new:
            git.run("add", *FROM_STDIN, input=joined(new))
        git.run("commit", "--quiet", f"--message={message}", *which, input=joined(only))
        return git.text("rev-parse", "HEAD")


def has(git: ConfinedGit, commit: str) -> bool:
    return bool(commit and git.answer("rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}"))


def commits_between(git: ConfinedGit, old: str, new: str) -> int:
    return int(git.text("rev-list", "--count", new, f"^{old}"))


@contextmanager
def bundle_of(source: ConfinedGit, ref: str, without: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="loom-") as scratch:
        folder = real(Path(scratch))
        basis = [f"^{without}"] if has(source, without) else []
        source.also(write=(folder,)).run("bundle", "create", "-q", f"{folder}/bundle", ref, *basis)
        yield folder / "bundle"


def fetch(project: ConfinedGit, checkout: ConfinedGit, branch: str, known: str) -> str:
    """Brings the project's branch, or its HEAD, to the checkout's `origin`. Gives its commit."""
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    if (tip := project.answer("rev-parse", "--verify", "--quiet", ref)) is None:
        raise GitFailed(f"the project no longer has the branch {branch}")
    tracking = f"refs/remotes/origin/{branch or 'detached'}"
    if has(checkout, tip):
        with to_the_end():
            checkout.run("update-ref", tracking, tip)
        return tip
    basis = known if has(checkout, known) else ""
    with bundle_of(project, ref, without=basis) as bundle, to_the_end():
        checkout.also(read=(bundle.parent,)).run(*FETCH, str(bundle), f"+{ref}:{tracking}")
    return checkout.text("rev-parse", tracking)


def ignored_in_the_way(checkout: ConfinedGit, commit: str) -> list[str]:
    """The ignored files and folders that a merge of this commit would replace, without a word."""
    if not (base := checkout.answer("merge-base", "HEAD", commit)):
        return []
    listing = "-z", "--name-only", "--no-renames", "--diff-filter=A"
    added = split(checkout.run("diff-tree", "-r", *listing, base, commit))
    places = {place.rstrip("/") for path in added for place in places_above(path)}
    ignored = split(
        checkout.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    )
    files = {path for path in ignored if path in places}
    folders = {path for path in ignored if path.endswith("/")}
    there = (path for path in added if os.path.lexists(checkout.folder / path))
    return sorted(files | {path for path in there if is_within(f"{path}/", folders)})


def merge(checkout: ConfinedGit, commit: str, message: str) -> Merged:
    """A merge with conflicts is left open. One that would overwrite an edit is not begun."""
    if count := commits_between(checkout, "HEAD", commit):
        with to_the_end():
            try:
                checkout.run("merge", "--quiet", "--ff", "--no-autostash", f"-m{message}", commit)
            except GitFailed:
                if not is_merging(checkout):
                    raise
                return Merged(count, unmerged(checkout))
    return Merged(count, [])


def deliver(
    checkout: ConfinedGit, project: ConfinedGit, branch: str, known: str, last: str
) -> None:
    """The checkout's HEAD becomes that branch. A rebase replaces it only if it still is `last`."""
    ref, head = f"refs/heads/{branch}", head_of(checkout)
    force = "+" if last and project.answer("rev-parse", "--verify", "--quiet", ref) == last else ""
    if head and has(project, head):
        with to_the_end():
            project.run(*FETCH, ".", f"{force}{head}:{ref}")
        return
    basis = known if has(project, known) else ""
    with bundle_of(checkout, "HEAD", without=basis) as bundle, to_the_end():
        project.also(read=(bundle.parent,)).run(*FETCH, str(bundle), f"{force}HEAD:{ref}")
