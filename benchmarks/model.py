"""A scripted OpenAI-compatible model that costs little, so that it does not crowd what is measured.

The user's message says what to send: `shape=prose tokens=2000 rate=50`.
"""

import asyncio
import json
import re
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice

SENTENCE = "The loom sends **each** word of a `reply` on as soon as it can, and keeps it."
SHAPES = {
    "prose": ("", f"{SENTENCE} {SENTENCE} {SENTENCE}\n\n"),
    "list": ("", f"- {SENTENCE}\n"),
    "fence": ("```python\n", "total = add(total, price * 2)  # so far\n"),
}


def words(shape: str) -> Iterator[str]:
    while shape == "clock":  # the monotonic clock is the same in every process
        yield f"{time.monotonic():.5f} "
    opening, repeated = SHAPES[shape]
    yield opening
    yield from cycle(re.findall(r"\S+\s*", repeated))


def chunk(delta: dict[str, object], finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return framed(f"data: {json.dumps({'id': '1', 'choices': [choice]})}\n\n".encode())


def framed(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


async def reply(body: bytes, writer: asyncio.StreamWriter) -> None:
    arrived = time.monotonic()
    asked = re.findall(rb"shape=(\w+) tokens=(\d+) rate=(\d+)", body) or [(b"prose", b"1", b"0")]
    shape, count, rate = asked[-1][0].decode(), int(asked[-1][1]), int(asked[-1][2])
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
    writer.write(b"Transfer-Encoding: chunked\r\n\r\n")
    if shape == "read":  # a call, and prose once that has its result
        shape = "prose"
        if json.loads(body)["messages"][-1]["role"] == "user":
            function = {"name": "read_file", "arguments": '{"path": "a.txt"}'}
            writer.write(chunk({"tool_calls": [{"index": 0, "function": function}]}))
    if shape == "arrival":
        writer.write(chunk({"content": f"{arrived:.6f} {'and some words more ' * count}"}))
    for number, word in enumerate(islice(words(shape), count * (shape != "arrival")), 1):
        writer.write(chunk({"content": word}))
        if rate:
            await asyncio.sleep(arrived + number / rate - time.monotonic())
    writer.write(chunk({}, "stop") + framed(b"data: [DONE]\n\n") + framed(b""))


async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"content-length: (\d+)", head.lower())
            body = await reader.readexactly(int(length[1]) if length else 0)
            if head.startswith(b"POST"):
                await reply(body, writer)
            else:
                writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main(port: int) -> None:
    await (await asyncio.start_server(converse, "127.0.0.1", port, backlog=1000)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
