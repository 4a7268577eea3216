"""The command files of Claude Code and Cursor. Each is a skill that only the user loads."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from loomweb.instructions.items import Skill
from loomweb.instructions.reading import Reading, Source
from loomweb.instructions.skill_file import skill_name
from loomweb.instructions.sources.skills import skill_from

FOLDERS = (".claude/commands", ".cursor/commands")


def read(reading: Reading) -> Iterator[Skill]:
    for folder in FOLDERS:
        for place in reading.files_under(folder, (".md",)):
            with reading.noting_problems(place.path):
                yield replace(
                    skill_from(place.path, (reading.text_file(place),), reading.root),
                    name=skill_name(posixpath.splitext(place.path[len(folder) + 1 :])[0]),
                    directory=(reading.root / place.path).parent,
                    model_invocable=False,
                    user_invocable=True,
                    source=reading.source,
                )


SOURCE = Source("commands", "command", "loaded when you type /NAME", read)
