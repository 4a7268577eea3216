"""What open pages cost while nobody types."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from benchmarks.growth import skills
from benchmarks.rig import Figure, Rig, cpu_for, memory_of
from tests.support.files import lay_out
from tests.support.pages import Visitor

SECONDS = 30  # long enough to hold one slow look
PROJECTS = 10
CORE = 1000  # milliseconds a second


def cost_of(rig: Rig, pages: int) -> tuple[float, float]:
    """Milliseconds of CPU a second, and MiB."""
    with rig.loomweb() as server, ExitStack() as sockets:
        person, pid = server.add_user("reader", "--admin"), server.process.pid
        browser = Visitor(server.url).accept(person.invitation)
        projects = [person.register(lay_out(rig.new_folder(), skills(10))) for _ in range(PROJECTS)]
        for project in projects:
            person.decide(project)
        places = (projects[page % PROJECTS] for page in range(pages))
        for chat in [person.api("POST", "/chats", project=place)["id"] for place in places]:
            for route in (f"/ws/chats/{chat}/page", "/ws/updates"):
                sockets.enter_context(browser.socket(route)).recv(30)
        time.sleep(12)  # a new socket is checked once more, and its files come to be watched
        return cpu_for(pid, partial(time.sleep, SECONDS)) / SECONDS * 1000, memory_of(pid)


def measure(rig: Rig) -> Iterator[Figure]:
    many, few = cost_of(rig, 200), cost_of(rig, 20)
    yield Figure("CPU a second, 200 idle chat pages against a core", many[0], CORE, "ms", 0.05)
    yield Figure("memory, 200 idle chat pages against 20", many[1], few[1], "MiB")
