"""What every socket does: it lets in only who may be there, and only while they may."""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.contrib.auth.models import User
from django.db import Error

from loomweb.accounts.socket_auth import session_key_of, user_of_socket
from loomweb.base.errors import NotAllowed, Refusal
from loomweb.base.text import storable
from loomweb.chat.web.sockets.marks import Subject
from loomweb.chat.web.sockets.rounds import rounds
from loomweb.server.database import in_database

FORBIDDEN, TRY_AGAIN = 4403, 1013
CLOSING_SECONDS = 2
DATABASE_AWAY = b"The database does not answer. Try again.\n"

logger = logging.getLogger(__name__)


class SignedOut(NotAllowed):
    """The socket has no session or token that still works."""


def reason_for(refusal: Refusal) -> str:
    return "signed-out" if isinstance(refusal, SignedOut) else "refused"


class Socket(AsyncWebsocketConsumer):
    user: User
    serving: asyncio.Task[None] | None = None
    close_code = TRY_AGAIN
    close_reason = ""

    def admit(self) -> None:
        """Raises a `Refusal` to keep the socket out. It runs in a database thread."""
        try:
            self.user = user_of_socket(self.scope)
        except NotAllowed as refusal:
            raise SignedOut(str(refusal)) from None

    def parameter(self, name: str, default: str = "") -> str:
        return parse_qs(self.scope["query_string"].decode("latin-1")).get(name, [default])[0]

    async def serve(self) -> None:
        raise NotImplementedError

    def subject(self) -> Subject:
        return Subject(self.user.pk, storable(session_key_of(self.scope) or ""))

    def tick(self) -> None:
        """Has the socket check its access, and all that it shows, again."""
        raise NotImplementedError

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            with suppress(TimeoutError, OSError):  # OSError: the client has gone
                async with asyncio.timeout(None) as self.deadline:
                    await super().__call__(scope, receive, send)
        finally:
            if self.serving:
                self.serving.cancel()

    async def dispatch(self, message: Any) -> None:
        # Channels' own first waits on the one thread that all of its database calls share.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        try:
            await in_database(self.admit)
        except Refusal as refusal:
            await self.turn_away(refusal)
        except Error:  # closing it would answer 403, as if the person had no access
            send: Any = self.base_send
            await send({"type": "websocket.http.response.start", "status": 503})
            await send({"type": "websocket.http.response.body", "body": DATABASE_AWAY})
        else:
            await self.accept()
            self.serving = asyncio.create_task(self.serve_and_close())

    async def turn_away(self, refusal: Refusal) -> None:
        """A browser cannot tell a refused handshake from a server that is down.

        With `explain` in its address, the socket is opened only to be closed with the reason.
        """
        if self.parameter("explain"):
            await self.accept()
        await self.close(FORBIDDEN, reason_for(refusal))

    async def websocket_receive(self, message: Any) -> None:
        if self.serving:  # one that was turned away may have sent a frame before it closed
            await super().websocket_receive(message)

    async def serve_and_close(self) -> None:
        try:
            with rounds.visiting(self):
                await self.serve()
        except Refusal as refusal:
            self.close_code, self.close_reason = FORBIDDEN, reason_for(refusal)
        except (Error, OSError):
            pass
        except Exception:
            logger.exception("a socket failed")
        finally:
            # A client that has stopped reading never takes the closing frame either.
            with suppress(RuntimeError, OSError, TimeoutError):
                self.deadline.reschedule(asyncio.get_running_loop().time() + CLOSING_SECONDS)
                await asyncio.wait_for(
                    self.close(self.close_code, self.close_reason), CLOSING_SECONDS
                )

    async def send_frame(self, type: str, **fields: object) -> None:
        await self.send(json.dumps({"type": type, **fields}))
