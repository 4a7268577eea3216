"""Skills that a project keeps where Loomweb is not told to look. They are counted, never read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from loomweb.base.paths import real
from loomweb.base.text import storable
from loomweb.instructions.disk import spelling_in

USUAL_PLACES = (".loom/skills", ".agents/skills", ".claude/skills", ".github/skills", "skills")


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


def spelt(root: Path, relative: str) -> str | None:
    names: list[str] = []
    for part in relative.split("/"):
        if (name := spelling_in(os.path.join(root, *names), part)) is None:
            return None
        names.append(name)
    return "/".join(names)


def is_skill(folder: Path) -> bool:
    return spelling_in(str(folder), "SKILL.md") is not None
