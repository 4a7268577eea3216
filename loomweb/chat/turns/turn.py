"""A turn in this process, as its runner and a slash command see it."""

from collections.abc import Callable, Mapping
from typing import Any

from loomweb.agent.events import Notice, Reason
from loomweb.agent.loop import run_turn
from loomweb.agent.toolbox import tools_for
from loomweb.chat.turns.chat_host import ChatHost
from loomweb.chat.turns.setup import require_checkout
from loomweb.chat.turns.transitions import Opening
from loomweb.chat.turns.watch import Watch

OF_THE_WATCH = {"stoppable", "end_early", "ending", "work"}
OF_THE_HOST = {"reach", "narrowed", "events", "live", "effort"}


class Turn:
    output_schema: Mapping[str, Any] | None = None  # if a command sets it, the agent may submit

    def __init__(
        self, opening: Opening, host: Callable[[Opening, Watch], ChatHost] = ChatHost
    ) -> None:
        self.opening, self.chat = opening, opening.chat
        self.watch = Watch(opening.chat, opening.runner)
        self.host = host(opening, self.watch)

    async def with_the_agent(self) -> Reason:
        host = self.host
        require_checkout(self.chat)
        if self.opening.message is None:
            await host.wait_for_the_answer()
        model = await host.model()
        if not (await model.abilities()).tools:
            text = (
                f"{model.name} cannot use tools, so it can only talk. Choose another with /model."
            )
            if (notice := Notice(text=text, kind="warning")) not in host.events:
                await host.emit(notice)
        else:
            await host.mcp.start()
        return await run_turn(host, model)

    async def read_only(self) -> bool:
        return (await self.host.chat_now()).read_only

    async def granted(self, tool: str) -> bool:
        return tool in (await self.host.chat_now()).grants

    def __getattr__(self, name: str) -> Any:
        """To a command from another package, `turn.events` is `turn.host.events`."""
        return getattr(self.watch if name in OF_THE_WATCH else self.host, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """What such a command sets must reach the host and the watch too."""
        if name in OF_THE_WATCH | OF_THE_HOST:
            setattr(self.watch if name in OF_THE_WATCH else self.host, name, value)
            return
        if name == "output_schema":
            self.host.tools = tools_for(value)
        super().__setattr__(name, value)
