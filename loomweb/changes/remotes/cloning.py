"""Makes a working copy of a remote."""

from pathlib import Path

from loomweb.base.errors import BadInput
from loomweb.changes.confined_git import ConfinedGit
from loomweb.changes.remotes import running
from loomweb.changes.remotes.relay import Relay


def clone(relay: Relay, folder: Path, scratch: Path, report: running.Report) -> None:
    """`folder` is empty."""
    default = relay.refresh(report)
    if relay.text("rev-parse", "--is-shallow-repository") == "true":
        raise BadInput("that repository is shallow: clone the one that has its whole history")
    git, bundle = ConfinedGit(folder, write=(folder,)), scratch / "bundle"
    if not (branches := relay.branches()):
        git.run("init", "--quiet", f"--initial-branch={default or 'main'}")
        git.run("remote", "add", "origin", relay.route.address.url)
        return
    branch = next(name for name in (default, "main", "master", *branches) if name in branches)
    report("Copying commits", 0)
    relay.run("bundle", "create", "--quiet", "-", "--branches", "--tags", output=bundle)
    words = "git", "clone", "--progress", f"--branch={branch}", "--", str(bundle), str(folder)
    running.run(git.also(read=(bundle,)).command(*words), git.variables(), scratch, report=report)
    git.run("remote", "set-url", "origin", relay.route.address.url)
