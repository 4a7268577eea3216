"""Writes a project's library skills out from the kept bytes, for commands to read."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from loomweb.base.writing import replace_file
from loomweb.instructions.items import Skill
from loomweb.trust.access import project_with_id
from loomweb.trust.libraries.serving import served_to, shelf_of
from loomweb.trust.tally import policy_of


def fill_shelf(project_id: int) -> None:
    """Before a command starts. A project that runs none takes no room on the disk."""
    (shelf := shelf_of(project_id)).mkdir(parents=True, exist_ok=True)
    with FileLock(shelf.with_suffix(".lock")):
        skills = [
            skill
            for project in project_with_id(project_id)
            for skill in served_to(project_id, policy_of(project).required).skills
        ]
        arrange(shelf, skills)


def refresh_shelf(project_id: int) -> None:
    """So that a job which is running loses a recalled skill's files too."""
    if shelf_of(project_id).is_dir():
        fill_shelf(project_id)


def arrange(shelf: Path, skills: Sequence[Skill]) -> None:
    """The list of what is there is taken away meanwhile, so that a crash costs only a refill."""
    listing, there = shelf.with_suffix(".json"), dict[str, str]()
    wanted = {str(skill.directory.relative_to(shelf)): skill.digest for skill in skills}
    with suppress(OSError, ValueError):
        if (there := json.loads(listing.read_bytes())) == wanted:
            return
    listing.unlink(missing_ok=True)
    outdated = [shelf / folder for folder, digest in there.items() if wanted.get(folder) != digest]
    for folder in outdated if there else list(shelf.iterdir()):
        shutil.rmtree(folder, ignore_errors=True)
    for skill in skills:
        if there.get(str(skill.directory.relative_to(shelf))) != skill.digest:
            write_out(skill)
    replace_file(listing, json.dumps(wanted).encode())


def write_out(skill: Skill) -> None:
    for file in skill.files:
        path = skill.directory / file.path.removeprefix(f"{skill.path}/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.executable else 0o644)
