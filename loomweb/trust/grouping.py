"""The order of a review: what most needs reading comes first, and the rest goes by kind."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from loomweb.changes.last_commits import Provenance
from loomweb.instructions.sources.catalog import SOURCES, kind_of
from loomweb.trust.review import Reviewed
from loomweb.trust.ticks import Tick

# What is rendered with the page. The rest is fetched as the reader reaches it.
INLINE_ITEMS = 20
INLINE_BYTES = 200_000
URGENT = "Changed, or with hidden characters"


class Row(NamedTuple):
    entry: Reviewed
    tick: Tick | None
    inline: bool
    number: int
    provenance: Provenance | None


@dataclass
class Group:
    title: str
    open: list[Row] = field(default_factory=list)
    folded: list[Row] = field(default_factory=list)  # settled, in a review too long to show them

    @property
    def rows(self) -> list[Row]:
        return self.open + self.folded

    @property
    def tick_count(self) -> int:
        return sum(row.tick is not None for row in self.open)


def urgency(entry: Reviewed) -> tuple[bool, ...]:
    """The least comes first."""
    if entry.settled:
        return True, not entry.has_a_report
    is_changed = entry.status == "changed"
    return False, not entry.conceals, not is_changed, not entry.warnings, not entry.cautions


def title_for(entry: Reviewed) -> str:
    is_urgent = not entry.settled and (entry.conceals or entry.status == "changed")
    return URGENT if is_urgent else kind_of(entry.item.source)


def groups_of(
    reviewed: list[Reviewed], ticks: dict[str, Tick], provenances: dict[str, Provenance]
) -> list[Group]:
    """A group stands where its most urgent item would. Of two equals, the shorter is first."""
    by_title, sources = defaultdict(list), list(SOURCES)
    for entry in sorted(reviewed, key=lambda e: (urgency(e), sources.index(e.item.source))):
        by_title[title_for(entry)].append(entry)
    groups, room, number, shown = [], INLINE_BYTES, 0, 0
    for title, entries in sorted(by_title.items(), key=lambda g: (urgency(g[1][0]), len(g[1]))):
        groups.append(group := Group(title))
        for entry in entries:
            item, number = entry.item, number + 1
            is_folded = entry.settled and not entry.has_a_report and len(reviewed) > INLINE_ITEMS
            if not is_folded:
                room, shown = room - sum(len(file.content) for file in item.files), shown + 1
            inline = not is_folded and room > 0 and shown <= INLINE_ITEMS
            row = Row(entry, ticks.get(item.path), inline, number, provenances.get(item.digest))
            (group.folded if is_folded else group.open).append(row)
    return groups
