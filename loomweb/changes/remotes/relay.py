"""A bare repository of Loomweb's own, which stands between a remote and what commands can write.

Each serves one address. That of a `file://` remote is only ever used in a sandbox, since the
remote's hooks and configuration can name programs.
"""

import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from loomweb.base.errors import Conflict
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.locking import acquired
from loomweb.changes.remotes import running
from loomweb.changes.remotes.route import REDIRECTED, Route

ANSWER_SECONDS = 60
ABANDONED_SECONDS = 24 * 3600
COMMIT = re.compile(r"[0-9a-f]{40}")


def clear_abandoned(parent: Path, prefix: str) -> None:
    """Removes the scratch folders that a killed server left."""
    for left in parent.glob(f"{prefix}*"):
        with suppress(OSError):
            if time.time() - left.lstat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(left)


@contextmanager
def scratch_in(parent: Path, prefix: str) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent, prefix)
    with tempfile.TemporaryDirectory(dir=parent, prefix=prefix, ignore_cleanup_errors=True) as made:
        yield Path(made)


def lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()


class Relay:
    def __init__(self, folder: Path, route: Route) -> None:
        self.folder, self.route = folder, route
        self.url = str(route.local or route.address.url)

    def run(
        self, *arguments: str, objects: Path | None = None, writes: bool = False, **options: Any
    ) -> tuple[str, str]:
        """New objects go to `objects`, if given. `writes` opens a `file://` remote for writing."""
        command = ["git", f"--git-dir={self.folder}", *arguments]
        apart: Mapping[str, str] = {}
        if objects:
            apart = {
                "GIT_OBJECT_DIRECTORY": str(objects),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": "objects",
            }
        if local := self.route.local:
            write = (self.folder, *filter(None, [objects, local if writes else None]))
            hidden = self.route.hidden
            box = ConfinedGit(self.folder, (local,), write, hidden=hidden, environment=apart)
            return running.run(box.command(*command), box.variables(), self.folder, **options)
        with self.route.opened() as (variables, descriptors):
            variables |= apart
            return running.run(command, variables, self.folder, descriptors=descriptors, **options)

    def text(self, *arguments: str, **options: Any) -> str:
        return self.run(*arguments, **options)[0].strip()

    def default_branch(self) -> str:
        """Empty if the remote names none. Asking proves that this person may read it."""
        if not (self.folder / "refs").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            self.run("init", "--quiet", "--bare", "--template=")
        try:
            head = self.text(
                "ls-remote", "--symref", "--", self.url, "HEAD", seconds=ANSWER_SECONDS
            )
        except GitFailed as error:
            if self.url.endswith(".git") or not REDIRECTED.search(str(error)):
                raise self.route.explained(error) from None
            self.url += ".git"  # GitLab redirects to this spelling
            return self.default_branch()
        named = re.match(r"ref: refs/heads/(\S+)\tHEAD", head)
        return named[1] if named else ""

    def refresh(self, report: running.Report | None = None) -> str:
        """Makes its branches and tags the remote's, and gives the remote's default branch."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        refs = "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"
        options = "--progress", "--prune", "--update-shallow", "--no-recurse-submodules"
        try:
            with acquired(FileLock(f"{self.folder}.lock"), ANSWER_SECONDS):
                for left in self.folder.rglob("*.lock"):  # by a git that was killed
                    left.unlink()
                branch = self.default_branch()
                self.run("fetch", *options, "--", self.url, *refs, report=report)
                self.run("-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto")
        except Timeout:
            raise Conflict("this remote is still being fetched: try again soon") from None
        except GitFailed as error:
            raise self.route.explained(error) from None
        return branch

    def branches(self) -> dict[str, str]:
        listed = self.text(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return {line[:-41]: line[-40:] for line in listed.split("\n") if line}

    def commits_among(self, candidates: Iterable[str]) -> list[str]:
        asked = lines(set(filter(COMMIT.fullmatch, candidates)))
        found = self.text("cat-file", "--batch-check=%(objectname) %(objecttype)", input=asked)
        return [line[:40] for line in found.splitlines() if line.endswith(" commit")]
