import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.audit import records_of
from tests.support.files import lay_out
from tests.support.mcp import entries
from tests.support.model_server import calling
from tests.support.pages import Visitor
from tests.support.server import of_type, wait_for

pytestmark = pytest.mark.usefixtures("sandboxed")

SKILL = "---\nname: {}\ndescription: d\n---\nbody"
# No client can time these moments, so the turn runs beside the server with a host that does.
ENDED_MIDWAY = """
import asyncio, uuid
from loomweb.chat.turns import chat_host, course, presence, transitions, turn

class StoppedAtTheStart(chat_host.ChatHost):
    async def call_starts(self, request, by):
        await super().call_starts(request, by)
        self.watch.end_early("stopped")
        await asyncio.sleep(0)

class FailingAtTheEnd(chat_host.ChatHost):
    async def call_ended(self, result, changed):
        raise RuntimeError

opening = transitions.begin(uuid.UUID("{chat}"), presence.new_token(), "go")
asyncio.run(course.run(turn.Turn(opening, {host})))
"""


def audit_of(server, chat, *kinds):
    """Each record's details, with its kind, number and digests."""
    records = (record | record["details"] for record in records_of(server))
    return [r for r in records if r.get("chat") == chat.id and r["kind"].startswith(kinds)]


def test_each_call_names_what_allowed_it_and_outlives_its_chat(server, open_chat, use, root):
    chat, owner = open_chat({"sub/a": ""}), server.owner
    rules = [{"command": "true", "effect": "allow"}, {"command": "rm", "effect": "deny"}]
    owner.api("PATCH", f"/projects/{chat.project}", command_rules=rules)
    use(chat, "bash", None, command="true")
    use(chat, "bash", None, command="rm sub/a")
    use(chat, "bash", "deny", command="echo no")
    use(chat, "bash", "chat", command="exit 3")
    use(chat, "bash", None, command="touch b", cwd="sub")
    use(chat, "bash", "once", command="echo net", network=True)
    use(chat, "bash", "once", command="echo host", hosts=["a.example"])
    owner.api("PATCH", f"/chats/{chat.id}", mode="auto")
    use(chat, "bash", None, command="echo auto")
    owner.api("DELETE", f"/chats/{chat.id}")

    records = audit_of(server, chat, "call.")
    started = [r for r in records if r["kind"] == "call.started"]
    assert [(r["command"], r["allowed_by"], r["network"], r["hosts"]) for r in started] == [
        ("true", "the rule true", False, []),
        ("exit 3", "owner, for the chat", False, []),
        ("touch b", "a grant", False, []),
        ("echo net", "owner, once", True, []),
        ("echo host", "owner, once", False, ["a.example"]),
        ("echo auto", "auto mode", False, []),
    ]
    ended = {r["started"]: r for r in records if r["kind"] == "call.ended"}
    assert [ended[r["id"]]["status"] for r in started] == [0, 3, 0, 0, 0, 0]
    assert started[2]["folder"] == str(root / "sub")
    assert ended[started[2]["id"]]["paths"] == ["sub/b"]
    [refused] = [r for r in records if r["kind"] == "call.refused"]
    assert (refused["command"], refused["refused_by"]) == ("rm sub/a", "the rule rm")
    server.run("audit", "verify")


def test_a_write_has_its_diffs_digest(server, open_chat, model):
    model.script(calling("write_file", path="a.txt", content="sorrel"))
    [request] = of_type((chat := open_chat()).turn(answer="once"), "permission_request")
    started, ended = audit_of(server, chat, "call.")
    assert started["diff"] == hashlib.sha256(request["diff"].encode()).hexdigest()
    assert ended["paths"] == ["a.txt"] and "sorrel" not in json.dumps([started, ended])


def test_changed_paths_are_bounded_and_name_nothing_unapproved(server, open_chat, use):
    script = "mkdir -p .loom/skills/sly; echo x >.loom/skills/sly/SKILL.md; touch $(seq 150)"
    use(chat := open_chat({"make.sh": script}), "bash", command="sh make.sh")
    [ended] = audit_of(server, chat, "call.ended")
    assert (ended["changed"], len(ended["paths"])) == (151, 100) and "sly" not in str(ended)


def test_changes_that_no_snapshot_saw_are_not_known(start_server, use, root):
    server = start_server(LOOMWEB_DATABASE_URL="")
    chat = server.owner.new_chat(server.owner.register(root))
    lay_out(next(server.home.rglob("*.sqlite3")).parent, {"snapshots": "not a folder"})
    assert "/undo will not cover" in use(chat, "bash", command="touch a")
    assert audit_of(server, chat, "call.ended")[0]["changed"] is None


def test_the_hosts_that_a_command_met_are_recorded(server, open_chat, use, model):
    chat, host = open_chat(), model.url.removeprefix("http://")
    fetch = f"curl -s --noproxy '' -x $HTTP_PROXY {model.url}/api/version"
    use(chat, "bash", command=fetch)
    use(chat, "bash", command=fetch, hosts=[host])
    refused, reached = audit_of(server, chat, "call.ended")
    assert refused["refused"] == reached["reached"] == [host] and "reached" not in refused


def test_a_job_has_its_end_and_claims_no_changes(server, open_chat, use):
    use(chat := open_chat(), "bash", command="touch a; exit 4", background=True)
    [job_end] = wait_for(lambda: audit_of(server, chat, "job.ended"))
    started, ended = audit_of(server, chat, "call.")
    assert (job_end["started"], job_end["status"], ended["changed"]) == (started["id"], 4, None)


def test_a_chat_that_is_deleted_while_its_call_runs_leaves_the_outcome(server, open_chat, model):
    chat = open_chat()
    model.script(calling("bash", command="echo up; sleep 60"))
    chat.send("send", text="go")
    chat.read_to("output_delta", answer="once")
    server.owner.api("DELETE", f"/chats/{chat.id}")
    assert wait_for(lambda: audit_of(server, chat, "call.ended"))[0]["failed"]


def test_a_call_that_a_crash_cut_off_shows_as_such(start_server, model, root):
    server = start_server()
    chat = server.owner.new_chat(server.owner.register(root))
    model.script(calling("bash", command="echo up; sleep 60"))
    chat.send("send", text="go")
    chat.read_to("output_delta", answer="once")
    server.kill()
    [started] = audit_of(server, chat, "call.")
    server.start()
    [cut_off] = wait_for(lambda: audit_of(server, chat, "call.cut_off"))
    assert cut_off["started"] == started["id"]


@pytest.mark.parametrize(
    ("host", "kind", "said", "ran"),
    [
        ("StoppedAtTheStart", "call.not_run", "not run", False),
        ("FailingAtTheEnd", "call.cut_off", "outcome unknown", True),
    ],
)
def test_only_a_call_that_never_began_is_recorded_as_not_run(
    server, open_chat, model, root, host, kind, said, ran
):
    chat = open_chat()
    server.owner.api("PATCH", f"/chats/{chat.id}", mode="auto")
    model.script(calling("bash", command="touch a"))
    server.run("shell", "-c", ENDED_MIDWAY.format(chat=chat.id, host=host))
    started, outcome = audit_of(server, chat, "call.")
    assert (root / "a").exists() == ran
    assert (outcome["kind"], outcome["started"]) == (kind, started["id"])
    assert said in of_type(server.owner.events(chat.id), "tool_result")[0]["text"]


def test_a_call_that_cannot_be_audited_does_not_run(start_server, use, root):
    server = start_server(LOOMWEB_DATABASE_URL="")
    chat = server.owner.new_chat(server.owner.register(root))
    with closing(sqlite3.connect(next(server.home.rglob("*.sqlite3")))) as database:
        database.execute(
            "CREATE TRIGGER broken BEFORE INSERT ON audit_record WHEN NEW.kind = 'call.started' "
            "BEGIN SELECT RAISE(ABORT, 'no room'); END"
        )
    result = use(chat, "bash", command="touch a")
    assert "not run" in result and "no room" in result and not (root / "a").exists()


def test_leaving_the_sandbox_and_a_scripted_run_say_so(start_server, use, model, root):
    server = start_server()
    chat = server.owner.new_chat(server.owner.register(root))
    use(chat, "bash", command="true", unsandboxed=True)
    [call] = audit_of(server, chat, "call.unsandboxed")
    assert (call["sandboxed"], call["network"]) == (False, True)
    model.script(calling("bash", command="true"))
    server.run("run", root, "go", "--allow", "bash")
    assert '"allowed_by": "loomweb run --allow bash"' in server.run("audit", "export").stdout


def test_a_skill_is_used_when_loaded_or_read_and_not_when_offered(server, open_chat, use):
    chat = open_chat({f".loom/skills/{n}/SKILL.md": SKILL.format(n) for n in ("a", "b", "c", "d")})
    use(chat, "skill_list")
    use(chat, "read_file", path=".loom/skills/c/SKILL.md")
    use(chat, "skill_get", name="a")
    chat.turn("/skill:b")
    chat.turn("/clear")
    chat.turn()
    uses = audit_of(server, chat, "skill.used")
    assert [(use["skill"], use["how"]) for use in uses] == [
        ("c", "its files were read"),
        ("a", "loaded by the model"),
        ("a", "loaded in an earlier turn"),
        ("b", "loaded by the message"),
    ]
    assert len({digest for use in uses for digest in use["digests"]}) == 3


def test_only_a_team_server_keeps_global_instructions(start_server, server, open_chat, root):
    lay_out(server.home, {"AGENTS.md": "borage"})
    (chat := open_chat()).turn()
    assert audit_of(server, chat, "turn")[0]["digests"] == []
    team = start_server(
        LOOMWEB_PUBLIC_URL="http://127.0.0.1", LOOMWEB_PROJECT_ROOTS=str(root.parent)
    )
    lay_out(team.home, {"AGENTS.md": "borage", "skills/g/SKILL.md": SKILL.format("g")})
    admin = team.add_user("admin", "--admin")
    (chat := admin.new_chat(admin.register(root))).turn("/skill:g")
    turn, used = audit_of(team, chat, "turn", "skill.used")
    assert (
        len(turn["digests"]) == turn["global_items"] == 2 and used["digests"][0] in turn["digests"]
    )
    team.run("audit", "verify")


def test_a_global_mcp_entrys_literal_tokens_reach_no_record_and_no_page(start_server, root):
    team = start_server(
        LOOMWEB_PUBLIC_URL="http://127.0.0.1", LOOMWEB_PROJECT_ROOTS=str(root.parent)
    )
    local = {"command": "chervil", "args": ["--key=medlar", "${KEY}"], "env": {"A": "medlar"}}
    url = "https://me:medlar@lovage.invalid/medlar?key=medlar"
    remote = {"url": url, "headers": {"Authorization": "medlar", "Other": "${KEY}"}}
    lay_out(team.home, {"mcp.json": entries(local=local, remote=remote)[".mcp.json"]})
    admin = team.add_user("admin", "--admin")
    (chat := admin.new_chat(admin.register(root))).turn()
    assert audit_of(team, chat, "turn")[0]["global_items"] == 2
    show = "from loomweb.audit.models import Content as C\n"
    show += "print([bytes(c.data) for c in C.objects.all()])"
    visitor = Visitor(team.url).accept(admin.invitation)
    page = visitor.get(f"/projects/{chat.project}/mcp-secrets").text
    for text in (team.run("shell", "-c", show).stdout, page):
        assert "chervil" in text and "https://lovage.invalid" in text and "medlar" not in text
    team.run("audit", "verify")
