"""The baseline: uvicorn and httpx alone, with a frame for each token, and nothing stored."""

import json
import os
from typing import Any

import httpx

client = httpx.AsyncClient(limits=httpx.Limits(max_connections=None), timeout=60, trust_env=False)


async def application(scope: Any, receive: Any, send: Any) -> None:
    async def say(**frame: str) -> None:
        await send({"type": "websocket.send", "text": json.dumps(frame)})

    await receive()
    await send({"type": "websocket.accept"})
    while (message := await receive())["type"] == "websocket.receive":
        body = {"messages": [{"role": "user", "content": json.loads(message["text"])["text"]}]}
        async with client.stream("POST", os.environ["MODEL_URL"], json=body) as response:
            async for line in response.aiter_lines():
                delta = json.loads(line[6:])["choices"][0]["delta"] if "{" in line else {}
                if text := delta.get("content"):
                    await say(type="delta", text=text)
        await say(type="turn_end")
