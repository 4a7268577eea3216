"""The variables that scripts written for Claude Code read."""

import re
from pathlib import Path

from loomweb.instructions.approved import Instructions
from loomweb.instructions.placeholders import folders_of


def skill_variables(command: str, folder: Path, instructions: Instructions) -> dict[str, str]:
    """A skill's own are set if the command names its folder, or runs in it, and no other's."""
    root, named = instructions.root, []
    for skill in instructions.skills.values():
        spelt = str(skill.directory).removeprefix(f"{root}/")
        is_named = spelt in command and re.search(rf"{re.escape(spelt)}(?![\w.-])", command)
        if skill.source != "commands" and (is_named or folder.is_relative_to(skill.directory)):
            named.append(skill)
    return folders_of(named[0], root) if len(named) == 1 else {"CLAUDE_PROJECT_DIR": str(root)}
