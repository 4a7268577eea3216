"""A folder's files as git would show them, listed again only if a folder or a rule has changed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from loomweb.base.caching import cached_property
from loomweb.changes.ignoring import (
    Grounds,
    beside,
    folders_of,
    ignored_among,
    rules_for,
    visible_files,
)
from loomweb.changes.remembering import Remembered
from loomweb.changes.stamps import Stamp, settled_before, stamps_of
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.stopping import raise_if_stopped
from loomweb.sandbox.workspace import ToolError

MOST_BARE_FOLDERS = 2000


class Listing:
    """Paths are relative to `start`. Threads share it, so nothing in it may be changed."""

    def __init__(self, start: Path, reach: Reach) -> None:
        settled = settled_before()
        self.start, self.grounds = start, Grounds()
        self.files = visible_files(start, reach, grounds=self.grounds)
        self.folders = folders_of(self.files)
        # While these paths' stamps and the rules stay the same, git would list the same.
        self.witnesses = self.settled_witnesses(reach, settled)

    @cached_property
    def in_order(self) -> list[str]:
        return sorted(self.files)

    @cached_property
    def outermost(self) -> list[str]:
        """Of all that is not listed."""
        return beside(self.files, self.start)

    def holds(self, reach: Reach) -> bool:
        if stamps_of(self.start, list(self.witnesses)) != list(self.witnesses.values()):
            return False
        return all(rules_for(at, reach) == old for at, old in self.grounds.rules.items())

    def settled_witnesses(self, reach: Reach, settled: int) -> dict[str, Stamp]:
        """Empty if one has just changed, or if there are too many."""
        folders = (folder[:-1] for folder in self.folders)
        known = self.stamped([".", ".gitignore", *with_rules(*folders), *self.grounds.paths])
        if max(known.values())[0] >= settled:
            return {}
        bare = list(islice(self.bare_folders(reach), MOST_BARE_FOLDERS + 1))
        if len(bare) > MOST_BARE_FOLDERS:
            return {}
        known |= self.stamped(with_rules(*bare))
        return known if max(known.values())[0] < settled else {}

    def stamped(self, paths: list[str]) -> dict[str, Stamp]:
        return dict(zip(paths, stamps_of(self.start, paths), strict=True))

    def bare_folders(self, reach: Reach) -> Iterator[str]:
        """Those that hold no listed file, but in which git might show a new one."""
        start, repositories = self.start, self.grounds.rules
        if not (folders := [start / path for path in self.outermost if path.endswith("/")]):
            return
        rules, inner = repositories[start], repositories.keys() - {start}
        ignored: set[Path] = set()
        with suppress(ToolError):  # git gives up if a folder has just become a link
            asked = folders if start == rules.top else [start, *folders]
            ignored = ignored_among(asked, rules, reach)
        holding_inner = {folder for top in inner for folder in (top, *top.parents)}
        for folder in folders:
            has_own_rules = folder in holding_inner or not inner.isdisjoint(folder.parents)
            if start in ignored or has_own_rules or folder not in ignored:
                for place, below, _ in os.walk(folder):
                    raise_if_stopped()
                    yield from (f"{place}/{name}" for name in below)
                yield str(folder)


last_listings: Remembered[Listing] = Remembered()


def listing_of(start: Path, reach: Reach) -> Listing:
    key = start, reach.private, reach.checkout
    listing = last_listings.take_out(key)
    if not (listing and listing.holds(reach)):
        listing = Listing(start, reach)
    if listing.witnesses:
        last_listings.put(key, listing, len(listing.files) + len(listing.witnesses))
    return listing


def with_rules(*folders: str) -> list[str]:
    return [folder + name for folder in folders for name in ("", "/.gitignore", "/.git")]
