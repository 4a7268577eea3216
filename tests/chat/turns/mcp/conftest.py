import pytest

from tests.support.files import lay_out


@pytest.fixture
def mcp_chat(server, root):
    """Opens a chat in a project whose entries are approved and, after a turn, their tools."""
    opened = []

    def open(files, tools=True, **settings):
        owner = server.owner
        project = owner.register(lay_out(root, files))
        owner.api("PATCH", f"/projects/{project}", sources=["mcp"], **settings)
        owner.decide(project)
        opened.append(chat := owner.new_chat(project))
        chat.servers = lambda: owner.api("GET", f"/chats/{chat.id}/mcp")
        if tools:
            chat.turn()
            owner.decide(project)
        return chat

    yield open
    for chat in opened:
        server.owner.http.delete(f"/api/chats/{chat.id}")
