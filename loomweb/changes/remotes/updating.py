"""Fast-forwards a working copy to its remote's branch, or says why not and changes no file."""

import re
from pathlib import Path
from typing import NamedTuple

from loomweb.base.errors import BadInput, Conflict
from loomweb.base.wording import counted
from loomweb.changes.checkouts import branch_of, head_of
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.git import split
from loomweb.changes.remotes.relay import Relay
from loomweb.sandbox.reach import Prefixes

RECENT = 200  # commits among which one that the remote has is sought, to keep the bundle small


class Fetched(NamedTuple):
    branch: str
    head: str | None
    tip: str
    tracking: str  # where the working copy now has the remote's branch


def fetch(relay: Relay, git: ConfinedGit, is_origin: bool, scratch: Path) -> Fetched:
    """`relay` is fresh. Only the one branch passes, and only if it shares the project's history."""
    if not (branch := branch_of(git)):
        raise Conflict("the project is on no branch: switch to one first")
    upstream = git.answer("config", f"branch.{branch}.merge") if is_origin else None
    theirs, head = (upstream or branch).removeprefix("refs/heads/"), head_of(git)
    if (tip := relay.branches().get(theirs)) is None:
        raise Conflict(f"the remote has no branch {theirs}: push it, or switch to one that it has")
    tracking = f"{'origin' if is_origin else 'loomweb'}/{theirs}"
    if git.answer("rev-parse", "--verify", "--quiet", f"{tip}^{{commit}}"):
        git.run("update-ref", f"refs/remotes/{tracking}", tip)
        return Fetched(branch, head, tip, tracking)
    shared = []
    if head:
        asked = f"--max-count={RECENT}", "--max-parents=0"
        shared = relay.commits_among(
            c for a in asked for c in git.text("rev-list", a, head).split()
        )
        if not shared:
            raise Conflict("the remote shares no commit with the project: check its address")
    ref, bundle = f"refs/heads/{theirs}", scratch / "bundle"
    relay.run("bundle", "create", "--quiet", "-", ref, "--not", *shared, output=bundle)
    options = "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"
    git.also(read=(bundle,)).run("fetch", *options, str(bundle), f"+{ref}:refs/remotes/{tracking}")
    return Fetched(branch, head, tip, tracking)


def fast_forward(git: ConfinedGit, fetched: Fetched, closed: list[Path]) -> int:
    """Gives the number of new commits."""
    branch, head, tip, tracking = fetched
    new = int(git.text("rev-list", "--count", tip, "--not", *filter(None, [head])))
    if not new:
        return 0
    if head and (own := int(git.text("rev-list", "--count", head, "--not", tip))):
        raise Conflict(
            f"{branch} has {counted(own, 'commit')} that the remote lacks, and the remote has "
            f"{new:,} of its own: merge or rebase onto {tracking}, which is now up to date"
        )
    require_writable(git, fetched, closed)
    git.run("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", tip)
    return new


def require_writable(git: ConfinedGit, fetched: Fetched, closed: list[Path]) -> None:
    """Git would stop halfway at a file that the sandbox does not let it replace."""
    listing = ("diff-tree", fetched.head) if fetched.head else ("ls-tree",)
    changed = split(git.run(listing[0], "-r", "-z", "--name-only", *listing[1:], fetched.tip))
    closed = [path for path in closed if git.folder in path.parents]
    inside, above = Prefixes(tuple(closed)), {folder for path in closed for folder in path.parents}
    paths = [git.folder / path for path in changed]
    if barred := [path for path in paths if inside.cover(path) or path in above]:
        raise Conflict(
            f"the new commits change {counted(len(barred), 'file')} that Loomweb may not write, "
            "such as git's hooks: read them, and run git pull in a terminal"
        )


def explained(error: GitFailed) -> Conflict | BadInput:
    """With no file's name, since it could be that of an item that is not approved."""
    said = str(error)
    if ".lock" in said:
        return Conflict("another git is at work in the project: try again when it has finished")
    if re.search(r"unmerged|not concluded", said, re.IGNORECASE):
        return Conflict("a merge is still open in the project: finish it first")
    if re.search(r"would be (overwritten|removed)|would lose|before you merge", said):
        return Conflict(
            "the new commits would overwrite work in the project that is not committed: "
            "commit it, stash it or move it, and update again"
        )
    if "prerequisite" in said:
        return Conflict("the project's repository is shallow: run git fetch --unshallow in it")
    words = re.sub(r"'.*'|\S*/\S*", "…", said.splitlines()[0])
    return BadInput(f"git could not update the project. It says: {words}")
