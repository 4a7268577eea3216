"""Commits a chat's work, and carries commits between its checkout and its project, as bundles."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loomweb.base.paths import real
from loomweb.base.text import storable
from loomweb.changes.checkouts import head_of
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.git import joined, split
from loomweb.changes.records import is_within, places_above
from loomweb.changes.unkept import status_of
from loomweb.sandbox.stopping import Stopped, to_the_end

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


def tip_of(git: ConfinedGit, ref: str) -> str | None:
    return git.answer("rev-parse", "--verify", "--quiet", ref)


def is_merging(git: ConfinedGit) -> bool:
    return bool(tip_of(git, "MERGE_HEAD"))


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


def without_replaced_files(top: Path, paths: Collection[str]) -> list[str]:
    """`--only` refuses a file that has become a folder. The folder's files replace it anyway."""
    folders = {folder for path in paths for folder in places_above(path)[:-1]}
    replaced = {
        path
        for path in paths
        if status_of(top, f"{path}/") and not os.path.lexists(top / path / ".git")
    }
    if bare := sorted(path for path in replaced if f"{path}/" not in folders):
        raise GitFailed(
            f"an empty or ignored folder has replaced {storable(bare[0])}\n"
            "Move that folder aside, and commit again."
        )
    return [path for path in paths if path not in replaced]


def unstage(git: ConfinedGit, new: Collection[str], entries_before: bytes) -> None:
    """Adding a file also dropped what the index had in its way: a file above, or files below."""
    if not (added := {path.rstrip("/") for path in new}):  # an inner repository has a slash
        return
    git.run("update-index", "--force-remove", "-z", "--stdin", input=joined(added))
    above = {place.rstrip("/") for path in added for place in places_above(path)}
    as_folders = {f"{path}/" for path in added}
    dropped = (
        entry
        for entry in split(entries_before)
        if (path := entry.partition("\t")[2]) in above or is_within(path, as_folders)
    )
    git.run("update-index", "-z", "--index-info", input=joined(dropped))


def commit(git: ConfinedGit, message: str, new: Collection[str], only: Collection[str] = ()) -> str:
    """The `new` files and all tracked ones, or else `only` those named. Gives the commit's id."""
    only = without_replaced_files(git.folder, only)
    which, before = ("--only", *FROM_STDIN) if only else ("--all",), head_of(git)
    entries = git.run("ls-files", "-z", "--stage") if new else b""
    try:
        if new:
            git.run_locking("add", *FROM_STDIN, input=joined(new))
        git.run_locking("commit", "--quiet", f"--message={message}", *which, input=joined(only))
    except GitFailed:
        with to_the_end(), suppress(GitFailed):  # the first failure is the one to tell
            if head_of(git) == before:
                unstage(git, new, entries)
        raise
    except Stopped:
        with to_the_end():
            if head_of(git) == before:
                unstage(git, new, entries)
                raise
            # The branch has moved, and the index may not have followed yet.
            git.run("reset", "--quiet", *(FROM_STDIN if only else ()), input=joined(only))
    with to_the_end():
        return git.text("rev-parse", "HEAD")


def has(git: ConfinedGit, commit: str) -> bool:
    return bool(commit and tip_of(git, f"{commit}^{{commit}}"))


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
    if (tip := tip_of(project, ref)) is None:
        raise GitFailed(f"the project no longer has the branch {branch}")
    tracking = f"refs/remotes/origin/{branch or 'detached'}"
    if has(checkout, tip):
        checkout.run_locking("update-ref", tracking, tip)
        return tip
    basis = known if has(checkout, known) else ""
    with bundle_of(project, ref, without=basis) as bundle:
        checkout.also(read=(bundle.parent,)).run_locking(*FETCH, str(bundle), f"+{ref}:{tracking}")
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
    """A merge with conflicts is left open. One that would overwrite an edit is not begun.

    A stop does not end it, since that would leave some files merged and others not.
    """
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
    force = "+" if last and tip_of(project, ref) == last else ""
    try:
        if head and has(project, head):
            project.run_locking(*FETCH, ".", f"{force}{head}:{ref}")
            return
        with bundle_of(checkout, "HEAD", without=known if has(project, known) else "") as bundle:
            project.also(read=(bundle.parent,)).run_locking(
                *FETCH, str(bundle), f"{force}HEAD:{ref}"
            )
    except Stopped:
        with to_the_end():
            if tip_of(project, ref) != head:
                raise
