"""Whose name a chat's commits carry."""

import subprocess
from typing import NamedTuple

from loomweb.base.programs import found, program
from loomweb.sandbox.reach import Reach


class Identity(NamedTuple):
    name: str
    email: str

    def variables(self) -> dict[str, str]:
        return {
            f"GIT_{role}_{key.upper()}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in self._asdict().items()
        }


def identity_of(reach: Reach) -> Identity:
    """From the Account page, else a personal server's git configuration, else the username."""
    return Identity(
        reach.commit_name or configured(reach, "user.name") or reach.author,
        reach.commit_email or configured(reach, "user.email") or f"{reach.author}@localhost",
    )


def configured(reach: Reach, key: str) -> str:
    if reach.team or not found("git"):
        return ""
    asked = [program("git"), "config", "--global", "--includes", key]
    done = subprocess.run(asked, capture_output=True, text=True, errors="replace", cwd="/")
    return done.stdout.strip()
