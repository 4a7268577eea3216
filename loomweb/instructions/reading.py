"""Reads the items under a root: a project, or $LOOM_HOME."""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loomweb.base.text import cut, decode, storable
from loomweb.instructions.disk import DiskRecord, Unusable
from loomweb.instructions.items import File, Item, Notes, Offer, Problem, Skill
from loomweb.instructions.skill_file import read_skill_file

BODY_BYTES = 256 * 1024
ITEM_FILES = 5000
ITEM_BYTES = 64 * 1024 * 1024
OFFER_SKILLS = 5000
OFFER_BYTES = 1024 * 1024 * 1024
FOLDER_DEPTH = 64
IGNORED = {"__pycache__", ".DS_Store"}


class OfferTooLarge(Exception):
    pass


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
    def __init__(self, root: Path, disk: DiskRecord) -> None:
        self.root = root
        self.disk = disk
        self.problems: list[Problem] = []
        self.sources: set[Path] = set()
        self.folders: set[Path] = set()  # real paths: one reached by two names counts once
        self.skills: list[Skill] = []
        self.size = 0

    def offer(self, skill_dirs: Sequence[str]) -> Offer:
        notes = None
        with self.noting_problems("AGENTS.md"):
            notes = self.notes()
        try:
            for skill_dir in skill_dirs:
                with self.noting_problems(skill_dir):
                    self.read_skills(skill_dir)
        except OfferTooLarge as limit:
            self.skills.clear()
            self.problems.append(Problem(", ".join(skill_dirs), f"no skill loads: {limit}"))
        items: tuple[Item, ...] = (*filter(None, [notes]), *self.distinct_skills())
        linked = {path for path in self.disk.linked if self.disk.allowed(path)}
        return Offer(
            root=self.root,
            digest=digest_of(*(item.digest.encode() for item in items)),
            items=items,
            problems=tuple(sorted(self.problems, key=lambda problem: problem.path)),
            sources=tuple(sorted(self.sources | linked)),
        )

    @contextmanager
    def noting_problems(self, path: str) -> Iterator[None]:
        try:
            yield
        except (Unusable, OSError) as error:
            self.problems.append(Problem(storable(path), storable(reason(error))))

    def locate(self, relative: str) -> tuple[str, Path] | None:
        """How the path is spelt on disk, and where it really is."""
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
        return "/".join(spelt), real

    def notes(self) -> Notes | None:
        if (found := self.locate("AGENTS.md")) is None:
            return None
        files = (self.file(*found, room=ITEM_BYTES),)
        text = storable(decode(files[0].content)).strip()
        body = cut(text, BODY_BYTES)
        return Notes(found[0], item_digest(files), files, body, cut=body != text)

    def read_skills(self, skill_dir: str) -> None:
        if (found := self.locate(skill_dir)) is None or found[1] in self.folders:
            return
        spelt, real = found
        self.folders.add(real)
        for name in self.disk.names(real):
            if name not in IGNORED:
                with self.noting_problems(f"{spelt}/{name}"):
                    self.read_skill(f"{spelt}/{name}", self.disk.follow(real / name))

    def read_skill(self, path: str, real: Path) -> None:
        mode = self.disk.stamp(real).mode
        if stat.S_ISREG(mode) or real in self.folders:
            return
        if not stat.S_ISDIR(mode):
            raise Unusable("it is not a regular file or a folder")
        names = self.disk.names(real)
        spellings = [name for name in names if name.lower() == "skill.md"]
        if not spellings:
            return
        self.folders.add(real)
        main = f"{path}/{'SKILL.md' if 'SKILL.md' in spellings else spellings[0]}"
        files = sorted(self.files_in(path, real), key=lambda file: (file.path != main, file.path))
        if not files or files[0].path != main:
            raise Unusable("its SKILL.md is not a regular file")
        self.skills.append(skill_from(path, tuple(files), self.root))
        self.size += sum(len(file.content) for file in files)
        if len(self.skills) > OFFER_SKILLS:
            raise OfferTooLarge(f"a project may offer {OFFER_SKILLS:,} skills")
        if self.size > OFFER_BYTES:
            raise OfferTooLarge(f"a project's skills may hold {OFFER_BYTES >> 30} GiB")

    def files_in(self, skill_path: str, skill_folder: Path) -> list[File]:
        files: list[File] = []
        room, folders_entered = ITEM_BYTES, 0
        pending: list[tuple[str, Path, tuple[Path, ...]]] = [(skill_path, skill_folder, ())]
        while pending:
            path, folder, above = pending.pop()
            folders_entered += 1
            if folder in above or len(above) > FOLDER_DEPTH:
                raise Unusable(f"{path} is a loop, or over {FOLDER_DEPTH} folders deep")
            for name in (name for name in self.disk.names(folder) if name not in IGNORED):
                try:
                    real = self.disk.follow(folder / name)
                    if stat.S_ISDIR(self.disk.stamp(real).mode):
                        pending.append((f"{path}/{name}", real, (*above, folder)))
                    else:
                        files.append(self.file(f"{path}/{name}", real, room))
                        room -= len(files[-1].content)
                except (Unusable, OSError) as error:
                    raise Unusable(f"{path}/{name}: {reason(error)}") from error
                if max(len(files), folders_entered + len(pending)) > ITEM_FILES:
                    raise Unusable(f"a skill may hold {ITEM_FILES:,} files, and as many folders")
        return files

    def file(self, path: str, real: Path, room: int) -> File:
        if storable(path) != path:
            raise Unusable("its name is not UTF-8")
        if (read := self.disk.read(real, room)) is None:
            raise Unusable(f"an item may hold {ITEM_BYTES >> 20} MiB")
        return File(path, *read, origin=str(real))

    def distinct_skills(self) -> list[Skill]:
        named: dict[str, Skill] = {}
        for skill in sorted(self.skills, key=lambda skill: skill.path):
            first = named.setdefault(skill.name, skill)
            if first is not skill:
                message = f"{first.path} already has the name {skill.name}"
                self.problems.append(Problem(skill.path, message))
        return [named[name] for name in sorted(named)]


def skill_from(path: str, files: tuple[File, ...], root: Path) -> Skill:
    parsed = read_skill_file(files[0].content)
    body = cut(parsed.body, BODY_BYTES)
    return Skill(
        path=path,
        digest=item_digest(files),
        files=files,
        body=body,
        name=parsed.name(folder=path.rpartition("/")[2]),
        description=parsed.description,
        directory=root / path,
        argument_hint=parsed.keys.get("argument-hint", "")[:200],
        model_invocable=parsed.model_invocable,
        user_invocable=parsed.user_invocable,
        cut=body != parsed.body,
    )


def can_be_listed(folder: str) -> bool:
    return not os.path.isdir(folder) or os.access(folder, os.R_OK | os.X_OK)


def reason(error: Exception) -> str:
    return (error.strerror or "").lower() if isinstance(error, OSError) else str(error)
