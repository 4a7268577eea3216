"""Sends a commit from a repository that commands can write to its remote."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from loomweb.base.errors import BadInput
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.remotes import running
from loomweb.changes.remotes.relay import COMMIT, Relay, lines

# The characters leave out whatever Markdown or HTML would act on.
LINK = re.compile(r"^remote: .*?(https?://[\w.:-]+/[\w./%?=&+:~-]+)$", re.MULTILINE | re.ASCII)
FOR_A_REQUEST = re.compile(r"pull|merge_requests|compare")


class Pushed(NamedTuple):
    is_news: bool
    link: str  # to a pull request, if the remote gave one


def push(
    relay: Relay, source: ConfinedGit, commit: str, branch: str, known: Sequence[str], scratch: Path
) -> Pushed:
    ref = f"refs/heads/{branch}"
    if not COMMIT.fullmatch(commit):
        raise BadInput("only a commit with a SHA-1 name can be pushed")
    if not branch.isprintable() or source.answer("check-ref-format", ref) is None:
        raise BadInput(f"{branch[:80]!r} cannot be the name of a branch")
    relay.refresh()
    if relay.branches().get(branch) == commit:
        return Pushed(False, "")
    objects = received(relay, source, commit, known, scratch)
    options = "--no-follow-tags", "--no-signed", "--recurse-submodules=no"
    try:
        _, said = relay.run(
            "push", *options, "--", relay.url, f"{commit}:{ref}", objects=objects, writes=True
        )
    except GitFailed as error:
        raise relay.route.explained(error) from None
    links = filter(FOR_A_REQUEST.search, LINK.findall(relay.route.masked(said)))
    own = (link for link in links if urlsplit(link).hostname == relay.route.address.hostname)
    return Pushed(True, next(own, ""))


def received(
    relay: Relay, source: ConfinedGit, commit: str, known: Sequence[str], scratch: Path
) -> Path:
    """A folder with what the relay lacks. It is apart, so that a failed push leaves nothing."""
    # In a shallow repository, the commits where history was cut off have no parent.
    firsts = source.text("rev-list", "--max-parents=0", commit).split()
    fetched = source.text("for-each-ref", "--format=%(objectname)", "refs/remotes").split()
    theirs = relay.commits_among([*known, *firsts, *fetched, *relay.branches().values()])
    shared = source.run("rev-list", "--no-walk", "--ignore-missing", "--stdin", input=lines(theirs))
    wanted = lines([commit, "--not"]) + shared
    pack, objects = scratch / "pack", scratch / "objects"
    packing = source.command("git", "pack-objects", "--quiet", "--revs", "--thin", "--stdout")
    running.run(packing, source.variables(), scratch, input=wanted, output=pack)
    objects.mkdir()
    try:
        relay.run("index-pack", "--stdin", "--fix-thin", "--strict", input=pack, objects=objects)
    except GitFailed as error:
        if source.text("rev-parse", "--is-shallow-repository") != "true":
            raise
        raise BadInput(
            "the repository is shallow, and the remote lacks the history that was cut off: "
            "run git fetch --unshallow in the project, and push from a new chat"
        ) from error
    return objects
