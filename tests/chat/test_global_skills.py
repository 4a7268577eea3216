"""The user's own skills: their packages, and the folders that hold them."""

import shutil
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import pytest

from loomweb.instructions.offer import read_offer, read_own
from tests.support.files import lay_out, skill_files
from tests.support.model_server import Reply
from tests.support.server import text_of, wait_for


@pytest.fixture
def add(server):
    yield lambda path: server.owner.http.put("/api/global-folders", json={"path": str(path)})
    for folder in server.owner.api("GET", "/global-folders"):
        server.owner.api("DELETE", f"/global-folders/{folder['id']}")


def sources_in(server, chat):
    return {s["name"]: s["source"] for s in server.owner.api("GET", f"/chats/{chat.id}/skills")}


def test_only_a_global_skills_packages_go_unread(root):
    packages = {
        f"skills/a/{name}": "x" for name in (".venv/x", "js/node_modules/x", "e/pyvenv.cfg")
    }
    lay_out(root, skill_files("a", folder="skills") | packages)
    assert [file.path for file in read_own(root).items[0].files] == ["skills/a/SKILL.md"]
    assert len(read_offer(root, ["skills"]).items[0].files) == 4


@pytest.mark.parametrize("linked", [False, True])
def test_a_script_runs_with_its_venv_whose_python_is_out_of_the_way(
    sandboxed, server, open_chat, use, tmp_path, linked
):
    prefix = lay_out(tmp_path / "prefix", {"share/token": "hemlock", "bin/.keep": ""})
    shutil.copy(Path(sys.executable).resolve(), prefix / "bin/python3")
    library = Path(sysconfig.get_path("stdlib"))
    for entry in (*library.iterdir(), *library.parent.glob("libpython*")):
        link = prefix / "lib" / entry.relative_to(library.parent)
        lay_out(link.parent)
        link.symlink_to(entry)
    shown = lay_out(server.home / "skills") / "mine"
    folder = lay_out(tmp_path / "kept" if linked else shown, {"SKILL.md": "x"})
    if linked:
        shown.symlink_to(folder)
    venv = folder / ".venv"
    subprocess.run([prefix / "bin/python3", "-m", "venv", "--without-pip", venv], check=True)
    lay_out(next(venv.glob("lib/*/site-packages")), {"herb.py": "print('lovage')"})
    lay_out(venv, {"bin/tool": f"#!{venv}/bin/python\nimport herb"})
    (venv / "bin/tool").chmod(0o755)
    command = f"{shown}/.venv/bin/tool; cat {prefix}/share/token; touch {venv}/made"
    result = use(open_chat(), "bash", command=command)
    assert "lovage" in result and "hemlock" not in result and not (venv / "made").exists()


def test_a_script_runs_with_its_node_modules(sandboxed, server, open_chat, use):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    files = {"SKILL.md": "x", "go.js": "require('herb')", "node_modules/herb.js": "console.log(42)"}
    folder = lay_out(server.home / "skills/mine", files)
    assert use(open_chat(), "bash", command=f"node {folder}/go.js").split()[-1] == "42"


def test_an_added_folder_loads_after_the_homes_until_it_is_removed(
    sandboxed, server, open_chat, add, use, tmp_path
):
    folder = lay_out(
        tmp_path / "more", {"a/SKILL.md": "x", "a/b.txt": "lovage", "both/SKILL.md": "x"}
    )
    lay_out(server.home, skill_files("both", "quince", folder="skills"))
    chat, added = open_chat(), add(folder).json()
    assert add(folder).json() == added
    assert sources_in(server, chat) == {"a": "global", "both": "global"}
    assert f"{folder}/both: skills/both already has" in text_of(chat.turn(), "notice")
    assert "quince" in use(chat, "skill_get", name="both")
    assert use(chat, "read_file", path=f"{folder}/a/b.txt") == "lovage"
    result = use(chat, "bash", command=f"cat {folder}/a/b.txt; echo >{folder}/a/b.txt")
    assert "lovage" in result and "Read-only" in result
    server.owner.api("DELETE", f"/global-folders/{added['id']}")
    assert sources_in(server, chat) == {"both": "global"}


def test_no_command_writes_a_global_folder_inside_the_project(
    sandboxed, server, open_chat, add, use, root, tmp_path
):
    chat = open_chat({"in/skills/a/SKILL.md": "x"})
    (root / "in/skills/far").symlink_to(lay_out(tmp_path / "far", {"SKILL.md": "lovage"}))
    add(root / "in/skills")
    plant = "mkdir -p in/{s,S}kills/b; echo new | tee in/{s,S}kills/{a,b}/SKILL.md"
    assert "lovage" in use(chat, "bash", command=f"cat in/skills/far/*; mv in out; {plant}")
    assert set(sources_in(server, chat)) == {"a", "far"}
    assert (root / "in/skills/a/SKILL.md").read_text() == "x"
    shutil.rmtree(root / "in/skills")
    use(chat, "bash", command=plant)
    assert sources_in(server, chat) == {}


def test_no_command_writes_a_project_inside_a_global_skill(
    sandboxed, server, open_chat, use, root, tmp_path
):
    (lay_out(server.home / "skills") / "a").symlink_to(lay_out(tmp_path, {"SKILL.md": "x"}))
    assert "Read-only" in use(open_chat(), "bash", command="touch made")
    assert not (root / "made").exists()


def test_a_folder_that_could_not_be_protected_is_refused(
    server, open_chat, add, model, root, tmp_path
):
    chat = open_chat({"in/a/SKILL.md": "x"})
    refused = {
        root: "holds a project",
        server.home: "own files",
        root / "in/a": "one skill",
        root / "none": "does not exist",
    }
    for path, why in refused.items():
        assert why in add(path).text
    model.script(Reply("one two", pause=(pause := threading.Event())))
    chat.send("send", text="go")
    wait_for(lambda: model.requests)
    assert "is running" in add(root / "in").text
    pause.set()
    add(lay_out(tmp_path / "more/a").parent)
    answer = server.owner.http.post("/api/projects", json={"path": str(tmp_path / "more/a")})
    assert "global skill folder" in answer.text
