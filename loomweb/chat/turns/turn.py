"""A turn in this process, as its runner and a slash command see it."""

from collections.abc import Callable
from typing import Any

from loomweb.chat.turns.chat_host import ChatHost
from loomweb.chat.turns.transitions import Opening
from loomweb.chat.turns.watch import Watch

OF_THE_WATCH = {"stoppable", "end_early", "ending", "work"}


class Turn:
    def __init__(
        self, opening: Opening, host: Callable[[Opening, Watch], ChatHost] = ChatHost
    ) -> None:
        self.opening, self.chat = opening, opening.chat
        self.watch = Watch(opening.chat, opening.runner)
        self.host = host(opening, self.watch)

    async def read_only(self) -> bool:
        return (await self.host.chat_now()).read_only

    async def granted(self, tool: str) -> bool:
        return tool in (await self.host.chat_now()).grants

    def __getattr__(self, name: str) -> Any:
        """To a command from another package, `turn.events` is `turn.host.events`."""
        return getattr(self.watch if name in OF_THE_WATCH else self.host, name)
