"""The user's own list of files that git ignores in every repository."""

import os
from pathlib import Path

from loomweb.base.paths import real
from loomweb.sandbox.git_config import git_config, user_folder
from loomweb.sandbox.reach import Reach


def global_excludes(reach: Reach) -> Path | None:
    """A real path. A team server has none: the account that runs it is no one's own."""
    if reach.team:
        return None
    path = real(named_excludes())
    return path if os.path.isfile(path) and not reach.out_of_reach.cover(path) else None


def named_excludes() -> Path:
    named = git_config("--type=path", "--get", "core.excludesFile")
    return Path("/", named.removesuffix("\0")) if named else user_folder() / "ignore"
