"""Each chat's private network, which lasts while one of its commands or jobs is inside."""

import asyncio
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from loomweb.sandbox.launching import Launch
from loomweb.sandbox.network import namespace
from loomweb.sandbox.network.namespace import Namespace, NoNetwork
from loomweb.sandbox.reach import Reach


@dataclass
class Network:
    namespace: Namespace
    members: int = 0


@dataclass
class Link:
    """One command's place in its chat's network, or the lack of one."""

    network: Network | None = None
    why_none: str = ""
    asked: Sequence[str] = ()
    reached: tuple[str, ...] = field(default=())
    refused: tuple[str, ...] = field(default=())

    def around(self, launch: Launch) -> Launch:
        """The same launch, inside the network."""
        if not self.network:
            return launch
        words = list(launch.prefix)
        words.insert(words.index("--unshare-all") + 1, "--share-net")
        start = words.index("bwrap")
        words[start:start] = self.network.namespace.entrance
        return replace(launch, prefix=words)

    def notes(self) -> list[str]:
        """For the command's result."""
        if self.why_none and self.asked:
            return [
                f"no host can be reached, since no private network works here ({self.why_none}). "
                "Ask for the whole network with network: true"
            ]
        return []


networks: dict[str, Network] = {}  # by chat
lock = threading.Lock()


@asynccontextmanager
async def joined(
    reach: Reach, hosts: Sequence[str] = (), wanted: bool = True
) -> AsyncIterator[Link]:
    """Stay inside until the command has ended. `hosts` are allowed for this command alone.

    It is not `wanted` by a command that has the whole network or no sandbox.
    """
    if not wanted:
        yield Link()
        return
    entering = asyncio.get_running_loop().run_in_executor(None, enter, reach.chat, hosts)
    try:
        yield await asyncio.shield(entering)
    finally:
        if entering.done():
            leave(reach.chat, entering.result())
        else:
            entering.add_done_callback(lambda _: leave(reach.chat, entering.result()))


def enter(chat: str, hosts: Sequence[str]) -> Link:
    if why := namespace.why_unavailable():
        return Link(why_none=why, asked=hosts)
    with lock:
        try:
            network = networks[chat] = networks.get(chat) or Network(namespace.make())
        except NoNetwork as error:
            return Link(why_none=str(error), asked=hosts)
        network.members += 1
    return Link(network, asked=hosts)


def leave(chat: str, link: Link) -> None:
    if link.network:
        with lock:
            link.network.members -= 1
            if not link.network.members:
                networks.pop(chat).namespace.close()
