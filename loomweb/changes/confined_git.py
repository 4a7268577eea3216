"""Git in a repository that a command can write, and whose configuration may so name any program."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Timer

from loomweb.base.errors import Refusal
from loomweb.base.programs import own_path
from loomweb.base.text import storable
from loomweb.sandbox import launching
from loomweb.sandbox.mounts import mounts_of
from loomweb.sandbox.stopping import Lifeline, run_child

SECONDS = 600
WORDS = 1500  # characters of git's own message that an error keeps
SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "safe.directory": "*",
    "commit.gpgSign": "false",  # the sandbox has no key
    "gc.auto": "0",  # it would go on in the background, and be killed with the sandbox
    "maintenance.auto": "false",
}


class GitFailed(Refusal):
    """Its text is git's own, which may name any file of the repository."""

    def __init__(self, words: str, exit_status: int = 1) -> None:
        super().__init__(words)
        self.exit_status = exit_status


@dataclass(frozen=True)
class ConfinedGit:
    """It runs in a sandbox with no network, which shows only the system and these paths."""

    folder: Path
    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    seconds: float | None = None  # in place of `SECONDS`

    def command(self, *words: str) -> list[str]:
        if error := launching.why_unavailable():
            raise GitFailed(f"this needs a sandbox, and none works here ({error})")
        mounts = mounts_of(self.read, self.write, self.hidden)
        return [*launching.confiner()[1](mounts, self.folder, False), *words]

    def variables(self) -> dict[str, str]:
        settings = SETTINGS | dict(self.settings)
        variables = {
            "PATH": own_path(),
            "HOME": "/tmp",
            "LC_ALL": "C",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_EDITOR": "true",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_CONFIG_COUNT": str(len(settings)),
        }
        for number, (key, value) in enumerate(settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | dict(self.environment)

    def run(self, *arguments: str, input: bytes = b"") -> bytes:
        return self.run_program("git", *arguments, input=input)

    def run_locking(self, *arguments: str, input: bytes = b"") -> bytes:
        """For a git that takes locks. A stop ends it as Ctrl+C would, and so it removes them."""
        with closing(Lifeline()) as lifeline:
            return self.run_program("git", *arguments, input=input, lifeline=lifeline)

    def run_program(
        self, *words: str, input: bytes = b"", lifeline: Lifeline | None = None
    ) -> bytes:
        seconds = self.seconds or SECONDS
        command = self.command(*(lifeline.around(*words) if lifeline else words))
        try:
            done = run_child(command, input, seconds, self.variables(), lifeline=lifeline)
        except subprocess.TimeoutExpired as error:
            raise GitFailed(f"{words[0]} took over {seconds} seconds") from error
        if done.returncode:
            said = storable((done.stderr or done.stdout).decode(errors="replace")).strip()
            if len(said) > WORDS:  # the end of a path would escape what hides an item's name
                said = said[-WORDS:].partition("\n")[2]
            raise GitFailed(said or f"{words[0]} failed", done.returncode)
        return done.stdout

    @contextmanager
    def stream(self, *arguments: str) -> Iterator[Iterator[bytes]]:
        """Git's output in pieces. It just ends when git fails, or when its time is up."""
        with subprocess.Popen(
            self.command("git", *arguments),
            env=self.variables() | {"GIT_FLUSH": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as git:
            assert git.stdout
            output, timer = git.stdout.fileno(), Timer(self.seconds or SECONDS, git.kill)
            timer.start()
            try:
                yield iter(lambda: os.read(output, 65536), b"")
            finally:
                timer.cancel()
                git.kill()

    def also(self, read: tuple[Path, ...] = (), write: tuple[Path, ...] = ()) -> "ConfinedGit":
        return replace(self, read=(*self.read, *read), write=(*self.write, *write))

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def answer(self, *arguments: str) -> str | None:
        """For a question to which git says no by exiting with 1, as `rev-parse --verify -q`."""
        try:
            return self.text(*arguments)
        except GitFailed as error:
            if error.exit_status != 1:
                raise
            return None
