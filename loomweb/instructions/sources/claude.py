"""CLAUDE.md, with the files that it imports."""

from collections.abc import Iterator

from loomweb.instructions.imports import with_imports
from loomweb.instructions.items import Notes
from loomweb.instructions.reading import Reading, Source


def read(reading: Reading) -> Iterator[Notes]:
    for path in ("CLAUDE.md", ".claude/CLAUDE.md"):
        with reading.noting_problems(path):
            if place := reading.locate(path):
                yield with_imports(reading, reading.notes(reading.text_file(place)))


SOURCE = Source("claude", "CLAUDE.md", "sent with every request, with what it imports", read)
