"""Each folder with a SKILL.md, in the project's skill folders."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from loomweb.base.text import cut
from loomweb.instructions import reading as limits
from loomweb.instructions.disk import Unusable
from loomweb.instructions.items import File, Skill
from loomweb.instructions.reading import (
    BODY_BYTES,
    FOLDER_DEPTH,
    IGNORED,
    KeptSkill,
    OfferTooLarge,
    Place,
    Reading,
    Source,
    item_digest,
    reason,
)
from loomweb.instructions.skill_file import read_skill_file

PACKAGE_FOLDERS = (".venv", "node_modules")


def read(reading: Reading) -> Iterator[Skill]:
    entered, count = set[Path](), 0  # by real path: a folder reached by two names counts once
    everywhere = ", ".join(reading.choices.skill_dirs)
    for place in entries(reading, entered):
        with reading.noting_problems(place.path):
            if skill := kept_or_read(reading, place, entered):
                reading.count(everywhere, skill.files)
                if (count := count + 1) > limits.OFFER_SKILLS:
                    why = f"a project may offer {limits.OFFER_SKILLS:,} skills"
                    raise OfferTooLarge(everywhere, why)
                yield skill


def entries(reading: Reading, entered: set[Path]) -> Iterator[Place]:
    for skill_dir in reading.choices.skill_dirs:
        with reading.noting_problems(skill_dir):
            if (folder := folder_at(reading, skill_dir)) is None or folder.real in entered:
                continue
            entered.add(folder.real)
            for name in (name for name in reading.disk.names(folder.real) if name not in IGNORED):
                with reading.noting_problems(path := f"{folder.path}/{name}".removeprefix("./")):
                    yield Place(path, reading.disk.follow(folder.real / name))


def folder_at(reading: Reading, path: str) -> Place | None:
    """An added global folder is read only under the very path that the sandbox protects."""
    if not (reading.choices.is_own and os.path.isabs(path)):
        return reading.locate(path)
    reading.sources.add(Path(path))
    if reading.disk.note(os.path.realpath, path) != path:
        raise Unusable("it has been replaced by a link: remove it, and add it again")
    return Place(path, Path(path)) if reading.disk.note(os.path.isdir, path) else None


def kept_or_read(reading: Reading, place: Place, entered: set[Path]) -> Skill | None:
    kept = reading.earlier.get(place)
    if kept and place.real not in entered and kept.disk.still_holds():
        entered.add(place.real)
        reading.disk.include(kept.disk)
    else:
        with reading.recording_apart() as disk:
            if (skill := skill_at(reading, place, entered)) is None:
                return None
        kept = KeptSkill(skill, disk)
    reading.kept[place] = kept
    return kept.skill


def skill_at(reading: Reading, place: Place, entered: set[Path]) -> Skill | None:
    path, real = place
    mode = reading.disk.stamp(real).mode
    if stat.S_ISREG(mode) or real in entered:
        return None
    if not stat.S_ISDIR(mode):
        raise Unusable("it is not a regular file or a folder")
    spellings = [name for name in reading.disk.names(real) if name.lower() == "skill.md"]
    if not spellings:
        return None
    entered.add(real)
    main = f"{path}/{'SKILL.md' if 'SKILL.md' in spellings else spellings[0]}"
    files, packages = contents_of(reading, path, real)
    files.sort(key=lambda file: (file.path != main, file.path))
    if not files or files[0].path != main:
        raise Unusable("its SKILL.md is not a regular file")
    return replace(skill_from(path, tuple(files), reading.root), packages=tuple(packages))


def contents_of(
    reading: Reading, skill_path: str, skill_folder: Path
) -> tuple[list[File], list[Path]]:
    """Its files, and the folders of installed packages that only a global skill may keep unread."""
    files, packages = list[File](), list[Path]()
    room, folders_entered = limits.ITEM_BYTES, 0
    pending: list[tuple[str, Path, tuple[Path, ...]]] = [(skill_path, skill_folder, ())]
    while pending:
        path, folder, above = pending.pop()
        folders_entered += 1
        if folder in above or len(above) > FOLDER_DEPTH:
            raise Unusable(f"{path} is a loop, or over {FOLDER_DEPTH} folders deep")
        for name in (name for name in reading.disk.names(folder) if name not in IGNORED):
            if reading.choices.is_own and holds_packages(folder / name):
                with suppress(Unusable):
                    packages.append(reading.disk.follow(folder / name))
                continue
            try:
                real = reading.disk.follow(folder / name)
                if stat.S_ISDIR(reading.disk.stamp(real).mode):
                    pending.append((f"{path}/{name}", real, (*above, folder)))
                else:
                    files.append(reading.file(f"{path}/{name}", real, room))
                    room -= len(files[-1].content)
            except (Unusable, OSError) as error:
                raise Unusable(f"{path}/{name}: {reason(error)}") from error
            if max(len(files), folders_entered + len(pending)) > limits.ITEM_FILES:
                raise Unusable(f"a skill may hold {limits.ITEM_FILES:,} files, and as many folders")
    return files, packages


def holds_packages(path: Path) -> bool:
    return path.name in PACKAGE_FOLDERS or os.path.isfile(path / "pyvenv.cfg")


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
        arguments=parsed.arguments,
    )


SOURCE = Source("skills", "skill", "listed for the model, and loaded when it or you ask", read)
