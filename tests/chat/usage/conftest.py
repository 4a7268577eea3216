import pytest

from tests.support.usage import person


@pytest.fixture(scope="session")
def treasurer(shared_server):
    return person(shared_server, "treasurer", "--admin")


@pytest.fixture
def chat_of(server, root):
    def open(client, model):
        project = server.owner.register(root)
        server.owner.api("PUT", f"/projects/{project}/members/{client.username}", role="member")
        chat = client.new_chat(project)
        client.api("PATCH", f"/chats/{chat.id}", model=model)
        return chat

    return open
