"""A chat's own clone of its project: making it, copying it, and telling what only it holds."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loomweb.base.names import names_in
from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.base.wording import counted
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.git import split

# In place of the project's path, which a command cannot see. Git quotes them when it fails.
NO_FETCH = "(only the user can fetch, with /update)"
NO_PUSH = "(only the user can push, with /push)"
EXCLUDES_BYTES = 1024 * 1024


class Start(NamedTuple):
    commit: str
    branch: str  # the project's; empty if it was on none


def git_in(checkout: Path, writable: bool = False) -> ConfinedGit:
    git = ConfinedGit(checkout)
    return git.also(write=(checkout,)) if writable else git.also(read=(checkout,))


def head_of(git: ConfinedGit) -> str | None:
    return git.answer("rev-parse", "--verify", "--quiet", "HEAD^{commit}")


def branch_of(git: ConfinedGit) -> str:
    return (git.answer("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")


def refuse_borrowing(project: ConfinedGit) -> None:
    """Git would make a checkout without the files that it cannot read, and call that a success."""
    alternates = project.text("rev-parse", "--git-path", "objects/info/alternates")
    if os.path.lexists(project.folder / alternates):
        try:
            project.run("rev-list", "--objects", "--quiet", "--all")
        except GitFailed as error:
            raise GitFailed(
                "the repository borrows objects from another, which the sandbox does not show. "
                f"Run `git repack -a` in it, and then remove {alternates}"
            ) from error


def make(project: ConfinedGit, checkout: Path, branch: str) -> Start:
    """`checkout` is an empty folder."""
    refuse_borrowing(project)
    if (commit := head_of(project)) is None:
        raise GitFailed("the repository has no commit yet")
    start = Start(commit, branch_of(project))
    options = "--quiet", "--no-hardlinks", "--no-checkout"
    project.also(write=(checkout,)).run("clone", *options, "--", str(project.folder), str(checkout))
    with suppress(OSError), open_file(project.folder / ".git/info/exclude") as excludes:
        (checkout / ".git/info").mkdir(exist_ok=True)
        (checkout / ".git/info/exclude").write_bytes(excludes.read(EXCLUDES_BYTES))
    git = git_in(checkout, writable=True)
    git.run("config", "remote.origin.url", NO_FETCH)
    git.run("config", "remote.origin.pushurl", NO_PUSH)
    git.run("config", "push.default", "current")  # so that a bare `git push` gets as far as NO_PUSH
    git.run("checkout", "--quiet", "-b", branch, commit)
    return start


def copy(source: Path, checkout: Path, branch: str) -> None:
    """With its uncommitted and ignored files. `checkout` is an empty folder."""
    git = git_in(checkout, writable=True)
    git.also(read=(source,)).run_program("cp", "-a", f"{source}/.", str(checkout))
    # Unlike a switch, this also works in the middle of a merge.
    git.run("branch", "--", branch)
    git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")


def work_only_in(checkout: Path, elsewhere: list[str]) -> list[str]:
    """In words. `elsewhere` are commits that the project or its remote has."""
    git = git_in(checkout)
    listed = split(git.run("worktree", "list", "--porcelain", "-z"))
    heads = [line[5:] for line in listed if line.startswith("HEAD ") and line[5:].strip("0")]
    trees = {checkout, *(Path(line[9:]) for line in listed if line.startswith("worktree "))}
    files = sum(
        uncommitted_in(git, tree)
        for tree in trees
        if tree.is_relative_to(checkout) and real(tree) == tree and tree.is_dir()
    )
    own = "--ignore-missing", *heads, "--branches", "--not", "--remotes", *elsewhere
    counts = {
        "uncommitted change": files,
        "commit": int(git.text("rev-list", "--count", *own)),
        "stashed change": len(git.text("stash", "list").splitlines()),
    }
    return [counted(count, noun) for noun, count in counts.items() if count]


def uncommitted_in(git: ConfinedGit, tree: Path) -> int:
    """Git overlooks what is put in the folder of a submodule that was never filled."""
    status = git.run("-C", str(tree), "status", "--porcelain", "-z", "--no-renames", "-unormal")
    entries = split(git.run("-C", str(tree), "ls-files", "-z", "--stage"))
    submodules = (tree / e.partition("\t")[2] for e in entries if e.startswith("160000 "))
    held = (names_in(folder) for folder in submodules if real(folder) == folder)
    return status.count(b"\0") + sum(len(names) for names in held if ".git" not in names)
