"""Refuses a request that is too large. Django would first write all of it to disk."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from django.conf import settings

MULTIPART_BYTES = 64 * 1024  # around a file
Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Any, Receive, Send], Awaitable[None]]


def with_body_limit(application: Application, uploads: int = 0) -> Application:
    """`uploads` is the limit of an attachment."""

    async def limited(scope: Any, receive: Receive, send: Send) -> None:
        size, limit = 0, settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if uploads and scope["path"].endswith("/attachments"):
            limit = uploads + MULTIPART_BYTES

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            return {"type": "http.disconnect"} if size > limit else message

        announced = int(dict(scope["headers"]).get(b"content-length", 0))
        if announced <= limit:
            await application(scope, counted, send)
        if max(size, announced) > limit:
            body = json.dumps({"detail": f"a request's body may hold {limit >> 20} MiB"}).encode()
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            await send({"type": "http.response.body", "body": body})

    return limited
