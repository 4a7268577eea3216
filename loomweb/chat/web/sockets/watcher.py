"""Hears of changes in the folders that hold instructions. What it misses, a slow look finds."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from watchfiles import Change, watch

from loomweb.base.text import storable

RETRY_SECONDS = 60
WAKING_MS = 500

Changes = set[tuple[Change, str]]


def is_watchable(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.R_OK)


class Interest(NamedTuple):
    folders: frozenset[str] = frozenset()  # to watch, each without what is below it
    listed: frozenset[str] = frozenset()  # those in which every entry matters
    named: frozenset[str] = frozenset()  # the other paths that matter, in lower case

    @classmethod
    def of(cls, sources: Iterable[Path], listed: Iterable[str]) -> "Interest":
        """A source that is missing is awaited in the nearest folder above it."""
        folders, named = set(listed), set[str]()
        whole = frozenset(folders)
        for source in sources:
            named.update(str(path).lower() for path in (source, *source.parents))
            folders.add(str(next(filter(is_watchable, source.parents), source)))
        return cls(frozenset(f for f in folders if storable(f) == f), whole, frozenset(named))

    def covers(self, path: str) -> bool:
        return os.path.dirname(path) in self.listed or path.lower() in self.named


class Watcher:
    """One for the process, since a user may have only about a hundred."""

    def __init__(self, hear: Callable[[set[str]], None]) -> None:
        self.hear = hear
        self.asked = frozenset[str]()
        self.watched = frozenset[str]()  # a new object after each gap in the watching
        self.stopping = Event()
        self.retry_at = 0.0

    def cover(self, folders: frozenset[str]) -> None:
        is_enough = folders <= self.asked and len(self.asked) <= 2 * len(folders)
        if is_enough or time.monotonic() < self.retry_at:
            return
        self.stop()
        if folders:
            self.asked, self.stopping = folders, Event()
            about = asyncio.get_running_loop(), folders, self.stopping
            Thread(target=self.run, args=about, name="watcher").start()

    def stop(self) -> None:
        self.stopping.set()
        self.asked = self.watched = frozenset()

    def run(self, loop: asyncio.AbstractEventLoop, folders: frozenset[str], stop: Event) -> None:
        def tell(changes: Changes | None) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self.take, stop, changes)

        try:
            for changes in watch(
                *folders,
                watch_filter=None,
                debounce=WAKING_MS,
                step=100,
                stop_event=stop,
                rust_timeout=WAKING_MS,
                yield_on_timeout=True,
                force_polling=False,
                recursive=False,
                ignore_permission_denied=False,
            ):
                if loop.is_closed():
                    return
                tell(changes)
        except Exception:  # out of watches, a folder has gone, or a name is not UTF-8
            tell(None)

    def take(self, stop: Event, changes: Changes | None) -> None:
        """None if the watching has failed."""
        if stop.is_set():
            return
        if changes is None:
            self.stop()
            self.retry_at = time.monotonic() + RETRY_SECONDS
            return
        self.watched = self.asked
        if changes:
            self.hear({path for _, path in changes})
        # A watch ends with its folder, even if another takes the name.
        if any(kind != Change.modified and path in self.asked for kind, path in changes):
            self.stop()
