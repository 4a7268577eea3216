"""Skills that a project keeps where Loomweb is not told to look. They are counted, never read."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname

from loomweb.base.errors import BadInput
from loomweb.base.paths import real, typed_skill_dir
from loomweb.base.text import storable
from loomweb.instructions.disk import spelling_in

USUAL_PLACES = (".loom/skills", ".agents/skills", ".claude/skills", ".github/skills", "skills")
MOST_SKILL_DIRS = 100
LOCK_FILE = ".loom/approved.json"
SAMPLES = re.compile(
    r"(^|/)(_*(tests?|fixtures?|mocks?|snapshots?)_*|test[-_]?data|e2e|evals?|examples?|samples?"
    r"|templates?|docs?|vendor|third[-_]party|node_modules)/",
    re.I,
)


@dataclass(frozen=True)
class SkillDir:
    path: str
    count: int


def other_skill_dirs(
    root: Path, skill_dirs: Sequence[str], private: Sequence[Path] = ()
) -> list[SkillDir]:
    def folders_in(relative: str) -> dict[str, Path]:
        try:
            names = sorted(os.listdir(root / relative)) if inside(root / relative) else []
        except OSError:
            names = []
        paths = [f"{relative}/{name}" for name in names if storable(name) == name]
        return {path: real(root / path) for path in paths if inside(root / path)}

    def inside(path: Path) -> bool:
        path = real(path)
        is_private = any(map(path.is_relative_to, private))
        return path.is_relative_to(root) and os.path.isdir(path) and not is_private

    def spellings(places: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (spelt(root, place) for place in places))))

    counted = {folder for place in spellings(skill_dirs) for folder in folders_in(place).values()}
    others = []
    # Of a folder and a link to it, the folder is the one to list.
    places = spellings([*skill_dirs, *USUAL_PLACES])
    for place in sorted(places, key=lambda place: real(root / place) != root / place):
        categories = [path for path, folder in folders_in(place).items() if not is_skill(folder)]
        for candidate in (place, *categories):
            skills = set(filter(is_skill, folders_in(candidate).values())) - counted
            counted |= skills
            if skills:
                others.append(SkillDir(candidate, len(skills)))
    return sorted(others, key=lambda other: other.path)


def skills_among(files: Iterable[str]) -> list[str]:
    """Each folder with a SKILL.md, unless it lies in another such folder below the top."""
    found = {dirname(path) for path in files if f"/{path}".lower().endswith("/skill.md")}
    return sorted(skill for skill in found if found.isdisjoint(folders_above(skill)))


def folders_above(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]


def why_not_offered(folder: str) -> str:
    """Empty for a folder whose skills seem meant for work on this project."""
    if not folder:
        return "a skill must lie in a skill folder below the project’s top"
    with suppress(BadInput):
        if typed_skill_dir(folder) == folder:
            if SAMPLES.search(f"{folder}/"):
                return "it lies among tests, examples or docs: name its skill folder to use it"
            if "skills" not in folder.lower():
                return "no folder above it is named for skills: name its skill folder to use it"
            return ""
    return "its folder’s path is too long or odd for a skill folder"


def spelt(root: Path, relative: str) -> str | None:
    names: list[str] = []
    for part in relative.split("/"):
        if (name := spelling_in(os.path.join(root, *names), part)) is None:
            return None
        names.append(name)
    return "/".join(names)


def is_skill(folder: Path) -> bool:
    return spelling_in(str(folder), "SKILL.md") is not None
