import json

from tests.support.model_server import calling
from tests.support.pages import Visitor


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
