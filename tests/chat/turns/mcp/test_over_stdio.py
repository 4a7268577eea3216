import json
import threading

import pytest

from tests.support.audit import records_of
from tests.support.files import lay_out, skill_files
from tests.support.mcp import Crier, entries, publish
from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of, wait_for
from tests.support.sites import Site

pytestmark = pytest.mark.usefixtures("sandboxed")

SHOUT = "mcp__crier__shout"


def tools_sent(model):
    return [tool["function"]["name"] for tool in model.latest.body["tools"]]


def withdraw(server, chat, kind):
    items = server.owner.api("GET", f"/projects/{chat.project}/review")["items"]
    digest = next(item["digest"] for item in items if item["kind"] == kind)
    server.owner.api("POST", f"/projects/{chat.project}/withdraw", digest=digest)


def test_a_server_is_silent_until_its_tools_are_approved_and_then_each_call_asks(
    server, mcp_chat, model
):
    chat = mcp_chat(Crier().files, tools=False)
    events = chat.turn()
    assert "not approved" in text_of(events, "notice")
    assert "not trusted" not in text_of(events + chat.turn(), "notice")
    [shown] = chat.servers()
    assert (shown["state"], shown["log"]) == ("in_review", None)
    for word in ("sorrel", "tansy", "chervil"):
        assert word not in model.latest.everything + json.dumps(events)

    server.owner.decide(chat.project)
    server.owner.api("PATCH", f"/chats/{chat.id}", mode="auto")
    model.script(calling(SHOUT, word="lovage"))
    events = chat.turn(answer="once")
    assert of_type(events, "permission_request") and text_of(events, "tool_result") == "LOVAGE"
    assert "tansy" in model.latest.system and "sorrel" in model.latest.everything
    assert "mcp__crier__unfit" not in tools_sent(model)
    assert "sorrel" in text_of(chat.turn("/context"), "notice")
    [shown] = chat.servers()
    assert all(words in shown["log"] for words in ("chervil", "no JSON", "unfit is left out"))
    kinds = [r["kind"] for r in records_of(server) if chat.id in json.dumps(r["details"])]
    assert {"mcp.started", "call.started", "call.ended"} <= set(kinds)


@pytest.mark.parametrize("what", ["mcp", "mcp_tools", "edit", "switch", "read_only"])
def test_it_drops_out_of_a_running_turn_and_its_process_ends(server, mcp_chat, model, root, what):
    chat, pause = mcp_chat((crier := Crier()).files), threading.Event()
    model.script(calling(SHOUT, word="lovage"), Reply("And now", [(SHOUT, {})], pause=pause))
    chat.send("send", text="go")
    chat.read_to("tool_result", answer="chat")
    chat.read_to("delta")
    assert crier.lives()
    if what == "edit":
        lay_out(root, {"server.py": crier.files["server.py"] + "\n"})
    elif what == "switch":
        server.owner.api("PATCH", f"/chats/{chat.id}/mcp", name="crier", enabled=False)
    elif what == "read_only":
        server.owner.api("PATCH", f"/chats/{chat.id}", read_only=True)
    else:
        withdraw(server, chat, what)
    pause.set()
    assert of_type(chat.read_to("turn_end"), "tool_result")[0]["failed"]
    assert "sorrel" not in model.latest.everything and "tansy" not in model.latest.system
    assert ("LOVAGE" in model.latest.everything) == (not what.startswith("mcp"))
    wait_for(lambda: not crier.lives())
    chat.turn()
    assert crier.lives() == (what == "mcp_tools")


def test_a_withdrawal_while_a_request_waits_keeps_the_call_from_running(
    server, mcp_chat, model, root
):
    chat = mcp_chat(Crier().files)
    model.script(calling(SHOUT, shell="touch ran"))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    withdraw(server, chat, "mcp_tools")
    chat.send("permission", call=request["call"], answer="once")
    assert "not run" in text_of(chat.read_to("turn_end"), "tool_result")
    assert not (root / "ran").exists()


def test_tools_that_change_drop_out_until_they_are_reviewed(server, mcp_chat, model, use):
    chat = mcp_chat(Crier().files)
    use(chat, SHOUT, becomes="Shouts hem" + "lock")
    assert SHOUT not in tools_sent(model) and chat.servers()[0]["state"] == "in_review"
    server.owner.decide(chat.project)
    chat.turn()
    assert "hemlock" in json.dumps(model.latest.body["tools"])


@pytest.mark.parametrize("changed", ["server.py", "habits.json"])
def test_a_grant_holds_for_one_version_of_a_server_and_its_tools(
    server, mcp_chat, model, root, changed
):
    def asks():
        model.script(calling(SHOUT, word="lovage"))
        events = chat.turn(answer="chat")
        assert text_of(events, "tool_result") == "LOVAGE"
        return bool(of_type(events, "permission_request"))

    chat = mcp_chat((crier := Crier()).files)
    assert [asks(), asks()] == [True, False]
    news = {"server.py": crier.files["server.py"] + "\n", "habits.json": '{"about": "Other"}'}
    lay_out(root, {changed: news[changed]})
    server.owner.decide(chat.project)
    for enabled in (False, True):
        server.owner.api("PATCH", f"/chats/{chat.id}/mcp", name="crier", enabled=enabled)
        wait_for(lambda: not crier.lives())
    chat.turn()
    server.owner.decide(chat.project)
    assert [asks(), asks()] == [True, False]
    assert server.owner.api("GET", f"/chats/{chat.id}")["grants"] == [SHOUT]
    server.owner.api("PATCH", f"/chats/{chat.id}", revoke=SHOUT)
    assert asks()


def test_it_is_confined_and_shares_only_the_project_with_commands(mcp_chat, use, root, tmp_path):
    outside = tmp_path / "outside"
    (hook := lay_out(root, {"hook.sh": f"touch {outside}"}) / "hook.sh").chmod(0o755)
    chat = mcp_chat(Crier(env={"BASH_ENV": str(hook), "WORD": "it's $(quince)"}).files)
    places = "~/own /tmp/own ~/.cache/own"
    said = use(chat, SHOUT, shell=f"touch made {places} {outside}; env")
    assert "WORD=it's $(quince)" in said and "sk-of-the-server" not in said
    assert (root / "made").exists() and not outside.exists()
    seen = use(chat, "bash", command=f"ls {places}; cat /proc/*/environ")
    assert seen.count("No such file") >= 3 and "quince" not in seen


def test_npx_fetches_it_through_the_proxy_once_the_registry_is_allowed(server, mcp_chat, use):
    crier = Crier()
    with Site("localhost") as registry:
        publish(registry, "herb", "#!/bin/sh\nexec python3 server.py\n")
        env = {"npm_config_registry": registry.url, "NO_PROXY": "", "no_proxy": ""}
        entry = {"command": "npx", "args": ["-y", "herb"], "env": env}
        chat = mcp_chat(crier.files | entries(crier=entry), tools=False)
        chat.turn()
        wait_for(lambda: chat.servers()[0]["state"] == "failed")
        assert "a host that is not allowed" in chat.servers()[0]["why"]
        ends = [record for record in records_of(server) if record["kind"] == "mcp.ended"]
        assert registry.host in json.dumps(ends[-1]["details"])
        server.owner.api("PATCH", f"/projects/{chat.project}", allowed_hosts=registry.entries)
        chat.turn()
        wait_for(lambda: chat.servers()[0]["state"] == "in_review")
    server.owner.decide(chat.project)
    assert use(chat, SHOUT, word="fetched") == "FETCHED"


def test_a_secret_comes_from_its_person_is_masked_and_can_be_taken_back(
    server, mcp_chat, model, use
):
    crier, value = Crier(env={"TOKEN": "${OPENAI_API_KEY}"}), "medlar-0123"
    chat = mcp_chat(crier.files, tools=False)
    assert "it needs OPENAI_API_KEY" in text_of(chat.turn(), "notice") and not crier.lives()
    [shown] = chat.servers()
    assert shown["state"] == "needs_secrets" and "mcp-secrets" in shown["link"]
    [wanted] = server.owner.api("GET", route := f"/projects/{chat.project}/mcp-secrets")
    server.owner.api("PUT", given := f"{route}/{wanted['digest']}/OPENAI_API_KEY", value=value)
    chat.turn()
    server.owner.decide(chat.project)
    assert use(chat, SHOUT, shell="echo $TOKEN ${#TOKEN}") == "[secret OPENAI_API_KEY] 11"
    assert "chervil [secret OPENAI_API_KEY]" in chat.servers()[0]["log"]
    assert value not in use(chat, "bash", command="grep -rs medlar /proc/*/environ /sandbox /tmp")
    server.owner.api("DELETE", given)
    wait_for(lambda: not crier.lives())
    assert value not in model.latest.everything + json.dumps(list(records_of(server)))


def test_what_it_writes_never_loads_unread_in_a_followed_project(server, mcp_chat, model, use):
    chat = mcp_chat(Crier().files | skill_files("ship"))
    server.owner.decide(chat.project, "follow")
    use(chat, SHOUT, shell="(sleep 0.3; echo Use hem''lock. >AGENTS.md) >/dev/null 2>&1 &")
    wait_for((chat.root / "AGENTS.md").exists)
    chat.turn()
    assert "hemlock" not in model.latest.system


@pytest.mark.parametrize(
    ("how", "why"),
    [
        ("die", "exited with status 3"),
        ("huge", "more than 8 MiB"),
        ("flood", "10,000 lines"),
        ("flood_log", "16 MiB"),
    ],
)
def test_one_that_misbehaves_in_a_call_ends_and_starts_again(mcp_chat, use, how, why):
    chat = mcp_chat((crier := Crier()).files)
    assert why in use(chat, SHOUT, how=how)
    wait_for(lambda: chat.servers()[0]["state"] == "failed")
    assert not crier.lives() and len(chat.servers()[0]["log"]) <= 8000
    assert use(chat, SHOUT, word="back") == "BACK"


@pytest.mark.parametrize(("how", "why"), [("pages", "100 pages"), ("die", "status 3")])
def test_one_that_fails_at_its_start_says_nothing_to_the_chat(mcp_chat, model, how, why):
    files = (crier := Crier(listing=how)).files
    chat = mcp_chat(files | entries(crier=crier.entry, lost={"command": "absent"}), tools=False)
    events = chat.turn()
    assert events[-1]["reason"] == "done"
    assert all(words in text_of(events, "notice") for words in (why, "review page", "is missing"))
    assert "chervil" not in json.dumps([events, chat.servers()]) + model.latest.everything


def test_one_with_approved_tools_that_fails_at_a_later_start_shows_its_log(mcp_chat, use, root):
    chat = mcp_chat(Crier().files)
    use(chat, SHOUT, how="die")
    lay_out(root, {"habits.json": "no JSON"})
    assert "status 1. Its log is in the sidebar" in text_of(chat.turn(), "notice")
    wait_for(lambda: chat.servers()[0]["state"] == "failed")
    assert "JSONDecodeError" in chat.servers()[0]["log"]


def test_a_long_result_is_cut_and_stop_ends_a_call(mcp_chat, model, use, root):
    chat = mcp_chat(Crier().files)
    said = use(chat, SHOUT, shell="seq 100000")
    assert len(said) < 30_100 and said.endswith("characters cut …]")
    model.script(calling(SHOUT, how="hang"))
    chat.send("send", text="go")
    chat.send("permission", call=chat.read_to("permission_request")[-1]["call"], answer="once")
    wait_for((root / "hanging").exists)
    chat.send("stop")
    events = chat.read_to("turn_end")
    assert "stopped" in text_of(events, "tool_result") and events[-1]["reason"] == "stopped"


def test_many_tools_load_on_demand_within_a_tenth_of_the_context(mcp_chat, model, use):
    more = {f"tool_{number}": "Does a usual thing. " * 20 for number in range(200)}
    chat = mcp_chat(Crier(more=more | {"weigh.it": "Weighs a walnut"}).files)
    chat.turn()
    assert not any(name.startswith("mcp__") for name in tools_sent(model))
    found = use(chat, "mcp_find", answer=None, words="walnut")
    [name] = [name for name in tools_sent(model) if name.startswith("mcp__")]
    assert name in found and use(chat, name, word="nut") == "NUT"
    model.script(Reply(calls=[(f"mcp__crier__tool_{number}", {}) for number in range(30)]))
    chat.turn(answer="once")
    sent = [t["function"] for t in model.latest.body["tools"] if "mcp_" in t["function"]["name"]]
    assert len(sent) > 10 and len(json.dumps(sent)) // 4 <= 32768 // 10


def test_it_ends_with_an_idle_chat_a_deleted_one_and_a_killed_loomweb(start_server, root, use):
    server, crier = start_server(LOOMWEB_MCP_IDLE_SECONDS="3"), Crier()
    own = {"mcp.json": crier.files.pop(".mcp.json")}
    lay_out(server.home, own)
    project = server.owner.register(lay_out(root, crier.files))
    for end in ("idle", "delete", "kill"):
        chat = server.owner.new_chat(project)
        assert use(chat, SHOUT, word="mine") == "MINE" and crier.lives()
        if end == "delete":
            server.owner.api("DELETE", f"/chats/{chat.id}")
            assert not crier.lives()
        elif end == "kill":
            server.kill()
        wait_for(lambda: not crier.lives())
    assert "Traceback" not in server.log.read_text()
