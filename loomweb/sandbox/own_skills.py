"""What the scripts of the user's global skills need to see besides their own folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from loomweb.base.paths import real
from loomweb.instructions.items import Skill

MOST_LINKS = 10


def needed_by(skill: Skill) -> Iterator[Path]:
    """A venv names its own real place, and links to an interpreter that may be anywhere."""
    yield real(skill.directory)
    for folder in skill.packages:
        if os.path.isfile(folder / "pyvenv.cfg"):
            yield folder
            yield from python_behind(folder / "bin/python")
        elif folder.name == "node_modules":
            yield folder


def python_behind(link: Path) -> Iterator[Path]:
    """Never a whole prefix, which may be `~/.local`."""
    prefix = real(link).parent.parent
    if not any(prefix.glob("lib*/p*/os.py")):
        return
    for _ in range(MOST_LINKS):
        if not os.path.islink(link):
            break
        link = Path(os.path.normpath(link.parent / os.readlink(link)))
        if link.parent.name == "bin":
            yield link.parent
        if real(link.parent.parent) == prefix:
            yield from (link.parent.parent / name for name in ("lib", "lib64"))
    yield from (prefix / name for name in ("bin", "lib", "lib64"))
