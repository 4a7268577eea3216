"""Whose name a chat's commits carry."""

import shutil
import subprocess
from typing import NamedTuple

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
    identity = {"name": reach.author, "email": f"{reach.author}@localhost"}
    for key in () if reach.team or not shutil.which("git") else list(identity):
        asked = ["git", "config", "--global", "--includes", f"user.{key}"]
        found = subprocess.run(asked, capture_output=True, text=True, errors="replace", cwd="/")
        identity[key] = found.stdout.strip() or identity[key]
    return Identity(**identity)
