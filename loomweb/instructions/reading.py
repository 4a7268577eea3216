"""What each source uses to read its items under a root: a project, or $LOOM_HOME."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from loomweb.base.text import cut, decode, is_binary, storable
from loomweb.instructions.disk import DiskRecord, Unusable
from loomweb.instructions.items import File, Item, Notes, Problem, Skill

BODY_BYTES = 256 * 1024
ITEM_FILES = 5000
ITEM_BYTES = 64 * 1024 * 1024
OFFER_SKILLS = 5000
OFFER_BYTES = 1024 * 1024 * 1024
SOURCE_FILES = 1000  # of each source that a project adds
FOLDER_DEPTH = 64
IGNORED = {"__pycache__", ".DS_Store"}


class OfferTooLarge(Exception):
    """No item of the source loads."""


@dataclass(frozen=True)
class Choices:
    """What a project has Loomweb read, besides its AGENTS.md."""

    skill_dirs: tuple[str, ...]
    sources: tuple[str, ...] = ()
    nested: tuple[str, ...] = ()  # from `find_nested`, since a reading never walks the tree
    is_own: bool = False  # the root is $LOOM_HOME


@dataclass(frozen=True)
class Source:
    name: str
    noun: str  # for one item
    fate: str  # what becomes of an approved item
    read: Callable[["Reading"], Iterable[Item]]


class Place(NamedTuple):
    path: str  # as it is spelt on disk
    real: Path


class KeptSkill(NamedTuple):
    """A later reading takes it as it is, if its own part of the disk has not changed."""

    skill: Skill
    disk: DiskRecord


def digest_of(*parts: bytes) -> str:
    """Each part follows its length, so no two lists of parts give the same bytes."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(len(part).to_bytes(8))
        hasher.update(part)
    return hasher.hexdigest()


def item_digest(files: Sequence[File]) -> str:
    """Stored approvals name these digests, so the formula must never change."""
    listed = sorted((file.path.encode(), bytes([file.executable]), file.content) for file in files)
    return digest_of(*(part for file in listed for part in file))


class Reading:
    def __init__(self, root: Path, disk: DiskRecord, choices: Choices) -> None:
        self.root, self.disk, self.choices = root, disk, choices
        self.earlier: Mapping[Place, KeptSkill] = {}  # from the last reading with these choices
        self.kept: dict[Place, KeptSkill] = {}
        self.items: list[Item] = []
        self.problems: list[Problem] = []
        self.sources: set[Path] = set()
        self.source_names: set[str] = set()
        self.size = 0
        self.source = ""  # the one that is being read

    def take(self, source: Source) -> None:
        self.source, size = source.name, self.size
        try:
            self.items += list(source.read(self))
        except OfferTooLarge as limit:
            self.size = size
            place, why = limit.args
            self.problems.append(Problem(place, f"no {source.noun} loads: {why}", source.name))

    @contextmanager
    def noting_problems(self, path: str) -> Iterator[None]:
        try:
            yield
        except (Unusable, OSError) as error:
            self.problems.append(Problem(storable(path), storable(reason(error)), self.source))

    @contextmanager
    def recording_apart(self) -> Iterator[DiskRecord]:
        whole, self.disk = self.disk, DiskRecord(self.disk.allowed)
        try:
            yield self.disk
        finally:
            whole.include(self.disk)
            self.disk = whole

    def locate(self, relative: str) -> Place | None:
        """Makes the path a source, whether or not anything is there."""
        spelt, real, parts = [], self.root, relative.split("/")
        for depth, part in enumerate(parts):
            self.sources.add(real.joinpath(*parts[depth:]))
            if (name := self.disk.find(real, part)) is None:
                if not self.disk.note(can_be_listed, str(real)):
                    raise Unusable("its folder cannot be read: permission denied")
                return None
            spelt.append(name)
            if depth < len(parts) - 1:
                # A link to a parent folder does not make that whole folder a source.
                linked = set(self.disk.linked)
                inner = self.disk.follow(real / name)
                self.disk.linked = linked
                real = inner
            else:
                self.sources.add(real / name)
                real = self.disk.follow(real / name)
            if not self.disk.allowed(real):
                return None
        return Place("/".join(spelt), real)

    def files_under(self, folder: str, endings: tuple[str, ...]) -> list[Place]:
        """At any depth. What cannot be read there is a problem of its own."""
        found, pending, entered = list[Place](), list[Place](), set[Path]()
        with self.noting_problems(folder):
            pending += filter(None, [self.locate(folder)])
        while pending:
            path, real = pending.pop()
            with self.noting_problems(path):
                if not stat.S_ISDIR(self.disk.stamp(real).mode):
                    found += [Place(path, real)] if path.lower().endswith(endings) else []
                elif path.count("/") > FOLDER_DEPTH:
                    raise Unusable(f"it is over {FOLDER_DEPTH} folders deep")
                elif real not in entered:
                    entered.add(real)
                    for name in self.disk.names(real)[: SOURCE_FILES + 1]:
                        with self.noting_problems(f"{path}/{name}"):
                            pending.append(Place(f"{path}/{name}", self.disk.follow(real / name)))
            if len(found) + len(entered) + len(pending) > SOURCE_FILES:
                raise OfferTooLarge(folder, f"it may hold {SOURCE_FILES:,} files and folders")
        return sorted(found)

    def text_file(self, place: Place) -> File:
        file = self.file(*place, room=ITEM_BYTES)
        if is_binary(file.content):
            raise Unusable("it is not text")
        self.count(place.path, [file])
        return file

    def count(self, place: str, files: Sequence[File]) -> None:
        self.size += sum(len(file.content) for file in files)
        if self.size > OFFER_BYTES:
            raise OfferTooLarge(place, f"a project's items may hold {OFFER_BYTES >> 30} GiB")

    def notes(self, file: File, text: str | None = None) -> Notes:
        text = text_of(file) if text is None else text
        body = cut(text, BODY_BYTES)
        return Notes(file.path, item_digest([file]), (file,), body, body != text, self.source)

    def file(self, path: str, real: Path, room: int) -> File:
        if storable(path) != path:
            raise Unusable("its name is not UTF-8")
        if (read := self.disk.read(real, room)) is None:
            raise Unusable(f"an item may hold {ITEM_BYTES >> 20} MiB")
        return File(path, *read, origin=str(real))


def text_of(file: File) -> str:
    return storable(decode(file.content)).strip()


def can_be_listed(folder: str) -> bool:
    return not os.path.isdir(folder) or os.access(folder, os.R_OK | os.X_OK)


def reason(error: Exception) -> str:
    return (error.strerror or "").lower() if isinstance(error, OSError) else str(error)
