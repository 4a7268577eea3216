"""Holds what was found in the most recently used folders, for all threads."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")
MOST_FILES = 300_000  # over all projects, at some 250 bytes each


class Remembered(Generic[T]):
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.by_key: dict[Hashable, tuple[T, int]] = {}

    def take_out(self, key: Hashable) -> T | None:
        with self.lock:
            return self.by_key.pop(key, (None, 0))[0]

    def put(self, key: Hashable, value: T, files: int) -> None:
        with self.lock:
            self.by_key[key] = value, files
            while sum(count for _, count in self.by_key.values()) > MOST_FILES:
                del self.by_key[next(iter(self.by_key))]
