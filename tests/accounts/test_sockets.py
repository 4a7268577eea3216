import re

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.pages import Visitor


def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:  # noqa: PT012
        while True:
            socket.recv(20)
    return closed.value.rcvd.code


@pytest.fixture(scope="module")
def admin(shared_server):
    return Visitor(shared_server.url).accept(
        shared_server.add_user("sockets-admin", "--admin").invitation
    )


@pytest.mark.parametrize("origin", ["", "null", "http://127.0.0.1:1", "https://other.example"])
def test_a_cookie_opens_a_socket_only_from_our_own_origin(admin, origin):
    with admin.socket("/ws/updates") as socket:
        assert "inbox" in socket.recv(20)
    with pytest.raises(InvalidStatus), admin.socket("/ws/updates", origin):
        pass


@pytest.mark.parametrize("ending", ["removed", "disabled", "signed-out", "revoked"])
def test_open_sockets_close_when_access_ends(server, admin, open_chat, ending):
    project, leaver = open_chat().project, server.add_user(ending)
    server.owner.api("PUT", f"/projects/{project}/members/{ending}", role="member")
    visitor, chat = Visitor(server.url).accept(leaver.invitation), leaver.new_chat(project)
    with visitor.socket(f"/ws/chats/{chat.id}") as by_cookie:
        if ending == "removed":
            server.owner.api("DELETE", f"/projects/{project}/members/{ending}")
        elif ending == "disabled":
            route = re.search(
                rf'title">{ending}<.*?action="(.*?)"', admin.get("/people").text, re.S
            )[1]
            admin.submit(route, change="disable")
        elif ending == "signed-out":
            visitor.submit("/sign-out")
        else:
            visitor.submit(
                re.search(r"/account/tokens/\d+/revoke", visitor.get("/account").text)[0]
            )
        if ending != "revoked":
            assert closing_code(by_cookie) == 4403
        if ending != "signed-out":
            assert closing_code(chat.socket) == 4403
