"""Git over a project's files, with a repository of Loomweb's own.

It never runs in the project's `.git`, whose configuration can name programs to run.
"""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from loomweb.base.programs import own_path
from loomweb.sandbox.stopping import run_child, to_the_end
from loomweb.sandbox.workspace import ToolError

SECONDS = 120
# Whatever the project's .gitattributes says, bytes are kept as they are.
ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding\n"
ENVIRONMENT = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C"}


class Gone(ToolError):
    """The repository does not have an object that was asked for."""

    def __init__(self) -> None:
        super().__init__("its snapshots are gone")


class Git:
    def __init__(self, repository: Path) -> None:
        self.repository = repository
        if not (attributes := repository / "info/attributes").exists():
            attributes.parent.mkdir(parents=True, exist_ok=True)
            with to_the_end(), FileLock(repository.with_suffix(".lock")):
                call(["init", "--bare", "--quiet", "--template=", str(repository)], repository)
                attributes.write_text(ATTRIBUTES)

    def run(
        self,
        *arguments: str,
        input: bytes = b"",
        tree: Path | None = None,
        index: Path | None = None,
    ) -> bytes:
        """The default index stays empty, so that `ls-files --others` lists every file."""
        place = [f"--git-dir={self.repository}", *([f"--work-tree={tree}"] if tree else [])]
        extra = {"GIT_INDEX_FILE": str(index)} if index else {}
        return call([*place, *arguments], tree or self.repository, input, extra)

    @contextmanager
    def reader(self) -> Iterator[Callable[[str], bytes]]:
        """Gives a function that reads an object by its id. One process serves every call."""
        command = ["git", f"--git-dir={self.repository}", "cat-file", "--batch"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=environment(), stdin=pipe, stdout=pipe) as git:

            def read(name: str) -> bytes:
                assert git.stdin and git.stdout
                git.stdin.write(f"{name.split()[-1]}\n".encode())
                git.stdin.flush()
                if len(header := git.stdout.readline().split()) != 3:
                    raise Gone
                if len(content := git.stdout.read(int(header[2]) + 1)) <= int(header[2]):
                    raise Gone
                return content[:-1]

            yield read


def environment() -> dict[str, str]:
    return ENVIRONMENT | {"PATH": own_path()}


def call(
    arguments: list[str], folder: Path, input: bytes = b"", extra: dict[str, str] | None = None
) -> bytes:
    try:
        done = run_child(["git", *arguments], input, SECONDS, environment() | (extra or {}), folder)
    except FileNotFoundError as error:
        missing = "git is not installed" if error.filename == "git" else f"{folder} is gone"
        raise ToolError(missing) from error
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"git took over {SECONDS} seconds") from error
    # Exiting with 1 in silence is how git answers no.
    if done.returncode and (done.returncode != 1 or done.stderr):
        raise failure(done.returncode, os.fsdecode(done.stderr))
    return done.stdout


def failure(status: int, words: str) -> ToolError:
    """Git's own words are left out, since they could name a file that is not approved."""
    full = ": the disk is full" if "No space left" in words else ""
    return ToolError(f"git failed with status {status}{full}")


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))
