import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")

SECONDS = 60


class Remembered(Generic[T]):
    """An answer from a model server, kept for a minute so that a turn need not wait for it."""

    def __init__(self, ask: Callable[[], Awaitable[T]]) -> None:
        self.ask = ask
        self.kept: tuple[float, T] | None = None

    async def get(self, fresh: bool) -> T:
        if fresh or self.kept is None or time.monotonic() - self.kept[0] > SECONDS:
            self.kept = time.monotonic(), await self.ask()
        return self.kept[1]
