"""One command's pass for the proxy: where it may go, and where it went."""

import json
import secrets
import time
from collections.abc import Sequence

from loomweb.sandbox import hosts
from loomweb.sandbox.network.errors import Failed, Refused
from loomweb.sandbox.network.targets import Target
from loomweb.sandbox.reach import Reach

FRESH_SECONDS = 1.0  # for so long, one reading of the list serves
MOST_HOSTS = 500
MOST_NOTES = 10


class Pass:
    def __init__(self, reach: Reach, asked: Sequence[str]) -> None:
        self.secret = secrets.token_hex(16)
        self.reach, self.asked = reach, asked
        self.once: tuple[str, ...] = ()
        self.listed, self.stale_at = reach.hosts, 0.0
        self.reached: dict[str, None] = {}
        self.turned_back: dict[str, Failed] = {}  # by host

    async def settle_once(self) -> None:
        """What is on the list is not also allowed once, or taking it off would do nothing."""
        if self.asked:
            listed = (*self.reach.hosts, *await self.allowed())
            self.once = tuple(host for host in self.asked if not hosts.covers(listed, host))

    async def allowed(self) -> tuple[str, ...]:
        if self.reach.hosts_now and time.monotonic() >= self.stale_at:
            self.listed = await self.reach.hosts_now()
            self.stale_at = time.monotonic() + FRESH_SECONDS
        return *self.listed, *self.once

    async def admit(self, target: Target) -> tuple[str, ...]:
        """Gives all that is allowed now, if that covers the target."""
        if not hosts.covers(allowed := await self.allowed(), str(target)):
            raise Refused("it is not an allowed host", (target.entry,))
        if len(self.reached) >= MOST_HOSTS and str(target) not in self.reached:
            raise Refused(f"one command may reach {MOST_HOSTS} hosts")
        return allowed

    def note_reached(self, target: Target) -> None:
        self.reached[str(target)] = None
        if not isinstance(self.turned_back.get(str(target)), Refused):
            self.turned_back.pop(str(target), None)

    def note_failure(self, host: str, why: Failed) -> None:
        is_known = host in self.turned_back
        hides_a_refusal = is_known and host in self.refused and not isinstance(why, Refused)
        if (is_known or len(self.turned_back) < MOST_HOSTS) and not hides_a_refusal:
            self.turned_back[host] = why.with_traceback(None)

    @property
    def refused(self) -> tuple[str, ...]:
        # Another thread adds to it, so it is read from a copy.
        return tuple(h for h, why in self.turned_back.copy().items() if isinstance(why, Refused))

    def notes(self) -> list[str]:
        failures = list(self.turned_back.copy().items())
        notes = [sentence(host, why) for host, why in failures[:MOST_NOTES]]
        if more := len(failures[MOST_NOTES:]):
            notes.append(f"{more} more hosts were not reached")
        refusals = (why for _, why in failures[:MOST_NOTES] if isinstance(why, Refused))
        if missing := [entry for why in refusals for entry in why.missing]:
            wanted = json.dumps(list(dict.fromkeys([*self.once, *missing])))
            notes.append(f"to ask the user, run the command again with hosts: {wanted}")
        return notes


def sentence(host: str, why: Failed) -> str:
    if isinstance(why, Refused):
        return f"the sandbox refused {host}: {why}"
    return f"the sandbox could not reach {host}: {why}"
