"""The variables that scripts written for Claude Code read."""

import re
from pathlib import Path

from loomweb.instructions.approved import Instructions
from loomweb.instructions.placeholders import folders_of


def names_or_runs_in(command: str, folder: Path, directory: Path, root: Path) -> bool:
    spelt = str(directory).removeprefix(f"{root}/")
    is_named = spelt in command and re.search(rf"{re.escape(spelt)}(?![\w.-])", command)
    return bool(is_named) or folder.is_relative_to(directory)


def skill_variables(command: str, folder: Path, instructions: Instructions) -> dict[str, str]:
    """A skill's own are set if the command names its folder, or runs in it, and no other's."""
    root = instructions.root
    skills = (skill for skill in instructions.skills.values() if skill.source != "commands")
    named = [skill for skill in skills if names_or_runs_in(command, folder, skill.directory, root)]
    return folders_of(named[0], root) if len(named) == 1 else {"CLAUDE_PROJECT_DIR": str(root)}
