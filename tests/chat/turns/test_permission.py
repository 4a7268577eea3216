import pytest

from loomweb.agent.events import PermissionRequest
from loomweb.chat.models import Chat
from loomweb.chat.turns.permission import verdict_for
from loomweb.trust.models import Project
from tests.support.model_server import calling
from tests.support.server import of_type, text_of

RULES = [
    {"command": "git", "effect": "allow"},
    {"command": "git push", "effect": "ask"},
    {"command": "rm", "effect": "deny"},
]
AUTO, GRANTED = {"mode": "auto"}, {"grants": ["bash"]}
NO_SANDBOX = {"confined": False, "grant": "bash without a sandbox"}


@pytest.mark.parametrize(
    ("chat", "asked", "effect"),
    [
        ({}, {}, "ask"),
        (AUTO, {}, "run"),
        (GRANTED, {}, "run"),
        ({}, {"command": "git log"}, "run"),
        (AUTO | {"read_only": True}, {"command": "git log"}, "refuse"),
        (AUTO | GRANTED, {"command": "ls; rm a", "always_asks": True}, "refuse"),
        (AUTO | GRANTED, {"command": "git push"}, "ask"),
        (AUTO | GRANTED, {"command": "git log", "always_asks": True}, "ask"),
        (AUTO | GRANTED, {"hosts": ["new.example"]}, "ask"),
        (AUTO, {"hosts": ["listed.example"]}, "run"),
        (AUTO | {"grants": ["host new.example"]}, {"hosts": ["new.example"]}, "run"),
        (AUTO | GRANTED, {"command": "git log"} | NO_SANDBOX, "ask"),
        ({"grants": ["bash without a sandbox"]}, NO_SANDBOX, "run"),
        (AUTO, {"name": "write_file", "command": ""}, "run"),
        (AUTO, {"name": "from_elsewhere", "command": "git log", "confined": False}, "ask"),
    ],
)
def test_the_first_case_that_fits_decides(chat, asked, effect):
    project = Project(command_rules=RULES, allowed_hosts=["listed.example"])
    fields = {"call": "c", "name": "bash", "summary": "", "command": "ls", "confined": True}
    request = PermissionRequest(**fields | asked)
    assert verdict_for(request, Chat(project=project, **chat)).effect == effect


@pytest.fixture
def asks(model, sandboxed):
    def request(chat, answer="deny", tool="bash", **arguments):
        model.script(calling(tool, **arguments))
        frames = chat.turn(answer=answer)
        assert answer == "deny" or not of_type(frames, "tool_result")[0]["failed"]
        return next(iter(of_type(frames, "permission_request")), None)

    return request


def test_auto_mode_ends_when_an_admin_forbids_it_and_is_not_forked(server, open_chat, asks):
    chat, owner = open_chat(), server.owner
    owner.api("PATCH", f"/chats/{chat.id}", mode="auto")
    assert not asks(chat, command="true") and not asks(
        chat, tool="write_file", path="a", content=""
    )
    assert asks(chat, tool="write_file", path="AGENTS.md", content="")
    assert owner.api("POST", f"/chats/{chat.id}/fork", text="")["mode"] == "ask"
    owner.api("PATCH", f"/projects/{chat.project}", allows_auto=False)
    assert asks(chat, command="true") and owner.api("GET", f"/chats/{chat.id}")["mode"] == "ask"
    assert owner.http.patch(f"/api/chats/{chat.id}", json={"mode": "auto"}).status_code == 403


def test_a_host_is_allowed_once_for_the_chat_or_for_the_project(server, open_chat, asks):
    chat = open_chat()
    other = server.owner.new_chat(chat.project)
    for each in (chat, other):
        server.owner.api("PATCH", f"/chats/{each.id}", mode="auto")
    wanting = {"command": "true", "hosts": ["A.example"]}
    assert asks(chat, "once", **wanting)["new_hosts"] == ["a.example"]
    assert asks(chat, "chat", **wanting) and not asks(chat, **wanting)
    assert server.owner.api("GET", f"/chats/{chat.id}")["grants"] == ["host a.example"]
    assert asks(other, "project", **wanting) and not asks(other, **wanting)
    assert server.owner.api("GET", f"/projects/{chat.project}")["allowed_hosts"] == ["a.example"]


def test_only_an_approver_makes_a_rule_from_a_request(server, teammate, open_chat, asks, model):
    chat = open_chat()
    server.owner.api("PUT", f"/projects/{chat.project}/members/teammate", role="member")
    theirs = teammate.new_chat(chat.project)
    model.script(calling("bash", command="echo one"))
    theirs.send("send", text="go")
    call = theirs.read_to("permission_request")[-1]["call"]
    theirs.send("permission", call=call, answer="project")
    assert "approvers" in theirs.read_to("error")[-1]["text"]
    theirs.send("stop")
    theirs.read_to("turn_end")
    assert asks(chat, "project", command="echo one | cat")["offered_rules"] == ["echo one", "cat"]
    assert not asks(theirs, command="echo one more") and asks(theirs, command="echo two")


def test_an_answer_grants_no_more_than_was_offered(server, open_chat, asks, use):
    chat, route = open_chat(), "/projects/{}"
    rules = [{"command": "echo", "effect": "ask"}, {"command": "rm", "effect": "deny"}]
    server.owner.api("PATCH", route.format(chat.project), command_rules=rules)
    assert all(asks(chat, answer, command="echo") for answer in ("chat", "project", "once"))
    assert server.owner.api("GET", f"/chats/{chat.id}")["grants"] == []
    assert server.owner.api("GET", route.format(chat.project))["command_rules"] == rules
    assert "rules deny `rm`" in use(chat, "bash", answer=None, command="true && rm a")


@pytest.mark.usefixtures("sandboxed")
def test_a_rule_made_while_a_request_waits_still_refuses_it(server, open_chat, model, root):
    chat = open_chat()
    model.script(calling("bash", command="touch a"))
    chat.send("send", text="go")
    call = chat.read_to("permission_request")[-1]["call"]
    rules = [{"command": "touch", "effect": "deny"}]
    server.owner.api("PATCH", f"/projects/{chat.project}", command_rules=rules)
    chat.send("permission", call=call, answer="once")
    assert "deny" in text_of(chat.read_to("turn_end"), "tool_result") and not (root / "a").exists()


def test_one_bad_setting_saves_none(server, root):
    route = f"/api/projects/{server.owner.register(root)}"
    body = {"skill_dirs": ["skills"], "allowed_hosts": ["a.example", "https://b.example"]}
    response = server.owner.http.patch(route, json=body)
    assert response.status_code == 422 and "https://b.example" in response.text
    project = server.owner.http.get(route).json()
    assert (project["skill_dirs"], project["allowed_hosts"]) == ([".loom/skills"], [])
