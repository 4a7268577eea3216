"""The AGENTS.md at the root."""

from collections.abc import Iterator

from loomweb.instructions.items import Notes
from loomweb.instructions.reading import ITEM_BYTES, Reading, Source


def read(reading: Reading) -> Iterator[Notes]:
    with reading.noting_problems("AGENTS.md"):
        if place := reading.locate("AGENTS.md"):
            yield reading.notes(reading.file(*place, room=ITEM_BYTES))


SOURCE = Source("notes", "AGENTS.md", "sent with every request", read)
