"""What a page's socket is told when it may not connect."""

import json
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.pages import Visitor
from tests.support.server import PATIENCE


def closing_of(visitor, route):
    with visitor.socket(route) as socket:
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "send", "text": "too late"}))
        with pytest.raises(ConnectionClosed) as closed:
            socket.recv(PATIENCE)
    return closed.value.rcvd.code, closed.value.rcvd.reason


def test_a_socket_that_asks_why_is_closed_with_the_reason_and_no_frame(server, open_chat):
    chat, visitor = open_chat(), Visitor(server.url)
    page = f"/ws/chats/{chat.id}/page?explain=1"
    assert closing_of(visitor, page) == (4403, "signed-out")
    assert closing_of(visitor, "/ws/updates?explain=1") == (4403, "signed-out")
    visitor.accept(server.add_user("not-in-the-project").invitation)
    assert closing_of(visitor, page) == (4403, "refused")
    assert server.owner.events(chat.id) == []
