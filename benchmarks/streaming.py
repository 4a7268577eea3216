"""Many replies at once, beside a bare relay."""

import asyncio
import json
import os
import time
from collections.abc import Iterator
from statistics import median, quantiles

from websockets.asyncio.client import connect

from benchmarks.rig import Figure, Rig, asking, cpu_of, ends_turn, listening, page_address, python

RATE, TOKENS, ROUNDS = 50, 500, 3
FLUSH_MILLISECONDS = 50


async def converse(
    addresses: list[str], headers: dict[str, str], pid: int, shape: str
) -> tuple[float, list[float]]:
    """The CPU seconds for a reply on every socket, and each token's delay. Starts take 2 s."""
    sockets = [
        await connect(a, additional_headers=headers, proxy=None, compression=None)
        for a in addresses
    ]
    delays: list[float] = []

    async def turn(number: int) -> None:
        await asyncio.sleep(2 * number / len(sockets))
        await sockets[number].send(
            json.dumps({"type": "send", "text": asking(shape, TOKENS, RATE)})
        )
        while not ends_turn(frame := json.loads(await sockets[number].recv())):
            if shape == "clock" and frame["type"] == "delta":
                delays.extend(time.monotonic() - float(word) for word in frame["text"].split())

    await asyncio.sleep(1)
    before = cpu_of(pid)
    await asyncio.gather(*map(turn, range(len(sockets))))
    spent = cpu_of(pid) - before
    await asyncio.gather(*(socket.close() for socket in sockets))
    return spent, delays


def measure(rig: Rig) -> Iterator[Figure]:
    environment = os.environ | {"MODEL_URL": f"{rig.url}/v1/chat/completions"}
    options = ["benchmarks.relay:application", "--lifespan=off", "--log-level=error", "--port"]
    with (
        rig.loomweb() as server,
        listening(lambda port: python("uvicorn", *options, port), env=environment) as (port, relay),
    ):
        owner = server.owner
        project = owner.register(rig.new_folder())

        def ours(count: int, shape: str) -> tuple[float, list[float]]:
            chats = [owner.api("POST", "/chats", project=project)["id"] for _ in range(count)]
            addresses = [page_address(server, chat) for chat in chats]
            return asyncio.run(converse(addresses, owner.headers, server.process.pid, shape))

        def bare() -> float:
            return asyncio.run(converse([f"ws://127.0.0.1:{port}"] * 100, {}, relay, "prose"))[0]

        rounds = [(ours(100, "prose")[0], bare()) for _ in range(ROUNDS)]
        each = [median(seconds) / (100 * TOKENS) * 1e6 for seconds in zip(*rounds, strict=True)]
        yield Figure("CPU per token, 100 chats, against a bare relay", each[0], each[1], "µs", 1)
        delay = quantiles(ours(50, "clock")[1], n=100)[98] * 1000
        yield Figure(
            "delay, 50 chats, 99th percentile, against the flush interval",
            delay,
            FLUSH_MILLISECONDS,
            "ms",
            3,
        )
