"""Where a command wants to go, and which addresses it may be taken to."""

import asyncio
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from loomweb.base.addresses import bracketed, is_public
from loomweb.base.errors import BadInput
from loomweb.sandbox import hosts
from loomweb.sandbox.network.errors import Refused

Address = IPv4Address | IPv6Address

MOST_ADDRESSES = 8

# A slow name server must not take the threads that the rest of the server works in.
resolvers = ThreadPoolExecutor(max_workers=32, thread_name_prefix="resolver")


class Target(NamedTuple):
    host: str  # a name, or an address without brackets
    port: int

    def __str__(self) -> str:
        return f"{bracketed(self.host)}:{self.port}"

    @property
    def entry(self) -> str:
        """As a person would list it."""
        is_usual = self.port in hosts.WEB_PORTS and hosts.NAME.fullmatch(self.host)
        return self.host if is_usual else str(self)


def target_of(authority: str, usual_port: int) -> Target:
    has_port = ":" in authority.rpartition("]")[2]
    try:
        entry = hosts.checked(authority if has_port else f"{authority}:{usual_port}")
    except BadInput:
        entry = ""
    if not entry or "*" in entry:
        raise Refused("it is neither a name nor an address in its usual spelling")
    host, (port,) = hosts.parts_of(entry)
    return Target(host.strip("[]"), port)


def look_up(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


async def resolved(host: str, seconds: float) -> list[Address]:
    """Empty if the name is unknown. IPv4 is first, as a broken IPv6 route fails only slowly."""
    try:
        found = [str(ip_address(host))]
    except ValueError:
        looking = asyncio.get_running_loop().run_in_executor(resolvers, look_up, host)
        try:
            found = await asyncio.wait_for(looking, seconds)
        except OSError:
            return []
    addresses = dict.fromkeys(unmapped(ip_address(text.partition("%")[0])) for text in found)
    return sorted(addresses, key=lambda address: address.version)


def unmapped(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def admitted(
    target: Target, addresses: Sequence[Address], allowed: Sequence[str], need_all: bool
) -> list[Address]:
    """Those of an allowed target's addresses that are public, or are listed with its port."""
    if not hosts.NAME.fullmatch(target.host):  # the address itself is listed
        return list(addresses)
    entries = {address: str(Target(str(address), target.port)) for address in addresses}
    fine = [
        address for address, entry in entries.items() if is_public(str(address)) or entry in allowed
    ]
    barred = tuple(entry for address, entry in entries.items() if address not in fine)
    if barred and (need_all or not fine):
        missing = barred[:MOST_ADDRESSES]
        raise Refused(
            f"it leads to {', '.join(missing)}, and a private or local address must be allowed "
            "as well as the name",
            (target.entry, *missing),
        )
    return fine[:MOST_ADDRESSES]
