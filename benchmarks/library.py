"""What a library costs a turn, and how soon an approval there reaches every open chat."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from statistics import median
from typing import Any

from websockets.sync.client import connect

from benchmarks.peer import milliseconds_to_the_model
from benchmarks.rig import Figure, Rig, page_address, page_turn
from tests.support.files import lay_out, skill_files
from tests.support.server import Server

PROJECTS, CHATS = 20, 100


def skills(count: int, first: str = "What it is for.") -> dict[str, str]:
    descriptions = [first, *["What it is for. " * 8] * (count - 1)]
    made = (skill_files(f"s{n}", "Do it. " * 200, d, "skills") for n, d in enumerate(descriptions))
    return {path: text for files in made for path, text in files.items()}


class Team:
    """A library, and open chats in projects that subscribe to it."""

    def __init__(self, rig: Rig, server: Server, sockets: ExitStack, size: int) -> None:
        self.rig, self.server, self.sockets = rig, server, sockets
        self.folder = lay_out(rig.new_folder(), skills(size))
        self.library = server.owner.api("POST", "/libraries", url=str(self.folder))["id"]
        server.owner.decide(self.library)

    def open_pages(self, projects: int, chats: int) -> list[Any]:
        owner, pages = self.server.owner, []
        for _ in range(projects):
            project = owner.register(self.rig.new_folder())
            owner.api("PATCH", f"/projects/{project}", libraries=[self.library])
            for _ in range(chats // projects):
                address = page_address(
                    self.server, owner.api("POST", "/chats", project=project)["id"]
                )
                opening = connect(
                    address, additional_headers=owner.headers, proxy=None, max_size=None
                )
                pages.append(self.sockets.enter_context(opening))
                wait_for_words(pages[-1], "What it is for.")
        return pages

    def milliseconds_to_reach(self, pages: list[Any], words: str) -> float:
        """From sending the approval of one changed skill until the last page has it."""
        owner, route = self.server.owner, f"/projects/{self.library}"
        lay_out(self.folder, skills(1, words))
        owner.api("POST", f"{route}/update")
        digest = owner.api("GET", f"{route}/review")["digest"]
        time.sleep(3)  # until the pages have taken in the update, and its files count as settled
        start = time.monotonic()
        owner.api("POST", f"{route}/trust", decision="always", digest=digest, items=["skills/s0"])
        for page in pages:
            wait_for_words(page, words)
        return (time.monotonic() - start) * 1000


def wait_for_words(page: Any, words: str) -> None:
    while words not in page.recv(120):
        pass


def measure(rig: Rig) -> Iterator[Figure]:
    with rig.loomweb() as server, ExitStack() as sockets:
        teams = [Team(rig, server, sockets, size) for size in (500, 50)]
        says = [partial(page_turn, team.open_pages(1, 1)[0]) for team in teams]
        pairs = [[milliseconds_to_the_model(say, 1) for say in says] for _ in range(21)]
        many, few = (median(times) for times in zip(*pairs, strict=True))
        yield Figure("send to model request, a library of 500 skills against 50", many, few, "ms")

    times = []
    for projects, chats in ((PROJECTS, CHATS), (1, 1)):
        with rig.loomweb() as server, ExitStack() as sockets:
            pages = (team := Team(rig, server, sockets, 50)).open_pages(projects, chats)
            times.append(median(team.milliseconds_to_reach(pages, f"new {n}") for n in range(3)))
    yield Figure(f"an approval reaching {CHATS} open chats against 1", times[0], times[1], "ms")
