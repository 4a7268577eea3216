"""Reads and writes a project's lock file, following no link out of the project."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from loomweb.base.errors import BadInput, NotFound
from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.base.writing import replace_file
from loomweb.instructions.imports import in_git
from loomweb.instructions.layouts import LOCK_FILE
from loomweb.instructions.lock.signed_file import LARGEST, REMEDY
from loomweb.instructions.reading import reason


def checked_place(root: Path, private: Sequence[Path] = ()) -> Path:
    """Its folder may be a link. The file itself is never opened through one."""
    named = root / LOCK_FILE
    place = real(named.parent) / named.name
    is_outside = not place.is_relative_to(root) or in_git(str(place.relative_to(root)))
    if is_outside or any(map(place.is_relative_to, private)):
        raise BadInput(f"{named.parent} leads out of the project: make it a folder there")
    return place


def read_lock(root: Path) -> bytes:
    try:
        with open_file(checked_place(root)) as file:
            return file.read(LARGEST + 1)
    except FileNotFoundError:
        raise NotFound(f"{root} has no {LOCK_FILE}: {REMEDY}, and commit it") from None
    except OSError as error:
        raise BadInput(f"cannot read {LOCK_FILE}: {reason(error)}") from error


def write_lock(place: Path, content: bytes) -> bool:
    """Whether the file has changed."""
    with suppress(OSError), open_file(place) as file:
        if file.read(len(content) + 1) == content:
            return False
    try:
        replace_file(place, content)
    except OSError as error:
        raise BadInput(f"cannot write {place}: {reason(error)}") from error
    return True
