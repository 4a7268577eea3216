"""Each chat's private network, which lasts while one of its commands or jobs is inside."""

import asyncio
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from loomweb.base.programs import program
from loomweb.sandbox.launching import Launch
from loomweb.sandbox.network import namespace
from loomweb.sandbox.network.namespace import Namespace, NoNetwork
from loomweb.sandbox.network.passes import Pass
from loomweb.sandbox.network.proxy import Proxy
from loomweb.sandbox.reach import Reach


@dataclass(frozen=True)
class Network:
    namespace: Namespace
    proxy: Proxy


@dataclass(frozen=True)
class Link:
    """One command's place in its chat's network, or the lack of one."""

    ticket: Pass
    network: Network | None = None
    why_none: str = ""

    @property
    def reached(self) -> tuple[str, ...]:
        return tuple(self.ticket.reached.copy())

    @property
    def refused(self) -> tuple[str, ...]:
        return self.ticket.refused

    def around(self, launch: Launch) -> Launch:
        """The same launch, inside the network."""
        if not self.network:
            return launch
        words = list(launch.prefix)
        words.insert(words.index("--unshare-all") + 1, "--share-net")
        start = words.index(program("bwrap"))
        words[start:start] = self.network.namespace.entrance
        variables = self.network.proxy.variables(self.ticket)
        return replace(launch, prefix=words, environment=launch.environment | variables)

    def notes(self) -> list[str]:
        """For the command's result."""
        if self.why_none and self.ticket.asked:
            return [
                f"no host can be reached, since no private network works here ({self.why_none}). "
                "Ask for the whole network with network: true"
            ]
        return self.ticket.notes()


networks: dict[str, Network] = {}  # by chat
lock = threading.Lock()


@asynccontextmanager
async def joined(
    reach: Reach, hosts: Sequence[str] = (), wanted: bool = True
) -> AsyncIterator[Link]:
    """Stay inside until the command has ended. `hosts` are allowed for this command alone.

    It is not `wanted` by a command that has the whole network or no sandbox.
    """
    ticket = Pass(reach, hosts)
    if not wanted:
        yield Link(ticket)
        return
    await ticket.settle_once()
    entering = asyncio.get_running_loop().run_in_executor(None, enter, reach.chat, ticket)
    try:
        yield await asyncio.shield(entering)
    finally:
        if entering.done():
            leave(reach.chat, entering.result())
        else:
            entering.add_done_callback(lambda _: leave(reach.chat, entering.result()))


def enter(chat: str, ticket: Pass) -> Link:
    if why := namespace.why_unavailable():
        return Link(ticket, why_none=why)
    with lock:
        if network := networks.get(chat):
            network.proxy.honour(ticket)
            return Link(ticket, network)
    try:
        made = namespace.make()  # outside the lock, which the event loop takes too
    except NoNetwork as error:
        return Link(ticket, why_none=str(error))
    with lock:
        if chat not in networks:
            networks[chat] = Network(made, Proxy(made.listener.dup()))
        else:
            made.close()
        networks[chat].proxy.honour(ticket)
        return Link(ticket, networks[chat])


def leave(chat: str, link: Link) -> None:
    if network := link.network:
        with lock:
            network.proxy.withdraw(link.ticket)
            if not network.proxy.passes:
                del networks[chat]
                network.proxy.stop()
                network.namespace.close()
