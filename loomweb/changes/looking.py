"""Which files a snapshot keeps. After the first look, only what may have changed is looked at."""

import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from loomweb.changes.ignoring import beside, folders_of
from loomweb.changes.listings import Listing, listing_of
from loomweb.changes.stamps import BATCH, Stamp, settled_before, stamps_of
from loomweb.changes.unkept import permissions_of
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.stopping import raise_if_stopped

LARGEST_FILE = 8 * 1024 * 1024


@dataclass
class Look:
    """What one snapshot index holds."""

    listing: Listing | None = None
    sizes: dict[str, int] = field(default_factory=dict)  # of the files that are kept
    modes: dict[str, int] = field(default_factory=dict)  # their permissions
    folder_modes: dict[str, int] = field(default_factory=dict)
    outermost: list[str] = field(default_factory=list)  # of what is not kept
    # Git would not tell of a change to these: the index lacks them, or its times may be too coarse.
    watched: dict[str, Stamp] = field(default_factory=dict)

    def renew(self, reach: Reach, touched: Callable[[], list[str]]) -> tuple[list[str], set[str]]:
        """Gives the files to put into the index, and those to take out.

        `touched` names the files whose size or times differ from the index's.
        """
        root, listing = reach.top, listing_of(reach.top, reach)
        is_relisted, kept_before = listing is not self.listing, set(self.sizes)
        suspects = set(touched()) if kept_before else set()
        if is_relisted:
            suspects |= self.relist(listing)
        stale = self.look_again(suspects & listing.files, reach)
        if is_relisted or self.sizes.keys() != kept_before:
            self.look_around(listing, root)
        self.listing = listing
        return stale, kept_before - self.sizes.keys()

    def relist(self, listing: Listing) -> set[str]:
        """Forgets what is gone, and gives what has not been looked at."""
        if self.listing is None:
            return listing.files
        for path in self.listing.files - listing.files:
            self.drop(path)
            self.watched.pop(path, None)
        # A folder's permissions decide whether its files can be read.
        now = modes_of(listing.start, self.folder_modes)
        if any(mode != self.folder_modes[folder] for folder, mode in now.items()):
            return listing.files
        return listing.files - self.listing.files

    def look_again(self, suspects: set[str], reach: Reach) -> list[str]:
        root, settled, stale = reach.top, settled_before(), []
        paths = sorted(suspects | self.watched.keys())
        hidden = reach.out_of_reach.among(root, paths)
        for count, (path, stamp) in enumerate(zip(paths, stamps_of(root, paths), strict=True)):
            if count % BATCH == 0:
                raise_if_stopped()
            changed_at, mode, size, _, _ = stamp
            if path not in suspects and stamp == self.watched[path]:
                if changed_at < settled and path in self.sizes:
                    del self.watched[path]
                continue
            # It may change again before git reads it, so the next look checks it too.
            self.watched[path] = stamp
            fits = mode and size <= LARGEST_FILE and path not in hidden
            if fits and (stat.S_ISLNK(mode) or os.access(f"{root}/{path}", os.R_OK)):
                self.sizes[path], self.modes[path] = size, stat.S_IMODE(mode)
                stale.append(path)
            else:
                self.drop(path)
        return stale

    def look_around(self, listing: Listing, root: Path) -> None:
        if len(self.sizes) == len(listing.files):
            folders, self.outermost = listing.folders, listing.outermost
        else:
            folders, self.outermost = folders_of(self.sizes), beside(set(self.sizes), root)
        self.folder_modes = modes_of(root, folders)

    def drop(self, path: str) -> None:
        self.sizes.pop(path, None)
        self.modes.pop(path, None)


def modes_of(root: Path, folders: Iterable[str]) -> dict[str, int]:
    found = ((folder, permissions_of(root, folder)) for folder in folders)
    return {folder: mode for folder, mode in found if mode is not None}
