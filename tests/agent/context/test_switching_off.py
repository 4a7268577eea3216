import pytest

from tests.support.files import lay_out, skill_files
from tests.support.model_server import Reply, calling

TANSY = skill_files("tansy", "Step: walnut.")


@pytest.fixture(params=["project", "global"])
def chat(request, server, open_chat):
    if request.param == "global":
        lay_out(server.home, skill_files("tansy", "Step: walnut.", folder="skills"))
    chat = open_chat(TANSY if request.param == "project" else None)
    chat.folder = ".loom/skills" if request.param == "project" else f"{server.home}/skills"
    chat.switch_off = lambda *off: server.owner.api("PATCH", f"/chats/{chat.id}", switched_off=off)
    return chat


@pytest.mark.parametrize("way", ["typed", "skill_get", "read_file", "search"])
def test_a_skill_leaves_the_history_however_it_came_and_comes_back(chat, model, way):
    arguments = {
        "skill_get": {"name": "tansy"},
        "read_file": {"path": f"{chat.folder}/tansy/SKILL.md"},
        "search": {"pattern": "Step", "path": chat.folder},
    }
    if way in arguments:
        model.script(calling(way, **arguments[way]))
    chat.turn("samphire" if way in arguments else "/skill:tansy samphire")
    for off, is_sent in ((["tansy", ""], False), ([], True)):
        chat.switch_off(*off)
        chat.turn()
        assert ("walnut" in model.latest.everything) == is_sent
        assert "samphire" in model.latest.everything


def test_a_summary_that_may_retell_it_is_set_aside_and_the_next_one_stands(chat, model):
    chat.turn("/skill:tansy")
    model.script(Reply("The skill said walnut."))
    chat.turn("/compact")
    chat.switch_off("tansy")
    chat.turn()
    assert "walnut" not in model.latest.everything
    model.script(Reply("Second summary."))
    chat.turn("/compact")
    assert "walnut" not in model.latest.everything
    chat.turn()
    assert "Second summary" in model.latest.everything and "walnut" not in model.latest.everything


def test_it_leaves_a_running_turn(chat, model):
    model.script(calling("write_file", path="a", content=""))
    chat.send("send", text="/skill:tansy")
    request = chat.read_to("permission_request")[-1]
    chat.switch_off("tansy")
    chat.send("permission", call=request["call"], answer="deny")
    chat.read_to("turn_end")
    assert "walnut" not in model.latest.everything and "- tansy" not in model.latest.system


def test_its_files_can_still_be_read_on_request(chat, model):
    chat.switch_off("tansy")
    model.script(calling("read_file", path=f"{chat.folder}/tansy/SKILL.md"))
    chat.turn()
    assert "walnut" in model.latest.last
