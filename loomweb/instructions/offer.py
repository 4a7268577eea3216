"""What a directory offers now. It is read again, but for unchanged skills, if it has changed."""

import os
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from loomweb.instructions.assembly import offer_from, preferring
from loomweb.instructions.disk import DiskRecord
from loomweb.instructions.items import Offer, Problem
from loomweb.instructions.reading import Choices, KeptSkill, Place, Reading, digest_of
from loomweb.instructions.sources.catalog import ALWAYS_READ, SOURCES

CACHED_BYTES = 256 * 1024 * 1024
CACHED_OFFERS = 256


class Known(NamedTuple):
    disk: DiskRecord
    offer: Offer
    size: int
    skills: dict[Place, KeptSkill]


recent: OrderedDict[object, Known] = OrderedDict()
lock = Lock()


def read_offer(
    root: Path,
    skill_dirs: Sequence[str],
    private: Sequence[Path] = (),
    sources: Sequence[str] = (),
    nested: Sequence[str] = (),
) -> Offer:
    """`private` folders are no part of the project, even if they lie inside it."""
    if error := why_unusable(root):
        places = tuple(root / place for place in ("AGENTS.md", *skill_dirs))
        return Offer(root, digest_of(), (), (Problem(".", error),), places)

    def in_project(path: Path) -> bool:
        return path.is_relative_to(root) and not any(map(path.is_relative_to, private))

    choices = Choices(tuple(skill_dirs), tuple(sources), tuple(nested))
    return remembered((root, choices, *private), root, choices, in_project)


def read_own(home: Path, folders: Sequence[str] = ()) -> Offer:
    """The user's own instructions, whose links may lead anywhere.

    `folders` hold more skills. They are real paths, and the paths of their items are absolute.
    """
    choices = Choices(("skills", *folders), ("mcp",), is_own=True)
    offer = remembered((home, choices), home, choices, lambda path: True)
    at_home = {skill.path: 1 for skill in offer.rivals if not os.path.isabs(skill.path)}
    return preferring(offer, at_home) if at_home else offer


def why_unusable(root: Path) -> str:
    if not os.path.isdir(root):
        return "the directory has been moved or deleted"
    if os.path.realpath(root) != str(root):
        return "the directory has been replaced by a link"
    if not os.access(root, os.R_OK | os.X_OK):
        return "the directory cannot be read: permission denied"
    return ""


def remembered(key: object, root: Path, choices: Choices, allowed: Callable[[Path], bool]) -> Offer:
    with lock:
        if known := recent.get(key):
            recent.move_to_end(key)
    if known and known.disk.still_holds():
        return known.offer
    reading = Reading(root, DiskRecord(allowed), choices)
    reading.earlier = known.skills if known else {}
    for name, source in SOURCES.items():
        if name in ALWAYS_READ or name in choices.sources:
            reading.take(source)
    offer = offer_from(reading)
    with lock:
        recent[key] = Known(reading.disk, offer, reading.size, reading.kept)
        size = sum(each.size for each in recent.values())
        while len(recent) > 1 and (size > CACHED_BYTES or len(recent) > CACHED_OFFERS):
            size -= recent.popitem(last=False)[1].size
    return offer
