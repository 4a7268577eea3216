"""What open pages cost while nobody types: each checks its access and its skills again."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from websockets.sync.client import connect

from benchmarks.growth import skills
from benchmarks.rig import Figure, Rig, cpu_for, memory_of, page_address
from tests.support.files import lay_out

SECONDS = 20


def cost_of(rig: Rig, pages: int) -> tuple[float, float]:
    """Milliseconds of CPU a second, and MiB."""
    with rig.loomweb() as server, ExitStack() as sockets:
        owner, pid = server.owner, server.process.pid
        project = owner.register(lay_out(rig.new_folder(), skills(10)))
        owner.decide(project)
        for _ in range(pages):
            chat = owner.api("POST", "/chats", project=project)["id"]
            for address in (page_address(server, chat), f"ws://127.0.0.1:{server.port}/ws/updates"):
                opening = connect(address, additional_headers=owner.headers, proxy=None)
                sockets.enter_context(opening).recv(30)
        time.sleep(5)
        return cpu_for(pid, partial(time.sleep, SECONDS)) / SECONDS * 1000, memory_of(pid)


def measure(rig: Rig) -> Iterator[Figure]:
    many, few = cost_of(rig, 200), cost_of(rig, 20)
    yield Figure("CPU a second, 200 idle chat pages against 20", many[0], few[0], "ms")
    yield Figure("memory, 200 idle chat pages against 20", many[1], few[1], "MiB")
