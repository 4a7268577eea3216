import json

from tests.support.model_server import calling
from tests.support.pages import Visitor
from tests.support.server import text_of


def listed_by(visitor):
    with visitor.socket("/ws/updates") as socket:
        updates = json.loads(socket.recv(20))
    return [[(c["title"], c["state"]) for c in updates[name]] for name in ("chats", "shared")]


def test_the_live_lists_hold_only_what_the_person_may_see(server, open_chat, model):
    theirs, reader = open_chat(), server.add_user("list-reader")
    membership = f"/projects/{theirs.project}/members/list-reader"
    server.owner.api("PUT", membership, role="member")
    visitor = Visitor(server.url).accept(reader.invitation)
    theirs.turn("Theirs")
    own = reader.new_chat(theirs.project)
    assert listed_by(visitor) == [[], []]

    model.script(calling("write_file", path="a", content=""))
    own.send("send", text="Mine")
    own.read_to("permission_request")
    server.owner.api("PATCH", f"/chats/{theirs.id}", shared=True)
    assert listed_by(visitor) == [[("Mine", "waiting")], [("Theirs", "idle")]]

    server.owner.api("DELETE", membership)
    assert listed_by(visitor) == [[], []]


def test_every_list_of_chats_leads_to_the_rest(server, open_chat):
    project, user = open_chat().project, server.add_user("many-chats")
    server.owner.api("PUT", f"/projects/{project}/members/many-chats", role="member")
    oldest = user.new_chat(project)
    oldest.turn("Oldest")
    for _ in range(100):
        user.api("POST", f"/chats/{oldest.id}/fork", text="")
    assert [chat["id"] for chat in user.api("GET", "/chats?offset=100")] == [oldest.id]
    visitor = Visitor(server.url).accept(user.invitation)
    assert "?page=2" in visitor.get("/").text and oldest.id in visitor.get("/?page=3").text
    with visitor.socket("/ws/updates") as socket:
        assert json.loads(socket.recv(20))["more"]
    assert "There are more" in text_of(oldest.turn("/resume"), "notice")
