"""Each AGENTS.md below the root and, with the source `claude`, each CLAUDE.md."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace

from loomweb.base.text import storable
from loomweb.instructions.imports import with_imports
from loomweb.instructions.items import Notes
from loomweb.instructions.reading import SOURCE_FILES, OfferTooLarge, Reading, Source

AGENTS, CLAUDE = "agents.md", "claude.md"


def find_nested(files: Iterable[str]) -> list[str]:
    """Those of a project's files that this source may read. One too many shows the excess."""
    named = (path for path in files if path.lower().endswith((f"/{AGENTS}", f"/{CLAUDE}")))
    found = (storable(path) for path in named if path.lower() != f".claude/{CLAUDE}")
    return sorted(found)[: SOURCE_FILES + 1]


def read(reading: Reading) -> Iterator[Notes]:
    names = {AGENTS, CLAUDE} if "claude" in reading.choices.sources else {AGENTS}
    reading.source_names |= names
    if len(reading.choices.nested) > SOURCE_FILES:
        raise OfferTooLarge("**/AGENTS.md", f"a project may have {SOURCE_FILES:,} of them")
    pinned = {file.path for item in reading.items if item.kind == "skill" for file in item.files}
    for path in reading.choices.nested:
        folder, name = posixpath.split(path)
        if name.lower() not in names or path in pinned:
            continue
        with reading.noting_problems(path):
            if (place := reading.locate(path)) and place.path == path:
                notes = reading.notes(reading.text_file(place))
                notes = replace(notes, folder=folder.removesuffix("/.claude"))
                yield with_imports(reading, notes) if name.lower() == CLAUDE else notes


SOURCE = Source(
    "nested", "nested notes file", "sent with the first result for a file in its folder", read
)
