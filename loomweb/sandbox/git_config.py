"""Reads git's configuration. Git only parses it here, in no repository, so it runs nothing."""

import os
import subprocess
from functools import lru_cache
from pathlib import Path

from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.base.programs import program

MOST_BYTES = 4 * 1024 * 1024
Setting = tuple[str, str]  # the key, with its section and name in lower case, and the value


def read_small(path: Path) -> bytes:
    """Empty for anything but a readable file: a command may have left a pipe in its place."""
    try:
        with open_file(real(path)) as file:
            return file.read(MOST_BYTES)
    except (OSError, ValueError):
        return b""


def git_config(*arguments: str, input: bytes = b"") -> str:
    try:
        done = subprocess.run(
            [program("git"), "config", "--null", *arguments],
            input=input,
            capture_output=True,
            cwd="/",
            env=os.environ | {"GIT_DIR": os.devnull},
        )
    except FileNotFoundError:
        return ""
    return os.fsdecode(done.stdout)


@lru_cache(maxsize=256)
def settings_in(content: bytes) -> tuple[Setting, ...]:
    listed = git_config("--file", "-", "--no-includes", "--list", input=content) if content else ""
    entries = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return tuple((key, value if has_value else "true") for key, has_value, value in entries)


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def user_files() -> list[Path]:
    """Where the configuration that holds in every repository may be."""
    named = (os.environ.get(f"GIT_CONFIG_{scope}") for scope in ("SYSTEM", "GLOBAL"))
    usual = "/etc/gitconfig", user_folder() / "config", os.path.expanduser("~/.gitconfig")
    return [Path(path).absolute() for path in (*usual, *named) if path]
