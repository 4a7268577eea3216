"""The proxy goes by the project's list as it stands, on a real server."""

import pytest

from tests.support.model_server import calling
from tests.support.server import of_type, wait_for

pytestmark = pytest.mark.usefixtures("sandboxed")


@pytest.fixture
def chat(server, open_chat):
    yield (opened := open_chat())
    server.owner.http.delete(f"/api/chats/{opened.id}")


def fetch(web):
    return f"curl -s --noproxy '' http://{web.address}/"


def test_a_host_is_refused_then_allowed_once_then_for_the_chat(server, chat, site, model):
    web = site()

    def outcome(answer, **asking):
        model.script(calling("bash", command=fetch(web), **asking))
        [result] = of_type(chat.turn(answer=answer), "tool_result")
        return "lovage" in result["text"], result["reached"], result["refused"]

    refused, reached = (False, [], [web.address]), (True, [web.address], [])
    assert outcome("once") == refused
    assert outcome("once", hosts=[web.address]) == reached
    assert outcome("once") == refused
    assert outcome("chat", hosts=[web.address]) == reached
    assert outcome("once") == reached


def test_a_request_says_which_hosts_are_the_servers_own(chat, site, model):
    web = site()
    model.script(calling("bash", command=":", hosts=["*.a.example", "b.example:81", web.address]))
    [request] = of_type(chat.turn(answer="deny"), "permission_request")
    [caution] = request["cautions"]
    assert caution.endswith(f"own machine or network, not the chat's: {web.address}.")


def test_an_answer_allows_no_host_that_its_request_did_not_ask_for(server, chat, site, model):
    listed, new = site(), site()
    server.owner.api("PATCH", route := f"/projects/{chat.project}", allowed_hosts=[listed.address])
    model.script(calling("bash", command=fetch(listed), hosts=[listed.address, new.address]))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    assert request["new_hosts"] == [new.address]
    server.owner.api("PATCH", route, allowed_hosts=[])
    chat.send("permission", call=request["call"], answer="once")
    [result] = of_type(chat.read_to("turn_end"), "tool_result")
    assert "nothing was done" in result["text"] and not listed.seen


def test_a_running_job_says_what_is_refused_and_follows_the_list(server, chat, site, use, root):
    web = site()
    again = f"while sleep 0.2; do {fetch(web)} >next; mv next got; done"
    use(chat, "bash", command=again, background=True)
    news = wait_for(lambda: "refused" in (text := use(chat, "job_output", None, job=1)) and text)
    assert news.startswith("job 1 is running") and f'hosts: ["{web.address}"]' in news
    project = server.owner.api("GET", f"/chats/{chat.id}")["project"]
    server.owner.api("PATCH", f"/projects/{project}", allowed_hosts=[web.address])
    wait_for(lambda: (root / "got").read_text() == "lovage")
    server.owner.api("PATCH", f"/projects/{project}", allowed_hosts=[])
    wait_for(lambda: "not an allowed host" in (root / "got").read_text())
