"""How the cost of a turn grows with skills, history and the length of a reply."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from statistics import median

from websockets.sync.client import connect

from benchmarks.peer import Say, milliseconds_to_the_model
from benchmarks.rig import Figure, Rig, asking, cpu_for, page_address, page_turn, seconds_for
from loomweb.rendering.markdown import render
from tests.support.files import skill_files

TOKENS_IN_4_KB = {"prose": 830, "list": 860, "fence": 900}
AWKWARD = {
    "deep nesting": "> - " * 30 + "x\n",
    "a huge table": "| a | b |\n|---|---|\n" + "| `one` | **two** |\n" * 50,
    "one long line": "*a [b](c `d <e> &f _",
}


def skills(count: int) -> dict[str, str]:
    described = [
        skill_files(f"skill-{n}", "Do it. " * 200, "What it is for. " * 8) for n in range(count)
    ]
    return {path: text for files in described for path, text in files.items()}


def measure(rig: Rig) -> Iterator[Figure]:
    with rig.loomweb() as server, ExitStack() as sockets:

        def chat(files: dict[str, str] | None = None) -> Say:
            address = page_address(server, rig.new_chat(server.owner, files))
            opening = connect(
                address, additional_headers=server.owner.headers, proxy=None, max_size=None
            )
            return partial(page_turn, sockets.enter_context(opening))

        def in_turn(first: Say, second: Say) -> tuple[float, float]:
            pairs = [
                [milliseconds_to_the_model(say, 1) for say in (first, second)] for _ in range(21)
            ]
            return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)

        many, few = chat(skills(300)), chat(skills(30))
        time.sleep(3)  # files as fresh as these are read every time
        yield Figure("send to model request, 300 skills against 30", *in_turn(many, few), "ms", 2)

        long, short = chat(), chat()
        for say in [long] * 290 + [short] * 20:
            say(asking("arrival", 10))
        yield Figure(
            "send to model request, after 300 turns against 30", *in_turn(long, short), "ms", 1.5
        )

        for shape, count in TOKENS_IN_4_KB.items():
            say = chat()
            say(asking(shape, 100))
            large, small = (
                cpu_for(server.process.pid, partial(say, asking(shape, n, 1000))) * 1000
                for n in (count * 10, count)
            )
            yield Figure(f"CPU for a 40 KB reply against 4 KB: {shape}", large, small, "ms", 12)

    for name, unit in AWKWARD.items():
        large, small = (
            seconds_for(partial(render, unit * (size // len(unit)))) * 1000
            for size in (400_000, 40_000)
        )
        yield Figure(f"Markdown of 400 KB against 40 KB: {name}", large, small, "ms")
