"""The rule files of Claude Code, Cursor and Copilot."""

import re
from collections.abc import Iterator
from dataclasses import replace

from loomweb.instructions.disk import Unusable
from loomweb.instructions.items import Notes
from loomweb.instructions.reading import Place, Reading, Source
from loomweb.instructions.skill_file import YES, read_skill_file

PLACES = (
    ".claude/rules",
    ".cursor/rules",
    ".github/copilot-instructions.md",
    ".github/instructions",
)
# One of a YAML list's members, or of several globs between commas.
GLOB = re.compile(r""""([^"]*+)"|'([^']*+)'|((?:\{[^{}]*+\}|[^\s,"'])++)""")
EVERYTHING = {"*", "**", "**/*"}
MOST_GLOBS = 100


def read(reading: Reading) -> Iterator[Notes]:
    for folder in PLACES:
        for place in reading.files_under(folder, (".md", ".mdc")):
            with reading.noting_problems(place.path):
                yield rule_at(reading, place)


def rule_at(reading: Reading, place: Place) -> Notes:
    file = reading.text_file(place)
    parsed = read_skill_file(file.content)
    if parsed.unclosed:
        raise Unusable("its frontmatter never closes")
    keys = parsed.keys
    globs = globs_in(keys.get("paths") or keys.get("globs") or keys.get("applyto", ""))
    is_always = keys.get("alwaysapply", "").lower() in YES or not EVERYTHING.isdisjoint(globs)
    return replace(reading.notes(file, parsed.body), globs=() if is_always else globs)


def globs_in(value: str) -> tuple[str, ...]:
    value = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    globs = ["".join(groups) for groups in GLOB.findall(value[:100_000])]
    if len(globs := [glob for glob in globs if glob not in ("", "-")]) > MOST_GLOBS:
        raise Unusable(f"a rule may name {MOST_GLOBS} paths")
    return tuple(glob.removeprefix("./").lstrip("/")[:1000] for glob in globs)


SOURCE = Source(
    "rules", "rule", "sent with every request or, if it names paths, with a result for one", read
)
