"""A recall on a real server: running turns, every kind of copy, and the account of it."""

import csv
import json
import shutil
import threading
import uuid

import pytest

from loomweb.audit.versions import kept
from loomweb.base.errors import NotFound
from loomweb.instructions.mcp_entry import outline_of
from loomweb.trust import gate
from loomweb.trust.actions import recalls
from tests.support.files import lay_out, skill_files
from tests.support.git import commit
from tests.support.model_server import Reply, calling
from tests.support.pages import Visitor
from tests.support.server import text_of


def rogue():
    """A recall outlasts its test on the shared server, so each test has a content of its own."""
    files = skill_files("rogue", f"henbane {uuid.uuid4()}")
    return files | {".loom/skills/rogue/run.sh": "echo night$((1))shade\n"}


def moved(files, folder):
    return {path.replace(".loom/skills", folder): text for path, text in files.items()}


def item_in(client, project):
    [item] = client.api("GET", f"/projects/{project}/review")["items"]
    return item


@pytest.fixture(params=["repository", "checkout", "global", "library"])
def holder(request, server, open_chat, tmp_path):
    """A chat that has the skill, and what recalls it through a copy in another project."""
    owner, files = server.owner, rogue()
    digest = item_in(owner, owner.register(lay_out(tmp_path / "other", files)))["digest"]
    chat = open_chat(
        files if request.param in ("repository", "checkout") else {"AGENTS.md": "quince"}
    )
    if request.param == "checkout":
        commit(chat.root, files)
        chat = owner.new_chat(chat.project, checkout=True)
    chat.folder = chat.root / ".loom/skills/rogue"
    if request.param == "global":
        chat.folder = lay_out(server.home, moved(files, "skills")) / "skills/rogue"
    if request.param == "library":
        source = lay_out(tmp_path / "source", moved(files, "skills"))
        owner.decide(library := owner.api("POST", "/libraries", url=str(source))["id"])
        owner.api("PATCH", f"/projects/{chat.project}", libraries=[library])
        chat.folder = server.home / f"web/shelves/{chat.project}/{library}/skills/rogue"
    chat.recall = lambda: owner.api("POST", "/recalls", digest=digest, comment="It leaks")
    yield chat
    if request.param == "library":
        owner.api("DELETE", f"/projects/{library}")


def test_a_running_turn_loses_the_text_and_the_script_until_the_recall_is_lifted(
    server, holder, model, use, sandboxed
):
    script, pause = f"sh {holder.folder}/run.sh", threading.Event()
    assert "night1shade" in use(holder, "bash", command=script)
    calls = [("skill_get", {"name": "rogue"}), ("bash", {"command": script})]
    model.script(Reply("a b", calls, pause=pause))
    holder.send("send", text="/skill:rogue go on")
    holder.read_to("delta")
    assert "henbane" in model.latest.everything
    recall = holder.recall()
    pause.set()
    results = text_of(holder.read_to("turn_end", "once"), "tool_result")
    assert "no such skill" in results and "night1shade" not in results
    assert "henbane" not in model.latest.everything and "rogue" not in model.latest.system
    assert "night1shade" not in use(holder, "bash", command=script)
    assert "henbane" not in model.latest.everything

    server.owner.api("POST", f"/recalls/{recall['id']}/lift")
    assert "night1shade" in use(holder, "bash", command=script)
    assert "henbane" in model.latest.everything


def test_a_script_that_waits_for_permission_does_not_run(server, holder, model, sandboxed):
    # Outside a repository the files leave the sandbox, so no spelling reaches them.
    is_in_project = holder.folder.is_relative_to(holder.root)
    folder = ".loom/skills/rogue" if is_in_project else holder.folder.with_name("rog*")
    model.script(calling("bash", command=f"sh {folder}/run.sh"))
    holder.send("send", text="go")
    request = holder.read_to("permission_request")[-1]
    holder.recall()
    holder.send("permission", call=request["call"], answer="once")
    result = text_of(holder.read_to("turn_end"), "tool_result")
    assert ("an admin has recalled" if is_in_project else "No such file") in result


@pytest.mark.parametrize("holder", ["global"], indirect=True)
def test_a_recalled_global_skill_stays_out_of_the_history_once_its_folder_is_edited(
    server, holder, model, use
):
    holder.turn("/skill:rogue go")
    assert "henbane" in use(holder, "skill_get", name="rogue")
    assert "henbane" in use(holder, "read_file", path=f"{holder.folder}/SKILL.md")
    assert "henbane" in use(holder, "search", pattern="henb", path=str(holder.folder))
    model.script(Reply("We spoke of henbane."))
    holder.turn("/compact")
    lay_out(server.home, moved(skill_files("rogue", "mended"), "skills"))
    holder.turn()
    assert "We spoke of henbane." in model.latest.everything
    holder.recall()
    holder.turn()
    assert "henbane" not in model.latest.everything
    shutil.rmtree(holder.folder)
    holder.turn()
    assert "henbane" not in model.latest.everything


def test_what_was_never_approved_is_named_on_the_review_alone(server, tmp_path):
    owner, files = server.owner, rogue() | skill_files("sloe")
    root = lay_out(tmp_path / "orchard", files)
    (root / "AGENTS.md").symlink_to(lay_out(tmp_path, {"outside.md": "quince"}) / "outside.md")
    project = owner.register(root)
    library = owner.api("POST", "/libraries", url=str(lay_out(tmp_path / "source", files)))["id"]
    owner.api("PATCH", f"/projects/{project}", libraries=[library])
    first, _ = owner.api("GET", f"/projects/{project}/review")["items"]
    owner.api("POST", "/recalls", digest=first["digest"])
    left_out = owner.api("GET", f"/projects/{project}/lock")["left_out"]
    assert left_out == {"an admin recalled it": 1, "it waits for review": 1, "it cannot be read": 1}
    link = server.run("adduser", "recall-admin", "--admin").stdout.split()[-1]
    visitor = Visitor(server.url).accept(link)
    for address in (
        f"/projects/{project}",
        f"/projects/{library}",
        f"/skills?source={project}",
        f"/skills?source={library}",
        f"/api/projects/{project}/subscriptions",
    ):
        page = visitor.get(address).raise_for_status().text
        assert "rogue" not in page and "sloe" not in page, address
    assert "rogue" in visitor.get(f"/projects/{library}/review").text
    owner.api("DELETE", f"/projects/{library}")


def test_only_an_admin_recalls_and_a_later_copy_cannot_be_approved(server, teammate, tmp_path):
    owner, files = server.owner, rogue()
    first = owner.register(lay_out(tmp_path / "first", files))
    body = {"digest": item_in(owner, first)["digest"], "comment": "It leaks"}
    assert teammate.http.post("/api/recalls", json=body).status_code == 403
    for wrong, status in [({"digest": "0" * 64}, 404), ({"comment": "x" * 2001}, 413)]:
        assert owner.http.post("/api/recalls", json=body | wrong).status_code == status
    assert "recall" not in item_in(owner, first)
    recall = owner.api("POST", "/recalls", **body)

    later = teammate.register(lay_out(tmp_path / "later", moved(files, "tools")))
    teammate.api("PATCH", f"/projects/{later}", skill_dirs=["tools"])
    copy = item_in(teammate, later)
    assert copy["recall"] == {"id": recall["id"], "actor": "owner", "comment": "It leaks"}
    assert owner.api("POST", "/recalls", digest=copy["digest"], comment="Again") == recall
    with pytest.raises(AssertionError, match=r"403 .*recalled"):
        teammate.decide(later)

    lift = f"/recalls/{recall['id']}/lift"
    assert owner.api("POST", lift) == owner.api("POST", lift) != recall
    assert teammate.decide(later)["state"] == "trusted"


def test_the_export_has_each_turn_and_command_as_text(server, open_chat, model, sandboxed):
    link = server.run("adduser", "recall-auditor", "--auditor").stdout.split()[-1]
    auditor = Visitor(server.url).accept(link)
    chat, formula = open_chat(rogue()), '=HYPERLINK("x")'
    chat.turn()
    model.script(calling("bash", command=formula))
    chat.turn("/skill:rogue go", answer="once")
    digest = item_in(server.owner, chat.project)["digest"]
    recall = server.owner.api("POST", "/recalls", digest=digest)
    chat.turn("after the recall")

    def exported(format):
        return auditor.get(f"/recalls/{recall['id']}/export.{format}").text.splitlines()

    rows = list(map(json.loads, exported("jsonl")))
    told = [(row["used"], row.get("command")) for row in rows]
    assert told == [(False, None), (True, None), (True, formula)]
    assert {(row["person"], row["project"]) for row in rows} == {("owner", str(chat.root))}
    assert rows[-1]["outcome"] == "exit status 2"
    assert [row["command"] for row in csv.DictReader(exported("csv"))] == ["", "", f"'{formula}"]


def test_a_global_mcp_server_is_recalled_by_its_outline_and_no_token_is_kept(cast, loom_home):
    entry = {"command": "crier", "args": ["--token", "quince-7f3a"]}
    lay_out(loom_home, {"mcp.json": json.dumps({"mcpServers": {"crier": entry}})})
    server = gate.load(cast.id, "some chat").mcp_servers["crier"]
    with pytest.raises(NotFound):
        recalls.recall(cast.admin, server.digest)
    recalls.recall(cast.admin, outline_of(server).digest)
    assert not gate.load(cast.id, "some chat").mcp_servers and not kept(server.digest)
