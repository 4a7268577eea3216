"""The files for an agent that would be in no item, even with all that is usable added."""

import os
from posixpath import dirname

from loomweb.base.text import storable
from loomweb.instructions.items import Offer
from loomweb.instructions.layouts import LOCK_FILE, MOST_SKILL_DIRS, folders_above, why_not_offered
from loomweb.instructions.unused import Unused, classified, plugins_in

VARIANT = "most skills in its folder have the name of a different skill in another folder"
TOO_MANY = f"a project may have {MOST_SKILL_DIRS} skill folders"


class Leftovers:
    """What is among the present offer's problems is listed there, and so not here."""

    def __init__(self, now: Offer, whole: Offer) -> None:
        self.root, items = now.root, (*now.items, *whole.items)
        self.unused = [
            Unused(problem.path, "other", f"it would not load if added: {problem.message}")
            for problem in set(whole.problems) - set(now.problems)
        ]
        self.links: set[str] = set()  # to what an item holds
        self.places = {path for item in items for path in (item.path, *item.copies)}
        self.places |= {file.path for item in items for file in item.files}
        self.places |= {problem.path for problem in (*now.problems, *whole.problems)}
        self.places |= {".mcp.json" for path in self.places if path.startswith(".mcp.json#")}
        self.ways = {folder for path in self.places for folder in folders_above(path)}
        self.origins = {file.origin for item in items for file in item.files}
        self.origins |= {folder for origin in self.origins for folder in folders_above(origin)}

    def add_skills(self, skills: list[str], variant_folders: set[str]) -> None:
        """One line stands for all of a skill's files."""
        for skill in skills:
            main, folder = f"{skill}/SKILL.md".lstrip("/"), dirname(skill)
            if not self.is_placed(main) and self.real(skill or main) not in self.origins:
                reason = VARIANT if folder in variant_folders else why_not_offered(folder)
                self.unused.append(Unused(storable(main), "other", reason or TOO_MANY))
            self.places.add(skill or main)

    def add_files(self, files: list[str]) -> None:
        plugins = plugins_in(files)
        lock_file = LOCK_FILE, os.path.relpath(self.real(LOCK_FILE), self.root)
        for path in files:
            found = classified(self.root, path, plugins)
            if not found or path in lock_file or self.is_placed(path) or path in self.ways:
                continue
            if self.real(path) not in self.origins:
                self.unused += [each._replace(path=storable(path)) for each in found]
            elif os.path.islink(self.root / path):
                self.links.add(storable(path))

    def is_placed(self, path: str) -> bool:
        return not self.places.isdisjoint((path, *folders_above(path)))

    def real(self, path: str) -> str:
        return os.path.realpath(self.root / path)
