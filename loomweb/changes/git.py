"""Git over a project's files, with a repository of Loomweb's own.

The project's `.git` is never read or written: its configuration can name programs to run.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock

from loomweb.sandbox.workspace import ToolError

SECONDS = 120
# Whatever the project's .gitattributes says, bytes are kept as they are.
ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding\n"
ENVIRONMENT = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C"}


class Git:
    def __init__(self, repository: Path, tree: Path) -> None:
        self.repository, self.tree = repository, tree
        self.lock = FileLock(repository.with_suffix(".lock"))
        if not (attributes := repository / "info/attributes").exists():
            attributes.parent.mkdir(parents=True, exist_ok=True)
            with self.lock:
                call(["init", "--bare", "--quiet", "--template=", str(repository)], repository)
                attributes.write_text(ATTRIBUTES)

    def run(self, *arguments: str, input: bytes = b"", tree: Path | None = None) -> bytes:
        tree = tree or self.tree
        return call(
            [f"--git-dir={self.repository}", f"--work-tree={tree}", *arguments], tree, input
        )

    def files(self, under: str = ".") -> Iterator[str]:
        """Relative paths of what no .gitignore leaves out. Links are listed, never followed."""
        return (path for path in self.walk("", under) if not path.endswith("/"))

    def walk(self, prefix: str, under: str) -> Iterator[str]:
        """A repository inside the tree is given with a closing slash, then entered."""
        options = ["--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard"]
        for path in split(self.run(*options, "--", under, tree=self.tree / prefix)):
            yield prefix + path
            if path.endswith("/"):
                yield from self.walk(prefix + path, ".")

    def ignored(self, prefix: str = "") -> list[str]:
        options = ["--others", "--ignored", "--exclude-standard", "--directory"]
        return [
            prefix + p for p in split(self.run("ls-files", "-z", *options, tree=self.tree / prefix))
        ]

    def indexed(self, *arguments: str, input: bytes = b"") -> bytes:
        """With the snapshots' index. The default one stays empty, so `ls-files` lists all."""
        place = [f"--git-dir={self.repository}", f"--work-tree={self.tree}"]
        index = {"GIT_INDEX_FILE": str(self.repository / "snapshot-index")}
        return call([*place, *arguments], self.tree, input, index)


def call(
    arguments: list[str], folder: Path, input: bytes = b"", extra: dict[str, str] | None = None
) -> bytes:
    environment = ENVIRONMENT | {"PATH": os.environ.get("PATH", os.defpath)} | (extra or {})
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment,
            input=input,
            capture_output=True,
            timeout=SECONDS,
        )
    except FileNotFoundError as error:
        missing = "git is not installed" if error.filename == "git" else f"{folder} is gone"
        raise ToolError(missing) from error
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"git took over {SECONDS} seconds") from error
    if done.returncode:
        # Git's own message is left out, since it could name a file that is not approved.
        full = ": the disk is full" if b"No space left" in done.stderr else ""
        raise ToolError(f"git failed with status {done.returncode}{full}")
    return done.stdout


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))
